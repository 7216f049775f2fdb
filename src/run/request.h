/* What to run and what to record: the run options, once the command line has been settled. */
#ifndef CPROF_RUN_REQUEST_H
#define CPROF_RUN_REQUEST_H

#include "process/supervise.h"

typedef enum { ENGINE_UNSET, ENGINE_CACHEGRIND, ENGINE_CALLGRIND, ENGINE_FAST, ENGINE_NATIVE } Engine;
typedef enum { READER_UNSET, READER_ANNOTATE, READER_RAW } ReaderChoice;

/* By Engine. */
extern const char *const engine_names[];

enum { CACHE_LEVELS = 3 };

/* It owns nothing. Lists hold strings, and are never NULL. */
typedef struct {
    const char *const *argv;
    Engine engine;
    ReaderChoice reader;
    const char *valgrind; /* NULL for the one on PATH */
    GPtrArray *valgrind_args;

    unsigned wanted;   /* the Detail to keep, where the engine has it */
    unsigned recorded; /* the Detail that Callgrind must be asked for */
    bool caches;
    bool branches;
    const char *cache_sizes[CACHE_LEVELS]; /* I1, D1 and LL as SIZE,WAYS,LINE; NULL for the host's */
    const char *only;
    const char *region;

    bool no_children;
    GPtrArray *skipped;
    bool hermetic;
    GPtrArray *env; /* NAME or NAME=VALUE */
    OutputRoute output;
    double timeout;
    bool ignore_failure;
    const char *keep; /* a folder, or NULL */

    Feed *feed;
    Progress *progress;
} Request;

#endif
