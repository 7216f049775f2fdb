/* Follows the lines of each function from an old profile to a new one. The old source is not at hand, so
 * lines are recognised by their costs and by their distances from one another. */
#ifndef CPROF_VIEW_MOVED_LINES_H
#define CPROF_VIEW_MOVED_LINES_H

#include "model/graph.h"

typedef struct {
    Tally lines; /* for each old line that did not keep its number, the new one */
} MovedLines;

void moved_lines_init(MovedLines *moved, const Profiler *old, const Aliases *of_old, const Profiler *now,
                      const Aliases *of_now);
void moved_lines_clear(MovedLines *moved);

/* The new number of an old line, whose names are the aliases. 0 if it has no counterpart and other code may
 * have its number now. */
uint32_t moved_lines_find(const MovedLines *moved, const char *function, const char *file, uint32_t line);

#endif
