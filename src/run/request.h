/* What to run and what to record: the run options, once the command line has been settled. */
#ifndef CPROF_RUN_REQUEST_H
#define CPROF_RUN_REQUEST_H

#include "process/supervise.h"

typedef struct Engine Engine;
typedef enum { READER_UNSET, READER_ANNOTATE, READER_RAW } ReaderChoice;

/* What the program's file shows before it runs. */
typedef struct {
    bool is_32_bit;
    bool starts_processes; /* it may: it is a script, or has a function that forks or execs */
} ProgramTraits;

enum { CACHE_LEVELS = 3 };

/* It owns nothing. Lists hold strings, and are never NULL. */
typedef struct {
    const char *const *argv;
    ProgramTraits traits;
    const Engine *engine; /* NULL runs the program natively, to time its regions */
    ReaderChoice reader;
    const char *valgrind; /* NULL for the one on PATH */
    GPtrArray *valgrind_args;

    unsigned wanted;   /* the Detail to keep, where the engine has it */
    unsigned recorded; /* the part of that which the engine is asked for */
    unsigned needed;   /* the part of that which the report cannot do without */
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

    StdinPipe *input;
    Progress *progress;
} Request;

#endif
