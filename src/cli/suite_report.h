/* What a suite ends with, whether it has just run or was saved: each benchmark's verdict, one report, the
 * saved folder and one exit status. */
#ifndef CPROF_CLI_SUITE_REPORT_H
#define CPROF_CLI_SUITE_REPORT_H

#include "cli/options.h"
#include "model/suite.h"

/* Refuses the options that cannot work. `old` gets the benchmarks of the folder `baseline`, or NULL for NULL.
 */
bool suite_prepare(const Options *options, const char *baseline, GPtrArray **old, GError **error);

/* `live` says that cprof has just run the benchmarks `now`. */
int suite_present(const Options *options, const GPtrArray *now, const GPtrArray *old, bool live,
                  GError **error);

/* cprof report and cprof diff, for folders. `baseline` may be NULL. */
int suite_report_folders(const Options *options, char *const *folders, size_t count, const char *baseline,
                         GError **error);

#endif
