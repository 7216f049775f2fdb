/* What to run and what to record: the run options, once the command line has been settled. */
#ifndef CPROF_RUN_REQUEST_H
#define CPROF_RUN_REQUEST_H

#include "base/pattern.h"
#include "engine/simulate/geometry.h"
#include "model/profiler.h"
#include "process/supervise.h"

typedef struct Engine Engine;
typedef enum { READER_UNSET, READER_ANNOTATE, READER_RAW } ReaderChoice;

/* The macros of callgrind.h and cachegrind.h by which a program leaves work out of its counts. */
typedef enum {
    REQUEST_CALLGRIND_ZERO = 1 << 0,
    REQUEST_CALLGRIND_TOGGLE = 1 << 1,
    REQUEST_CALLGRIND_STOP = 1 << 2,
    REQUEST_CACHEGRIND_STOP = 1 << 3,
    REQUESTS_OF_CALLGRIND = REQUEST_CALLGRIND_ZERO | REQUEST_CALLGRIND_TOGGLE | REQUEST_CALLGRIND_STOP,
} ClientRequest;

/* What the program's file shows before it runs. */
typedef struct {
    bool is_32_bit;
    bool starts_processes; /* it may: it is a script, or has a function that forks or execs */
    unsigned requests;     /* the ClientRequests that it has code for */
    bool
        reads_mappings; /* it has the function that finds its stack in /proc/self/maps, as Rust programs do */
    /* It has code that resumes a coroutine by a jump, after which Callgrind charges the wrong function. */
    bool jumps_between_stacks;
} ProgramTraits;

enum { CACHE_LEVELS = 3 };

/* It owns nothing. Lists are never NULL, and hold strings unless they say otherwise. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which it reads best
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
    bool heap;
    Pattern *wrappers;                       /* may be NULL */
    CacheGeometry cache_sizes[CACHE_LEVELS]; /* I1, D1 and LL; all zeros for the host's */
    unsigned cache_sizes_given;              /* a bit for each level that the user chose */
    GPtrArray *only;                         /* sorted, as is `regions`; at most one of the two has names */
    GPtrArray *regions;
    GPtrArray *limited; /* expressions for the functions that have limits of their own */
    bool stubs_apart;   /* the stubs of calls into shared libraries do not count for the call */

    bool no_children;
    GPtrArray *skipped;
    bool hermetic;
    bool deterministic;
    bool google_benchmark; /* count its timed loop, per iteration; only in a deterministic run */
    uint64_t seed;
    size_t seed_count;    /* of a series whose runs have the seeds from 1 up; else 0 */
    GPtrArray *env;       /* NAME or NAME=VALUE */
    GPtrArray *inherited; /* NAME=VALUE: stands in for cprof's own environment, unless it is empty */
    const char *folder;   /* the program's working folder; NULL for cprof's own */
    const char *ready;    /* the two command lines that drive a server, or NULL */
    const char *during;
    OutputRoute output;
    double timeout;
    bool ignore_failure;
    const char *keep; /* a folder, or NULL */

    StdinPipe *input;
    Progress *progress;
    struct ObjectStore *objects; /* read beforehand, for the fast engine; may be NULL */
} Request;

/* Whether libcprof must tell Valgrind's tool of the program's regions. */
static inline bool request_follows_regions(const Request *request) {
    return request->engine && (request->regions->len || request->recorded & DETAIL_REGIONS);
}

#endif
