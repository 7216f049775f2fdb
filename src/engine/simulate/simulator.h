/* Replays trace records (see segment.h) through two first-level caches and a shared last level, which sees
 * their misses in program order. No library is needed, so it can run on a thread that Valgrind does not know.
 */
#ifndef CPROF_ENGINE_SIMULATE_SIMULATOR_H
#define CPROF_ENGINE_SIMULATE_SIMULATOR_H

#include "engine/simulate/branch_predictor.h"
#include "engine/simulate/compiler.h"
#include "engine/simulate/last_level.h"

typedef enum { LEVEL_I1, LEVEL_D1, LEVEL_LL, LEVEL_COUNT } Level;

typedef struct {
    FirstLevel first_levels[2]; /* by Level */
    LastLevel last_level;
    BranchPredictor predictor;
    Compiler compiler;
    bool paused; /* records then leave the caches and the predictor as they are */
    uint64_t clock;
} Simulator;

/* See compiler_init for the last two. The simulator must not move afterwards. */
void simulator_init(Simulator *simulator, const CacheGeometry geometries[LEVEL_COUNT], Tracking tracking,
                    size_t code_size, Allocator *allocate);

/* Call before the first replay, to have the accesses to each datum counted too. */
void simulator_track_data(Simulator *simulator, LineUse *line_use, Allocator *allocate);

/* The word that must follow the last record. */
uint64_t simulator_end_mark(void);

/* The first word of a record that has a function called: the others are its address and two arguments. */
uint64_t simulator_command_mark(void);
enum { COMMAND_WORDS = 4 };

/* Counts each record as a run of its segment, with its misses. Returns where the end mark was. */
const uint64_t *simulator_replay(Simulator *simulator, const uint64_t *records);

#endif
