/* Asks the command what only debug information can tell: whether an instruction belongs to a function of
 * --only, in which inlined functions it lies, and for --data where an object's variables and own code are. */
#ifndef CPROF_ENGINE_TRANSLATE_SCOPES_H
#define CPROF_ENGINE_TRANSLATE_SCOPES_H

#include "engine/count/segment.h"

/* Tells the command of an object before its code first runs, so that it can hold the file and read it. */
void scopes_announce(Object *object);

/* The function of --only that holds an address, and the inlined copy that does. Each is all zeros if there
 * is none, or if the options make it of no use. The object may be NULL. */
CodeRange scopes_find_function(const Object *object, uint64_t address);
CodeRange scopes_find_inlined(const Object *object, uint64_t address);

/* For generated code, as the resolver of an indirect function returns that function's address. */
void scopes_add_resolved(uint64_t address, uint64_t scopes);

/* The scopes of the function that a resolver has placed at this address, or 0. */
uint32_t scopes_find_resolved(uint64_t address);

/* Whether a question whose answer mattered got none. */
bool scopes_are_unsure(void);

/* The whole answer to a question about an object. It is never freed. */
const CodeRange *scopes_list(const Object *object, QuestionKind kind, size_t *count);

#endif
