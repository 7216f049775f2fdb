/* Answers the fast engine's questions (engine/protocol.h) on a thread of its own, while the program runs. */
#ifndef CPROF_RUN_QUESTIONS_H
#define CPROF_RUN_QUESTIONS_H

#include "base/pattern.h"
#include "symbols/object_store.h"

typedef struct Questions Questions;

/* Listens in the private `folder`, and has the store to itself until it is freed. `scopes` are the names of
 * --only. NULL on failure. */
Questions *questions_new(const char *folder, ObjectStore *objects, const GPtrArray *scopes,
                         bool wants_addresses, Pattern *wrappers, GError **error);
void questions_free(Questions *questions);

#endif
