#include "cache.h"

/* Spare hints keep resident lines from sharing one. The cap bounds the memory of a huge last level. */
enum { HINTS_PER_LINE = 8, MAX_HINTS = 1 << 18, MIN_LINE_SIZE = 16 };

static bool is_power_of_two(uint64_t n) {
    return n != 0 && (n & (n - 1)) == 0;
}

static size_t line_count(CacheGeometry geometry) {
    return geometry.size / geometry.line_size;
}

static size_t hint_count(CacheGeometry geometry) {
    size_t count = 1;
    while (count < line_count(geometry) * HINTS_PER_LINE && count < MAX_HINTS)
        count *= 2;
    return count;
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

size_t cache_memory_size(CacheGeometry geometry) {
    return line_count(geometry) * sizeof(CacheWay) + hint_count(geometry) * sizeof(uint32_t);
}

void cache_init(Cache *cache, CacheGeometry geometry, void *memory) {
    CacheWay *ways = memory;
    *cache = (Cache){
        .ways = ways,
        .hints = (uint32_t *)(ways + line_count(geometry)),
        .hint_mask = hint_count(geometry) - 1,
        .set_mask = line_count(geometry) / geometry.associativity - 1,
        .associativity = geometry.associativity,
        .line_bits = (uint32_t)__builtin_ctz(geometry.line_size),
    };
}

/* The way that holds the line, or else the set's least recently used. Which one that is cannot be
 * predicted, so the loop is written to compile without branches. */
static uint64_t choose_way(const Cache *cache, uint64_t line) {
    uint64_t first = (line & cache->set_mask) * cache->associativity;
    uint64_t end = first + cache->associativity;
    uint64_t oldest = first;
    uint64_t oldest_use = UINT64_MAX;
    for (uint64_t i = first; i < end; i++) {
        if (cache->ways[i].line == line)
            return i;
        uint64_t use = cache->ways[i].last_use;
        oldest = use < oldest_use ? i : oldest;
        oldest_use = use < oldest_use ? use : oldest_use;
    }
    return oldest;
}

static inline bool touch_line(Cache *cache, uint64_t line) {
    bool missed = false;
    CacheWay *way = cache_hinted_way(cache, line);
    if (!way) {
        uint64_t index = choose_way(cache, line);
        cache->hints[line & cache->hint_mask] = (uint32_t)index;
        way = &cache->ways[index];
        missed = way->line != line;
        way->line = line;
    }
    way->last_use = ++cache->clock;
    return missed;
}

bool cache_access(Cache *cache, uint64_t address, uint32_t size) {
    uint64_t first = address >> cache->line_bits;
    uint64_t last = (address + size - 1) >> cache->line_bits;
    bool missed = touch_line(cache, first);
    if (last != first && touch_line(cache, last))
        missed = true;
    return missed;
}
