/* Set-associative caches with true LRU replacement and write-allocate.
 *
 * Lines never move: each way carries the time of its last use, and a table of hints remembers the way in
 * which an address was last found. A hit is then one comparison and one store, whatever the associativity.
 * Caches that never see the same address can keep their ways in one store, so that finding a hit need not
 * ask which cache is meant.
 *
 * An empty way reads as holding the line at address 0, which no program can touch. No library is needed. */
#ifndef CPROF_ENGINE_CACHE_H
#define CPROF_ENGINE_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t size;
    uint32_t associativity;
    uint32_t line_size;
} CacheGeometry;

typedef struct {
    uint64_t line; /* its address */
    uint64_t last_use;
} CacheWay;

enum { CACHE_HINT_COUNT = 1 << 16, CACHE_USUAL_FIRST_WAYS = 8, CACHE_USUAL_LAST_WAYS = 16 };

typedef struct {
    uint32_t hints[CACHE_HINT_COUNT]; /* in bytes from the first way */
    CacheWay ways[];
} CacheStore;

typedef struct {
    CacheStore *store;
    CacheWay *sets;
    uint64_t line_mask;
    uint32_t line_bits;
    uint32_t hint_bits; /* the store's shortest line */
    uint32_t set_mask;
    uint32_t associativity;
} Cache;

/* Returns zeroed memory that outlives the caches. */
typedef void *CacheAllocator(size_t size);

/* Why a geometry cannot be simulated, or NULL if it can. */
const char *cache_geometry_problem(CacheGeometry geometry);

/* Builds `count` empty caches on one store. */
void cache_init(Cache *caches, const CacheGeometry *geometries, size_t count, CacheAllocator *allocate);

/* An access takes the times `now` and `now + 1`, which must be later than any before. */
enum { CACHE_ACCESS_TICKS = 2 };

/* Touches `size` bytes, at most one line's worth, and says whether either of their lines was missing. */
bool cache_access(const Cache *cache, uint64_t address, uint32_t size, uint64_t now);

/* The rest are the steps of cache_access, inline for callers that know some of its answers in advance. */
#define CACHE_STEP static inline __attribute__((always_inline))

CACHE_STEP uint32_t *cache_hint(const Cache *cache, uint64_t address) {
    return &cache->store->hints[(address >> cache->hint_bits) % CACHE_HINT_COUNT];
}

/* The way that holds the line, or else the oldest. Which that is cannot be predicted, so each way's index is
 * appended to its time, and the plain minimum, which needs no branch, finds it. */
CACHE_STEP CacheWay *cache_choose_way(CacheWay *set, size_t associativity, uint64_t line) {
#pragma GCC unroll 16
    for (size_t i = 0; i < associativity; i++)
        if (__builtin_expect(set[i].line == line, false))
            return &set[i];
    int index_bits = 64 - __builtin_clzl((associativity - 1) | 1);
    uint64_t oldest = UINT64_MAX;
#pragma GCC unroll 16
    for (size_t i = 0; i < associativity; i++) {
        uint64_t key = (set[i].last_use << index_bits) + i;
        oldest = key < oldest ? key : oldest;
    }
    return &set[oldest & (((uint64_t)1 << index_bits) - 1)];
}

/* Touches one line without the help of a hint, and says whether it was missing. */
CACHE_STEP bool cache_search(const Cache *cache, size_t associativity, uint64_t address, uint64_t now) {
    uint64_t line = address & cache->line_mask;
    CacheWay *set = &cache->sets[(address >> cache->line_bits & cache->set_mask) * associativity];
    CacheWay *way = cache_choose_way(set, associativity, line);
    bool missed = way->line != line;
    *way = (CacheWay){.line = line, .last_use = now};
    *cache_hint(cache, address) = (uint32_t)((char *)way - (char *)cache->store->ways);
    return missed;
}

/* Touches one line if the hint leads to it, and otherwise changes nothing. */
CACHE_STEP bool cache_try_hit(const Cache *cache, uint64_t address, uint64_t now) {
    CacheWay *way = (CacheWay *)((char *)cache->store->ways + *cache_hint(cache, address));
    if (way->line != (address & cache->line_mask))
        return false;
    way->last_use = now;
    return true;
}

#endif
