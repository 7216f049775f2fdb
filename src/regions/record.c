#include "record.h"

#include <string.h>

static void record_clear(struct cprof_record *record) {
    POKE(record->calls, 0);
    POKE(record->total_ns, 0);
    POKE(record->self_ns, 0);
    POKE(record->last_ns, 0);
    POKE(record->last_ended, 0);
    POKE(record->min_ns, UINT64_MAX);
    POKE(record->max_ns, 0);
    POKE(record->heap_calls, 0);
    POKE(record->heap_total_bytes, 0);
    POKE(record->heap_min_bytes, INT64_MAX);
    POKE(record->heap_max_bytes, INT64_MIN);
    for (unsigned kind = 0; kind < CPROF_MISUSE_KINDS; kind++)
        POKE(record->misuse[kind], 0);
    for (unsigned i = 0; i < CPROF_BUCKETS; i++) {
        POKE(record->buckets[i].count, 0);
        POKE(record->buckets[i].sum, 0);
        POKE(record->buckets[i].squares_low, 0);
        POKE(record->buckets[i].squares_high, 0);
    }
}

void cprof_record_init(struct cprof_record *record, const char *name, uint32_t thread) {
    /* Writing the zeros again takes the page faults now, where no region pays for them. */
    record_clear(record);
    record->thread = thread;
    memcpy(record->name, name, strlen(name) + 1);
}

void cprof_record_refresh(struct cprof_record *record) {
    if (!atomic_load_explicit(&record->stale, memory_order_acquire))
        return;
    record_clear(record);
    PUBLISH(record->stale, 0);
}

void cprof_record_add_misuse(struct cprof_record *record, enum cprof_misuse kind) {
    cprof_record_refresh(record);
    BUMP(record->misuse[kind], 1);
}

void cprof_record_add_heap(struct cprof_record *record, int64_t growth) {
    if (--record->heap_open == 0)
        BUMP(record->heap_total_bytes, growth);
    if (growth < PEEK(record->heap_min_bytes))
        POKE(record->heap_min_bytes, growth);
    if (growth > PEEK(record->heap_max_bytes))
        POKE(record->heap_max_bytes, growth);
    PUBLISH(record->heap_calls, PEEK(record->heap_calls) + 1);
}

uint64_t cprof_bucket_min_ns(unsigned bucket) {
    if (bucket >= CPROF_BUCKETS)
        return UINT64_MAX;
    if (bucket < CPROF_BUCKETS_PER_OCTAVE)
        return bucket;
    uint64_t leading = CPROF_BUCKETS_PER_OCTAVE + bucket % CPROF_BUCKETS_PER_OCTAVE;
    return leading << (bucket / CPROF_BUCKETS_PER_OCTAVE - 1);
}

uint64_t cprof_bucket_max_ns(unsigned bucket) {
    return bucket >= CPROF_BUCKETS - 1 ? UINT64_MAX : cprof_bucket_min_ns(bucket + 1) - 1;
}
