/* The recorded call stacks of a view by function, as one tree. None is ever derived from the call graph. */
#ifndef CPROF_VIEW_STACKS_H
#define CPROF_VIEW_STACKS_H

#include "view/view.h"

typedef struct {
    const View *view;
    Tally frames; /* Frame: the self costs of the stack that ends there, one side after the other */
} Stacks;

/* Holds the stacks that end in one of the view's rows; where a profile has no stacks, one frame per row. All
 * other cost goes to an outermost frame named `rest`, which is borrowed, so the tree sums to the total. */
void stacks_init(Stacks *stacks, const View *view, const char *rest);
void stacks_clear(Stacks *stacks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stacks, stacks_clear)

static inline const Frame *stacks_frame(const Stacks *stacks, uint32_t frame) {
    return tally_key(&stacks->frames, frame);
}

/* The frame's self costs, for row_value. */
Row stacks_row(const Stacks *stacks, uint32_t frame);

/* A sentence if the recorder's limit on depth seems to have cut stacks short, or else NULL. */
char *stacks_warning(const Profiler *profiler);

#endif
