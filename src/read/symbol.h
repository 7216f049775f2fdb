/* Function names as Callgrind writes them: f, f'2 once f is already running, f'caller'grandcaller. */
#ifndef CPROF_READ_SYMBOL_H
#define CPROF_READ_SYMBOL_H

#include "model/profiler.h"

typedef struct {
    const char *name;
    uint32_t stack; /* its caller's Frame, if the profile wants stacks; else NO_STACK */
    bool reentry;
    bool has_callers;
} Symbol;

/* Gives the name that a part such as "(3)" refers to, or NULL if the part is a name itself. */
typedef const char *SymbolResolver(void *context, const char *part);

/* Cuts `text` up. `resolve` may be NULL. */
Symbol symbol_parse(Profiler *profiler, char *text, SymbolResolver *resolve, void *context);

#endif
