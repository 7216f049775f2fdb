#include "engine/simulate/geometry.h"

enum { MIN_LINE_SIZE = 16 };

static bool is_power_of_two(uint64_t n) {
    return n != 0 && (n & (n - 1)) == 0;
}

const char *geometry_problem(CacheGeometry geometry) {
    uint64_t set_size = (uint64_t)geometry.associativity * geometry.line_size;
    if (!is_power_of_two(geometry.line_size) || geometry.line_size < MIN_LINE_SIZE)
        return "the line size must be a power of two, at least 16";
    if (geometry.size <= geometry.line_size)
        return "the cache must be larger than one line";
    if (set_size == 0 || geometry.size % set_size != 0 || !is_power_of_two(geometry.size / set_size))
        return "the number of sets must be a power of two";
    return NULL;
}

CacheGeometry geometry_nearest(CacheGeometry geometry) {
    uint32_t set_size = geometry.associativity * geometry.line_size;
    if (set_size == 0 || geometry.size < set_size)
        return geometry;
    uint32_t sets = geometry.size / set_size;
    uint32_t fewer = 1U << (31 - __builtin_clz(sets));
    geometry.associativity = (sets * geometry.associativity + fewer / 2) / fewer;
    geometry.size = fewer * geometry.associativity * geometry.line_size;
    return geometry;
}

size_t geometry_line_count(CacheGeometry geometry) {
    return geometry.size / geometry.line_size;
}

CacheShape geometry_shape(CacheGeometry geometry) {
    return (CacheShape){
        .line_mask = ~(uint64_t)(geometry.line_size - 1),
        .line_bits = (uint32_t)__builtin_ctz(geometry.line_size),
        .set_mask = (uint32_t)(geometry_line_count(geometry) / geometry.associativity - 1),
        .associativity = geometry.associativity,
    };
}
