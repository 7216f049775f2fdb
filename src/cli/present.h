/* What every command ends with: the view, the limits, the report, the saved file and the exit status. */
#ifndef CPROF_CLI_PRESENT_H
#define CPROF_CLI_PRESENT_H

#include "cli/command.h"

typedef struct {
    Profiler *now;
    Profiler *old; /* NULL without a comparison */
    const char *old_path;

    const Variation *variation; /* NULL for a single run */
    bool live;                  /* the profile is of a run that cprof has just made */
} Subject;

int present(const Options *options, const Subject *subject, GError **error);

/* --list-events. */
int present_events(const Options *options, const Profiler *profiler, GError **error);

#endif
