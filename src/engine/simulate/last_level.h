/* The last-level cache: set-associative, with true LRU replacement and write-allocate.
 *
 * Unlike a first level it is large and often misses, so each set simply lists its lines, the most recently
 * used first. An empty way reads as holding line 0, which no program can touch. No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_LAST_LEVEL_H
#define CPROF_ENGINE_SIMULATE_LAST_LEVEL_H

#include "engine/count/segment.h"
#include "engine/simulate/geometry.h"

typedef struct {
    uint64_t *lines; /* zeroed, of last_level_size, and the caller's */
    CacheShape shape;
    uint64_t *totals; /* by DumpColumn */
} LastLevel;

/* Most hits are in a set's first ways. So those of all sets lie together, then the next few of each, and so
 * on, which keeps the busy part small enough for the host's own caches. */
enum { WAYS_TOGETHER = 4 };

static inline size_t last_level_stride(CacheShape shape) {
    return ((size_t)shape.set_mask + 1) * WAYS_TOGETHER;
}

/* In bytes. */
static inline size_t last_level_size(CacheShape shape) {
    return (shape.associativity + WAYS_TOGETHER - 1) / WAYS_TOGETHER * last_level_stride(shape) *
           sizeof(uint64_t);
}

/* The first ways of the address's set. */
ALWAYS_INLINE uint64_t *last_level_ways(const LastLevel *cache, uint64_t address) {
    return &cache->lines[shape_set(&cache->shape, address) * WAYS_TOGETHER];
}

/* Touches the line of an address, and says whether it was missing. */
ALWAYS_INLINE bool last_level_touch(const LastLevel *cache, uint64_t address) {
    uint64_t *ways = last_level_ways(cache, address);
    uint64_t line = address & cache->shape.line_mask;
    uint64_t moving = line;
    for (size_t left = cache->shape.associativity;; ways += last_level_stride(cache->shape)) {
#pragma GCC unroll 4
        for (size_t i = 0; i < WAYS_TOGETHER; i++) {
            uint64_t displaced = ways[i];
            ways[i] = moving;
            if (displaced == line || --left == 0)
                return displaced != line;
            moving = displaced;
        }
    }
}

/* Counts a miss of the first level for an event, and says whether the last level missed too. An access
 * touches the lines of its first and its last byte, and misses at most once. */
ALWAYS_INLINE bool last_level_pass(const LastLevel *cache, Event *event, uint64_t address,
                                   uint64_t last_byte) {
    uint64_t *totals = &cache->totals[event->column];
    event->misses[0]++;
    totals[1]++;
    bool missed = last_level_touch(cache, address);
    if ((address ^ last_byte) & cache->shape.line_mask)
        missed |= last_level_touch(cache, last_byte);
    if (missed) {
        event->misses[1]++;
        totals[2]++;
    }
    return missed;
}

static inline LastLevel last_level_as_usual(const LastLevel *cache) {
    return (LastLevel){cache->lines, shape_with_usual_lines(cache->shape), cache->totals};
}

#endif
