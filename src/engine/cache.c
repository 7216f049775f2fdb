#include "cache.h"

enum { MIN_LINE_SIZE = 16 };

static bool is_power_of_two(uint64_t n) {
    return n != 0 && (n & (n - 1)) == 0;
}

const char *cache_geometry_problem(CacheGeometry geometry) {
    uint64_t set_size = (uint64_t)geometry.associativity * geometry.line_size;
    if (!is_power_of_two(geometry.line_size) || geometry.line_size < MIN_LINE_SIZE)
        return "the line size must be a power of two, at least 16";
    if (geometry.size <= geometry.line_size)
        return "the cache must be larger than one line";
    if (set_size == 0 || geometry.size % set_size != 0 || !is_power_of_two(geometry.size / set_size))
        return "the number of sets must be a power of two";
    return NULL;
}

static size_t line_count(CacheGeometry geometry) {
    return geometry.size / geometry.line_size;
}

void cache_init(Cache *caches, const CacheGeometry *geometries, size_t count, CacheAllocator *allocate) {
    size_t way_count = 0;
    uint32_t line_sizes = 0;
    for (size_t i = 0; i < count; i++) {
        way_count += line_count(geometries[i]);
        line_sizes |= geometries[i].line_size;
    }
    CacheStore *store = allocate(sizeof *store + way_count * sizeof(CacheWay));
    CacheWay *sets = store->ways;
    for (size_t i = 0; i < count; i++) {
        caches[i] = (Cache){
            .store = store,
            .sets = sets,
            .line_mask = ~(uint64_t)(geometries[i].line_size - 1),
            .line_bits = (uint32_t)__builtin_ctz(geometries[i].line_size),
            .hint_bits = (uint32_t)__builtin_ctz(line_sizes),
            .set_mask = (uint32_t)(line_count(geometries[i]) / geometries[i].associativity - 1),
            .associativity = geometries[i].associativity,
        };
        sets += line_count(geometries[i]);
    }
}

static bool touch(const Cache *cache, uint64_t address, uint64_t now) {
    if (cache_try_hit(cache, address, now))
        return false;
    /* With a constant count the search unrolls completely. */
    switch (cache->associativity) {
    case CACHE_USUAL_FIRST_WAYS:
        return cache_search(cache, CACHE_USUAL_FIRST_WAYS, address, now);
    case CACHE_USUAL_LAST_WAYS:
        return cache_search(cache, CACHE_USUAL_LAST_WAYS, address, now);
    default:
        return cache_search(cache, cache->associativity, address, now);
    }
}

bool cache_access(const Cache *cache, uint64_t address, uint32_t size, uint64_t now) {
    uint64_t last = address + size - 1;
    bool missed = touch(cache, address, now);
    if ((address ^ last) >> cache->hint_bits != 0 && touch(cache, last, now + 1))
        missed = true;
    return missed;
}
