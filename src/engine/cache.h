/* One set-associative cache with true LRU replacement and write-allocate.
 *
 * Lines never move: each way carries the time of its last use, and a table of hints remembers which way a
 * line was last found in. A hit is then one comparison and one store, whatever the associativity.
 *
 * An empty way reads as holding line 0, which no program can touch. The module needs no library. */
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
    uint64_t line;
    uint64_t last_use;
} CacheWay;

typedef struct {
    CacheWay *ways;
    uint32_t *hints;
    uint64_t clock;
    uint64_t hint_mask;
    uint64_t set_mask;
    uint32_t associativity;
    uint32_t line_bits;
} Cache;

/* Why a geometry cannot be simulated, or NULL if it can. */
const char *cache_geometry_problem(CacheGeometry geometry);

/* The bytes of zeroed memory that cache_init needs. The caller owns them. */
size_t cache_memory_size(CacheGeometry geometry);
void cache_init(Cache *cache, CacheGeometry geometry, void *memory);

/* Touches `size` bytes, at most one line's worth, and says whether either of their lines was missing. */
bool cache_access(Cache *cache, uint64_t address, uint32_t size);

/* The way that holds a line, if the hints know it. Setting its last_use to the next tick of the clock is the
 * same as calling cache_access. NULL proves nothing. */
static inline CacheWay *cache_hinted_way(const Cache *cache, uint64_t line) {
    CacheWay *way = &cache->ways[cache->hints[line & cache->hint_mask]];
    return way->line == line ? way : NULL;
}

#endif
