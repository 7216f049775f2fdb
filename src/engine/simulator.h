/* Replays trace records (see block.h) through two first-level caches and a shared last level, which sees
 * their misses in program order. The module needs no library, so it can run on a thread that Valgrind does
 * not know. */
#ifndef CPROF_ENGINE_SIMULATOR_H
#define CPROF_ENGINE_SIMULATOR_H

#include "cache.h"

typedef struct {
    Cache instructions;
    Cache data;
    Cache last_level;
} Simulator;

/* Counts each record's run in its Commit, and misses and guarded accesses in their Costs. */
void simulator_replay(Simulator *simulator, const uint64_t *record, const uint64_t *end);

#endif
