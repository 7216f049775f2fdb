/* Function names as Callgrind writes them: f, f'2 once f is already running, f'caller'grandcaller. */
#ifndef CPROF_READ_CONTEXT_H
#define CPROF_READ_CONTEXT_H

#include "base/pattern.h"
#include "model/profiler.h"

typedef struct {
    const char *name;
    uint32_t stack; /* its caller's Frame, if the profile wants stacks; else NO_STACK */
    bool reentry;
    bool has_callers;
    bool outside;  /* neither it nor a caller matches the parser's `inside` */
    bool too_deep; /* it is outside, as far as its callers were recorded */
} Symbol;

/* All but the profile may be NULL. */
typedef struct {
    Profiler *profiler;
    Pattern *inside;
    /* Gives the symbol that a part such as "(3)" refers to, or NULL if the part is a name itself. */
    const Symbol *(*resolve)(void *context, const char *part);
    void *context;
    size_t name_length; /* this many bytes are the function's own name, whatever apostrophes they hold */
} SymbolParser;

/* Cuts `text` up. */
Symbol symbol_parse(const SymbolParser *parser, char *text);

#endif
