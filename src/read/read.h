/* Adds a file of any supported format to a profile. */
#ifndef CPROF_READ_READ_H
#define CPROF_READ_READ_H

#include "read/reader.h"

/* Add one file of a run. The first tells the format from the content; the second takes what an annotate
 * script prints. After a failure the profile is only fit to be freed. */
bool read_file(Profiler *profiler, const char *path, const Origin *origin, GError **error);
bool read_annotate_text(Profiler *profiler, Input *input, const Origin *origin, GError **error);

/* The sum of a user's files, with its functions' names settled; NULL on failure. */
Profiler *read_files(char *const *paths, size_t count, unsigned wanted, ReadProgress progress,
                     GError **error);

#endif
