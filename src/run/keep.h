/* --keep: copies Valgrind's files out of the temporary folder. */
#ifndef CPROF_RUN_KEEP_H
#define CPROF_RUN_KEEP_H

#include "run/dumps.h"

/* Makes the folder, so that a bad one is refused before the run. */
bool keep_prepare(const char *folder, GError **error);

/* Copies the dumps that count, as TOOL.out.PID[.N], so that their sum is the report's. No file is replaced.
 */
bool keep_dumps(const Survey *survey, const char *folder, const char *tool, GError **error);

#endif
