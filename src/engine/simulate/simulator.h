/* Replays trace records (see segment.h) through two first-level caches and a shared last level, which sees
 * their misses in program order. No library is needed, so it can run on a thread that Valgrind does not know.
 */
#ifndef CPROF_ENGINE_SIMULATE_SIMULATOR_H
#define CPROF_ENGINE_SIMULATE_SIMULATOR_H

#include "engine/simulate/compiler.h"
#include "engine/simulate/last_level.h"

typedef enum { LEVEL_I1, LEVEL_D1, LEVEL_LL, LEVEL_COUNT } Level;

typedef struct {
    FirstLevel first_levels[2]; /* by Level */
    LastLevel last_level;
    Compiler compiler;
    uint64_t clock;
} Simulator;

/* See compiler_init for the last two. The simulator must not move afterwards. */
void simulator_init(Simulator *simulator, const CacheGeometry geometries[LEVEL_COUNT], size_t code_size,
                    Allocator *allocate);

/* The word that must follow the last record. */
uint64_t simulator_end_mark(void);

/* Counts each record as a run of its segment, and adds misses and guarded accesses to their Costs. Returns
 * where the end mark was. */
const uint64_t *simulator_replay(Simulator *simulator, const uint64_t *records);

#endif
