/* Runs a program once, and gives its profile. */
#ifndef CPROF_RUN_RUN_H
#define CPROF_RUN_RUN_H

#include "model/profiler.h"
#include "run/request.h"

/* A profile with no costs, but the events, detail and set-up that the run will have, so that a question it
 * could not answer is refused before the program starts. */
Profiler *run_foresee(const Request *request);

/* NULL when nothing was measured. A failed program, or a run that was counted only in part, gives a profile
 * that says so. */
Profiler *run_program(const Request *request, GError **error);

#endif
