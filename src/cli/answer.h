/* Makes the view, and fetches what the model cannot fetch itself: disassembly and source. */
#ifndef CPROF_CLI_ANSWER_H
#define CPROF_CLI_ANSWER_H

#include "cli/options.h"

/* `old` may be NULL. What the reader should know about the view is noted in `now`. NULL on failure. */
View *answer_query(const Options *options, Profiler *now, Profiler *old, SourceLoader sources,
                   GError **error);

#endif
