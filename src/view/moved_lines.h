/* Follows the lines of each function from an old profile to a new one. The old source is not at hand, so
 * lines are recognised by their costs and by their distances from one another. */
#ifndef CPROF_VIEW_MOVED_LINES_H
#define CPROF_VIEW_MOVED_LINES_H

#include "model/graph.h"

/* A new tally with the new number of each old line that did not keep its number. */
Tally moved_lines_make(const Profiler *old, const Aliases *of_old, const Profiler *now,
                       const Aliases *of_now);

/* The new number of an old line, whose names are the aliases. 0 if it has no counterpart and other code may
 * have its number now. */
uint32_t moved_lines_find(const Tally *moved, const char *function, const char *file, uint32_t line);

#endif
