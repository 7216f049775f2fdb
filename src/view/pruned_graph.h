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
} PrunedGraph;

/* Unless the view has all rows, functions and calls that are a negligible part of `weight` are left out. */
void pruned_graph_init(PrunedGraph *pruned, const View *view, const Measure *weight);
void pruned_graph_clear(PrunedGraph *pruned);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PrunedGraph, pruned_graph_clear)

#endif
