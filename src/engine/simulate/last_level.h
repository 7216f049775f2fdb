/* The last-level cache: set-associative, with true LRU replacement and write-allocate.
 *
 * Unlike a first level it is large and often misses, so each set simply lists its lines, the most recently
 * used first. An empty way reads as holding line 0, which no program can touch. No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_LAST_LEVEL_H
#define CPROF_ENGINE_SIMULATE_LAST_LEVEL_H

#include "engine/count/segment.h"
#include "engine/simulate/geometry.h"

typedef struct {
    uint64_t *lines; /* zeroed, and the caller's */
    CacheShape shape;
    uint64_t *totals; /* by DumpColumn */
} LastLevel;

/* Touches the line of an address, and says whether it was missing. */
ALWAYS_INLINE bool last_level_touch(const LastLevel *cache, uint64_t address) {
    size_t associativity = cache->shape.associativity;
    uint64_t *set = &cache->lines[shape_set(&cache->shape, address) * associativity];
    uint64_t line = address & cache->shape.line_mask;
    uint64_t moving = line;
    for (size_t i = 0; i < associativity; i++) {
        uint64_t displaced = set[i];
        set[i] = moving;
        if (displaced == line)
            return false;
        moving = displaced;
    }
    return true;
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
