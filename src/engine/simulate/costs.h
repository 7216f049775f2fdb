/* The counts of one source line, in the order of the profile's columns. */
#ifndef CPROF_ENGINE_SIMULATE_COSTS_H
#define CPROF_ENGINE_SIMULATE_COSTS_H

#include <stdint.h>

typedef enum { ACCESS_FETCH, ACCESS_READ, ACCESS_WRITE, ACCESS_KIND_COUNT } AccessKind;

typedef struct {
    uint64_t accesses;
    uint64_t first_level_misses;
    uint64_t last_level_misses;
} Costs;

#endif
