/* What one thread has measured of one region, and the files that hold a process's records.
 *
 * Only its thread writes a record, with no lock and no read-modify-write instruction. Others may read it at
 * any moment, and the process may die between any two stores, so the layout keeps a half-recorded call from
 * doing more harm than to be missing from some of the figures. */
#ifndef CPROF_REGIONS_RECORD_H
#define CPROF_REGIONS_RECORD_H

#include "cprof.h"

#include <stdatomic.h>

__extension__ typedef unsigned __int128 cprof_uint128;

/* With a single writer, these are all the synchronisation that a figure needs. */
#define PEEK(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define POKE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)
#define PUBLISH(field, value) atomic_store_explicit(&(field), value, memory_order_release)
#define BUMP(field, amount) POKE(field, PEEK(field) + (amount))

/* Sums are of distances from the bucket's lower bound. As integers they lose nothing, however long the run,
 * and give the exact mean and deviation of any set of buckets. */
struct cprof_bucket {
    _Atomic uint64_t count; /* stored last */
    _Atomic uint64_t sum;
    _Atomic uint64_t squares_low;
    _Atomic uint64_t squares_high;
};

/* Aligned so that two threads never write to one cache line, nor to a pair that is fetched together. */
struct cprof_record {
    _Alignas(128) _Atomic uint64_t calls; /* stored last */
    _Atomic uint64_t total_ns;
    _Atomic uint64_t self_ns;
    _Atomic uint64_t last_ns;
    _Atomic uint64_t last_ended; /* a clock reading, to find the latest call among threads */
    _Atomic uint64_t min_ns;
    _Atomic uint64_t max_ns;
    _Atomic uint32_t open;  /* calls begun and not ended */
    _Atomic uint32_t stale; /* a reset that the thread has yet to carry out: the figures count as zero */
    _Atomic uint64_t heap_calls;
    _Atomic int64_t heap_total_bytes;
    _Atomic int64_t heap_min_bytes;
    _Atomic int64_t heap_max_bytes;
    _Atomic uint64_t misuse[CPROF_MISUSE_KINDS];
    struct cprof_bucket buckets[CPROF_BUCKETS]; /* every call but the last */

    /* Private to the thread. */
    uint64_t unmeasured; /* calls that are not on the stack, but whose ends are still to come */
    uint32_t heap_open;

    /* Fixed before anyone else can see the record. */
    uint32_t thread;
    struct cprof_record *next; /* of the same region; meaningless in a file */
    char name[CPROF_MAX_NAME + 1];
};

#define CPROF_FILE_MAGIC UINT64_C(0x6e6765726f727063) /* "cproregn" */
#define CPROF_FILE_VERSION 1u

/* A file is this header and then records, in the machine's byte order. */
struct cprof_file_header {
    _Alignas(128) _Atomic uint64_t magic; /* stored last: zero in a file that was never ready */
    uint32_t version;
    int32_t pid;
    _Atomic uint64_t records; /* those that are ready; the file may have room for more */
    _Atomic uint32_t lost;    /* something was measured that is not in the file, or could not be measured */
    _Atomic uint32_t heap_unknown; /* a heap form ran with an allocator that cannot be asked */
};

/* An empty file is one that was never ready. This one stands for processes that could not make their own. */
#define CPROF_LOST_MARKER "lost"

/* Prepares zeroed memory. The name must fit. */
void cprof_record_init(struct cprof_record *record, const char *name, uint32_t thread);

/* Carries out a pending reset. The thread calls it before it adds anything. */
void cprof_record_refresh(struct cprof_record *record);

void cprof_record_add_misuse(struct cprof_record *record, enum cprof_misuse kind);

/* Closes one of `heap_open` calls. */
void cprof_record_add_heap(struct cprof_record *record, int64_t growth);

enum { CPROF_BUCKET_BITS = 3, CPROF_BUCKETS_PER_OCTAVE = 1 << CPROF_BUCKET_BITS };

/* The bucket that a time belongs in, and how far the time is above its lower bound. */
CPROF_INLINE_ size_t cprof_bucket_find(uint64_t ns, uint64_t *distance) {
    uint64_t shift = (uint64_t)(63 ^ __builtin_clzll(ns | CPROF_BUCKETS_PER_OCTAVE)) - CPROF_BUCKET_BITS;
    uint64_t leading = ns >> shift;
    *distance = ns - (leading << shift);
    return shift * CPROF_BUCKETS_PER_OCTAVE + leading;
}

CPROF_INLINE_ void cprof_record_file_last(struct cprof_record *record) {
    uint64_t distance;
    struct cprof_bucket *bucket = &record->buckets[cprof_bucket_find(PEEK(record->last_ns), &distance)];
    cprof_uint128 squares = (cprof_uint128)distance * distance + PEEK(bucket->squares_low);
    BUMP(bucket->sum, distance);
    POKE(bucket->squares_low, (uint64_t)squares);
    if (__builtin_expect(squares >> 64 != 0, 0))
        BUMP(bucket->squares_high, (uint64_t)(squares >> 64));
    PUBLISH(bucket->count, PEEK(bucket->count) + 1);
}

/* Closes one of `open` calls. It is the call before that goes into its bucket: a store whose address waits
 * for the clock stalls the processor, while this one overlaps with the reading and costs nothing. */
CPROF_INLINE_ void cprof_record_add_call(struct cprof_record *record, uint64_t ns, uint64_t self_ns,
                                         uint64_t ended) {
    uint64_t calls = PEEK(record->calls);
    if (__builtin_expect(calls > 0, 1))
        cprof_record_file_last(record);

    uint32_t open = PEEK(record->open) - 1;
    POKE(record->open, open);
    if (__builtin_expect(open == 0, 1))
        BUMP(record->total_ns, ns);
    BUMP(record->self_ns, self_ns);
    if (__builtin_expect(ns < PEEK(record->min_ns), 0))
        POKE(record->min_ns, ns);
    if (__builtin_expect(ns > PEEK(record->max_ns), 0))
        POKE(record->max_ns, ns);
    POKE(record->last_ended, ended);
    PUBLISH(record->last_ns, ns);
    PUBLISH(record->calls, calls + 1);
}

#endif
