/* The size of a set-associative cache, and how it divides addresses. No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_GEOMETRY_H
#define CPROF_ENGINE_SIMULATE_GEOMETRY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t size;
    uint32_t associativity;
    uint32_t line_size;
} CacheGeometry;

/* The same in the form that the simulator computes with. */
typedef struct {
    uint64_t line_mask;
    uint32_t line_bits;
    uint32_t set_mask;
    uint32_t associativity;
} CacheShape;

/* Why a geometry cannot be simulated, or NULL if it can. */
const char *geometry_problem(CacheGeometry geometry);

/* A cache of about the same size whose number of sets is a power of two, as Cachegrind chooses it. */
CacheGeometry geometry_nearest(CacheGeometry geometry);

/* For I1 and D1. A line must lie in one page, and the compiled code reaches its bytes by 32-bit offsets. */
static inline bool geometry_suits_data(const CacheGeometry caches[2]) {
    return caches[0].size <= 4 << 20 && caches[1].size <= 4 << 20 && caches[1].line_size <= 4096;
}

#define GEOMETRY_FOR_DATA                                                                                    \
    "telling data apart needs an I1 and a D1 of at most 4 MiB, with lines of at most 4096 bytes"

size_t geometry_line_count(CacheGeometry geometry);
CacheShape geometry_shape(CacheGeometry geometry);

/* The default caches have these, and so have those of most machines. */
enum { USUAL_LINE_BITS = 6, USUAL_LINE = 1 << USUAL_LINE_BITS, USUAL_ASSOCIATIVITY = 8 };

/* The same for a shape that has the usual lines. The compiler then knows them. */
static inline CacheShape shape_with_usual_lines(CacheShape shape) {
    return (CacheShape){-(uint64_t)USUAL_LINE, USUAL_LINE_BITS, shape.set_mask, shape.associativity};
}

static inline size_t shape_set(const CacheShape *shape, uint64_t address) {
    return address >> shape->line_bits & shape->set_mask;
}

#endif
