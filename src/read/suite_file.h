/* Reads the groups and keys of a suite's file. GKeyFile is not used: it gives no line numbers, merges groups
 * of one name, keeps only the last of a repeated key, and refuses a byte-order mark. */
#ifndef CPROF_READ_SUITE_FILE_H
#define CPROF_READ_SUITE_FILE_H

#include "model/suite.h"

typedef struct {
    char *name;
    unsigned line;
    GPtrArray *keys; /* of SuiteKey: those that it takes from [suite], and then its own */
} SuiteGroup;

/* A list of SuiteGroup, without [suite]; NULL on failure. What the keys mean is left to the caller. */
GPtrArray *suite_file_read(const char *path, GError **error);

#endif
