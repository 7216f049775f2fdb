/* The two first-level caches: set-associative, with true LRU replacement and write-allocate.
 *
 * They nearly always hit, so lines never move: each way carries the time of its last use, and a table of
 * hints remembers the way in which an address was last found. A hit is then one comparison and one store,
 * whatever the associativity. Both caches keep their ways in one store, so that finding a hit need not ask
 * which is meant; they must never be given the same address.
 *
 * An empty way reads as holding line 0, which no program can touch. No library is needed. */
#ifndef CPROF_ENGINE_FIRST_LEVEL_H
#define CPROF_ENGINE_FIRST_LEVEL_H

#include "geometry.h"

typedef struct {
    uint64_t line; /* its address */
    uint64_t last_use;
} Way;

enum { HINT_COUNT = 1 << 16, USUAL_ASSOCIATIVITY = 8 };

typedef struct {
    uint32_t hints[HINT_COUNT]; /* in bytes from the first way */
    Way ways[];
} WayStore;

typedef struct {
    WayStore *store;
    Way *sets;
    uint32_t hint_bits; /* of the shorter of the two caches' lines */
    CacheShape shape;
} FirstLevel;

/* Returns zeroed, executable memory that outlives its user. */
typedef void *Allocator(size_t size);

void first_level_init(FirstLevel caches[2], const CacheGeometry geometries[2], Allocator *allocate);

/* Touches the line of an address at a time later than any before, and says whether it was missing. */
bool first_level_touch(const FirstLevel *cache, uint64_t address, uint64_t now);

static inline size_t first_level_hint_index(const FirstLevel *cache, uint64_t address) {
    return (address >> cache->hint_bits) % HINT_COUNT;
}

/* The way that holds the line, or else the oldest. Which that is cannot be predicted, so each way's index is
 * appended to its time, and the plain minimum, which needs no branch, finds it. */
static inline __attribute__((always_inline)) Way *choose_way(Way *set, size_t associativity, uint64_t line) {
#pragma GCC unroll 8
    for (size_t i = 0; i < associativity; i++)
        if (__builtin_expect(set[i].line == line, false))
            return &set[i];
    int index_bits = 64 - __builtin_clzl((associativity - 1) | 1);
    uint64_t oldest = UINT64_MAX;
#pragma GCC unroll 8
    for (size_t i = 0; i < associativity; i++) {
        uint64_t key = (set[i].last_use << index_bits) + i;
        oldest = key < oldest ? key : oldest;
    }
    return &set[oldest & (((uint64_t)1 << index_bits) - 1)];
}

/* first_level_touch for a caller that has tried the hint. A constant associativity unrolls the search. */
static inline __attribute__((always_inline)) bool
first_level_search(const FirstLevel *cache, size_t associativity, uint64_t address, uint64_t now) {
    uint64_t line = address & cache->shape.line_mask;
    Way *way =
        choose_way(&cache->sets[shape_set(&cache->shape, address) * associativity], associativity, line);
    bool missed = way->line != line;
    *way = (Way){.line = line, .last_use = now};
    cache->store->hints[first_level_hint_index(cache, address)] =
        (uint32_t)((char *)way - (char *)cache->store->ways);
    return missed;
}

#endif
