/* Works out what a run must record for the report that is asked for. */
#ifndef CPROF_CLI_PLAN_H
#define CPROF_CLI_PLAN_H

#include "cli/options.h"
#include "run/engines.h"

/* Fills in the request's events and detail. `usual` is the command's stock tool, or NULL for a native run. */
bool plan_run(Options *options, const Engine *usual, GError **error);

/* Settles the engine, once the program is known. The baseline `old` may be NULL. */
bool plan_engine(Options *options, const Engine *usual, const Profiler *old, GError **error);

/* Puts the view and the limits to a profile like the one that the run will give. `old` may be NULL. */
bool plan_check(const Options *options, const Profiler *old, GError **error);

#endif
