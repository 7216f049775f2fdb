/* Refuses, before any work is done, the options that cannot go together. */
#ifndef CPROF_CLI_CONFLICTS_H
#define CPROF_CLI_CONFLICTS_H

#include "cli/options.h"

/* Also settles the query for the format. */
bool options_settle(Options *options, bool regions, bool diff, GError **error);

bool grouping_suits_regions(Grouping by);

/* Refuses an -o or --save that would replace one of these files. */
bool options_check_inputs(const Options *options, char *const *inputs, size_t count, GError **error);

/* The same for any file that the program's arguments or variables name. */
bool options_check_program(const Options *options, GError **error);

/* Refuses a view that the format cannot draw. */
bool options_check_view(const Options *options, const View *view, GError **error);

/* The Detail that the report cannot do without, what a run should record for it, and all that it can use. A
 * run that wants any is read by the raw reader, since annotate text has none. */
unsigned needed_detail(const Options *options);
unsigned recorded_detail(const Options *options);
unsigned wanted_detail(const Options *options);

/* Whether inlined functions are shown as functions, for profiles that have this Detail. */
bool shows_inlined(const Options *options, unsigned detail);

#endif
