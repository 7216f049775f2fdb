/* Reads the groups and keys of a suite's file. GKeyFile is not used: it gives no line numbers, merges groups
 * of one name, keeps only the last of a repeated key, and refuses a byte-order mark. */
#ifndef CPROF_READ_SUITE_FILE_H
#define CPROF_READ_SUITE_FILE_H

#include "model/suite.h"

/* A Benchmark for each group but [suite], whose keys come before its own; NULL on failure. What the keys mean
 * is left to the caller. */
GPtrArray *suite_file_read(const char *path, GError **error);

#endif
