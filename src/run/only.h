/* --only: counts inside one function and its callees.
 *
 * Callgrind's --toggle-collect is cheap, but it turns counting off again when one function that matches runs
 * inside another, and leaves no trace of that. So it serves only where the program has just one symbol of the
 * name. For overloads, compiler-made copies, templates and libraries, the run records call stacks instead,
 * and the reader keeps the costs that have the function on theirs. */
#ifndef CPROF_RUN_ONLY_H
#define CPROF_RUN_ONLY_H

#include "base/pattern.h"

/* Matches the function's names, with or without its signature. */
Pattern *only_pattern(const char *function);

/* The argument for --toggle-collect, or NULL if stacks are needed. */
char *only_toggle(const char *function, const char *program);

#endif
