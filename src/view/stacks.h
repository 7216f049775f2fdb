/* The recorded call stacks of a view by function, as one tree. None is ever derived from the call graph. */
#ifndef CPROF_VIEW_STACKS_H
#define CPROF_VIEW_STACKS_H

#include "view/frames.h"
#include "view/view.h"

/* A function on one path from the outermost caller. It starts as a Frame does, so frames.h serves both. */
typedef struct {
    const char *name;
    uint64_t parent; /* always a lower number; NO_STACK for an outermost frame */
    uint32_t row;    /* in the view; TALLY_ABSENT if it is not listed, or cannot be told from a namesake */
    uint32_t form;   /* a FunctionForm */
} StackFrame;

typedef struct {
    const View *view;
    bool by_name; /* namesakes share their frames, and none has a row */
    Tally frames; /* StackFrame: the self costs of the stack that ends there, one side after the other */
} Stacks;

/* Holds the stacks that end in one of the view's rows; where a profile has no stacks, one frame per row. All
 * other cost goes to an outermost frame named `rest`, which is borrowed, so the tree sums to the total;
 * with NULL it is left out. */
void stacks_init(Stacks *stacks, const View *view, const char *rest, bool by_name);
void stacks_clear(Stacks *stacks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stacks, stacks_clear)

/* Keeps the `most` frames that matter most to any event. Each of them gets one child named `name`, which is
 * borrowed, with the costs of the callees that it lost. Gives the number of frames removed. */
uint32_t stacks_prune(Stacks *stacks, uint32_t most, const char *name);

static inline const StackFrame *stacks_frame(const Stacks *stacks, uint32_t frame) {
    return tally_key(&stacks->frames, frame);
}

/* The frame's self costs, for row_value. */
Row stacks_row(const Stacks *stacks, uint32_t frame);

/* The sum of the depths of all calling stacks. */
uint64_t stacks_total_depth(const Profiler *profiler);

/* A sentence if the recorder's limit on depth seems to have cut stacks short, or else NULL. */
char *stacks_warning(const Profiler *profiler);

#endif
