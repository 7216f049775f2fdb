/* --only: counts inside one function through Callgrind's --toggle-collect, which turns counting off again
 * when one function that matches runs inside another. */
#ifndef CPROF_RUN_ONLY_H
#define CPROF_RUN_ONLY_H

#include "model/profiler.h"

/* Callgrind's patterns for a name, with or without its signature. */
char **only_patterns(const char *function);

/* Refuses a profile, read with its calls, in which the patterns nested. */
bool only_check(const Profiler *profiler, const char *function, GError **error);

#endif
