/* The last-level cache: set-associative, with true LRU replacement and write-allocate.
 *
 * Unlike a first level it is large and often misses, so each set simply lists its lines, the most recently
 * used first. An empty way reads as holding line 0, which no program can touch. No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_LAST_LEVEL_H
#define CPROF_ENGINE_SIMULATE_LAST_LEVEL_H

#include "engine/simulate/geometry.h"

typedef struct {
    uint64_t *lines; /* zeroed, and the caller's */
    CacheShape shape;
} LastLevel;

/* Touches the line of an address, and says whether it was missing. */
static inline bool last_level_touch(const LastLevel *cache, uint64_t address) {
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

#endif
