#include "engine/simulate/branches.h"

#include "engine/count/stack.h"
#include "engine/simulate/branch_predictor.h"

void branches_predict(Segment *segment, uint64_t outcome) {
    static BranchPredictor predictor;
    Event *branch = segment->events;
    bool missed = branch->kind == EVENT_BRANCH ? mispredicts_branch(&predictor, branch->offset, outcome)
                                               : mispredicts_target(&predictor, branch->offset, outcome);
    if (segment->function->traits & FUNCTION_IS_STUB) {
        running.stub_jumps++;
        running.stub_mispredictions += missed;
        return;
    }
    branch->misses[0] += missed;
    running.totals[branch->column]++;
    running.totals[branch->column + 1] += missed;
}
