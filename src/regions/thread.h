/* A thread's stack of open calls and its table of records, from its first region to its end or a fork. */
#ifndef CPROF_REGIONS_THREAD_H
#define CPROF_REGIONS_THREAD_H

#include "clock.h"
#include "names.h"

/* Set in the key of a frame that the quick path must not end. Without a record it marks a boundary. */
enum { CPROF_FRAME_SPECIAL = 1 };

enum { CPROF_RECENT_BITS = 9 };

struct cprof_frame {
    uintptr_t key;      /* the record's address; special if the call measures the heap */
    uint64_t start;     /* in ticks, less the thread's `excluded` at that time */
    uint64_t nested_ns; /* in the calls directly inside this one */
    int64_t heap_before;
};

/* How ticks become a region's time. It is the same for every thread, which keeps a copy close at hand. */
struct cprof_timing {
    struct cprof_clock clock;
    uint64_t inner_cost; /* the ticks that an empty region sees of itself */
    uint64_t outer_cost; /* the ticks that it adds to the region around it */
    uint64_t name_cost;  /* and the further ticks when it is given by name, not by site */
};

struct cprof_thread {
    /* Zeros in a forked child. The quick paths find no record there, so they need no test for a fork. */
    struct {
        struct cprof_record *records[UINT16_MAX];
        bool in_use;
    } own;
    struct cprof_frame *top;
    uint64_t excluded; /* ticks of bookkeeping so far, which belong to no region */
    struct cprof_timing timing;
    uint64_t too_deep; /* open calls that the stack has no room for; a boundary tops it meanwhile */
    uint32_t number;
    bool probing_heap;
    struct cprof_thread *next_idle;
    uint16_t recent[1 << CPROF_RECENT_BITS]; /* by a name's address, the id that it had last time */
    /* The open calls that Callgrind counts, in all and by id. A forked child inherits these, as it does
     * Callgrind's own state. */
    uint64_t counted_depth;
    uint32_t counted_open[CPROF_ID_LIMIT];
    struct cprof_frame frames[1 + CPROF_MAX_DEPTH + 1]; /* a boundary at each end */
};

/* The calling thread's state, or null. It may be what a fork left behind. */
extern _Thread_local struct cprof_thread *cprof_thread_current
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* A state that belongs to no thread and reports to no one. Null when out of memory. */
struct cprof_thread *cprof_thread_new(const struct cprof_timing *timing);
void cprof_thread_free(struct cprof_thread *thread);

/* Makes the calling thread's state ready for use. Null when out of memory. */
struct cprof_thread *cprof_thread_attach(const struct cprof_timing *timing);

/* The thread's record of a region, made on first use. Null when out of memory. */
struct cprof_record *cprof_thread_record(struct cprof_thread *thread, uint16_t id);

/* Takes the top frame off unmeasured, as misuse. Its time falls to the call around it. */
void cprof_thread_abandon(struct cprof_thread *thread, enum cprof_misuse reason);

static inline uint16_t *cprof_thread_recent_id(struct cprof_thread *thread, const char *name) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    return &thread->recent[(uintptr_t)name * golden_ratio >> (64 - CPROF_RECENT_BITS)];
}

/* Excludes the fixed cost of a begin or an end that is not half of a measured call. */
static inline void cprof_thread_exclude_lone_mark(struct cprof_thread *thread) {
    thread->excluded += thread->timing.outer_cost / 2;
}

/* Null for a boundary. */
static inline struct cprof_record *cprof_frame_record(const struct cprof_frame *frame) {
    return (struct cprof_record *)(frame->key & ~(uintptr_t)CPROF_FRAME_SPECIAL);
}

#endif
