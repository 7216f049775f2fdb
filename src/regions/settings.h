/* What the environment asks of the library. It is read once, as the library loads, so a program may clear or
 * overwrite its environment. A setuid program's is ignored. */
#ifndef CPROF_REGIONS_SETTINGS_H
#define CPROF_REGIONS_SETTINGS_H

#include "cprof.h"

#include <limits.h>

/* A string is empty where its variable is not set, or is too long to be of use. */
struct cprof_settings {
    char folder[PATH_MAX];            /* CPROF_REGIONS_DIR: where to leave the records */
    char counted[CPROF_MAX_NAME + 1]; /* CPROF_REGION: what Callgrind counts; empty if there is a folder */
    bool monotonic;                   /* CPROF_CLOCK=monotonic */
};

const struct cprof_settings *cprof_settings(void);

#endif
