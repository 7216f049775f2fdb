/* A saved suite: a folder with an ordinary profile for each benchmark, and an index that lists them. Users
 * store these folders, so every later release must read what this writes. */
#ifndef CPROF_CLI_SAVED_SUITE_H
#define CPROF_CLI_SAVED_SUITE_H

#include "cli/options.h"
#include "model/suite.h"

/* The benchmarks of several folders, joined; NULL on failure. It refuses an -o that would replace their
 * files. */
GPtrArray *saved_suite_read(const Options *options, char *const *folders, size_t count, GError **error);

/* Refuses a --save that cannot be written, so that no run is wasted on it. */
bool saved_suite_check(const Options *options, GError **error);

bool saved_suite_exists(const char *folder);

/* Replaces the folder's suite whole or not at all, and removes only the profiles of the old one. */
bool saved_suite_write(const char *folder, const GPtrArray *benchmarks, GError **error);

#endif
