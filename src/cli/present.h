/* What every command ends with: the view, the limits, the report, the saved file and the exit status. */
#ifndef CPROF_CLI_PRESENT_H
#define CPROF_CLI_PRESENT_H

#include "cli/command.h"
#include "render/suite.h"

typedef struct {
    Profiler *now;
    Profiler *old; /* NULL without a comparison */
    const char *old_path;

    const Variation *variation; /* NULL for a single run */
    bool live;                  /* the profile is of a run that cprof has just made */

    SuiteReport *suite; /* if set, the report goes to its `row`, and nothing is printed */
    SuiteRow *row;
} Subject;

/* The sum of the files, with the failure accepted that --ignore-failure accepts. NULL on an error. */
Profiler *read_profiles(const Options *options, const char *const *paths, size_t count, unsigned wanted,
                        GError **error);

int present(const Options *options, const Subject *subject, GError **error);

/* `width` is that of the terminal that the report goes to, or 0. */
bool wants_color(const Options *options, size_t width);

/* --list-events. */
int present_events(const Options *options, const Profiler *profiler, GError **error);

#endif
