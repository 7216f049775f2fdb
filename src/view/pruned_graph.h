/* Cuts a call graph down to what matters: a view's rows, and the costliest chain of callers of each. */
#ifndef CPROF_VIEW_PRUNED_GRAPH_H
#define CPROF_VIEW_PRUNED_GRAPH_H

#include "view/view.h"

typedef struct {
    Edge ends;
    uint32_t
        edge; /* in the graph; TALLY_ABSENT where the calls pass through functions that are filtered out */
} Link;

typedef struct {
    GArray *nodes; /* of uint32_t, in the graph of SIDE_NOW */
    GArray *links; /* of Link, between those nodes */
} Skeleton;

/* Unless the view has all rows, functions and calls that are a negligible part of `weight` are left out. */
void skeleton_init(Skeleton *skeleton, const View *view, const Measure *weight);
void skeleton_clear(Skeleton *skeleton);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Skeleton, skeleton_clear)

#endif
