/* Works out what a run must record for the report that is asked for. */
#ifndef CPROF_CLI_PLAN_H
#define CPROF_CLI_PLAN_H

#include "cli/options.h"

/* Fills in the request's engine, events and detail. `usual` is the command's engine. */
bool plan_run(Options *options, Engine usual, GError **error);

/* The option that only Callgrind can serve, or NULL. */
const char *plan_callgrind_option(const Options *options);

/* Puts the view and the limits to a profile like the one that the run will give. `old` may be NULL. */
bool plan_rehearse(const Options *options, const Profiler *old, GError **error);

#endif
