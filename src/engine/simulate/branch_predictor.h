/* The branch predictors that Cachegrind's manual describes. No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_BRANCH_PREDICTOR_H
#define CPROF_ENGINE_SIMULATE_BRANCH_PREDICTOR_H

#include <stdbool.h>
#include <stdint.h>

enum { HISTORIES = 128, BRANCH_SLOTS = 128, TARGET_SLOTS = 512 };

/* It starts as all zeros. */
typedef struct {
    uint8_t history;                             /* the outcomes of the last branches, the latest lowest */
    uint8_t tendencies[HISTORIES][BRANCH_SLOTS]; /* from 0, surely not taken, to 3 */
    uint64_t targets[TARGET_SLOTS];
} BranchPredictor;

static inline bool mispredicts_branch(BranchPredictor *predictor, uint64_t address, bool taken) {
    static const uint8_t after[2][4] = {{0, 0, 1, 2}, {1, 2, 3, 3}};
    uint8_t *tendency = &predictor->tendencies[predictor->history % HISTORIES][address % BRANCH_SLOTS];
    bool expected = *tendency >= 2;
    *tendency = after[taken][*tendency];
    predictor->history = (uint8_t)(predictor->history << 1 | taken);
    return expected != taken;
}

/* An indirect branch is expected to go where it went last. */
static inline bool mispredicts_target(BranchPredictor *predictor, uint64_t address, uint64_t target) {
    uint64_t expected = predictor->targets[address % TARGET_SLOTS];
    predictor->targets[address % TARGET_SLOTS] = target;
    return expected != target;
}

#endif
