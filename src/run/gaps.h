/* Says what a run under Valgrind did not count, and why. */
#ifndef CPROF_RUN_GAPS_H
#define CPROF_RUN_GAPS_H

#include "run/dumps.h"

/* Adds the notes to a profile that has been read from `dumps` and has its ending. It may mark the profile as
 * not complete, and the ending with the crash of a child. */
void gaps_explain(Profiler *profiler, const Dumps *dumps, const Valgrind *valgrind, const Request *request,
                  const Outcome *outcome);

#endif
