/* Facts about a profile's tree of call stacks. Stacks can be very deep, so nothing here recurses. */
#ifndef CPROF_VIEW_FRAMES_H
#define CPROF_VIEW_FRAMES_H

#include "model/graph.h"

/* If the recorder's limit on depth seems to have cut stacks short, that limit; otherwise 0. */
unsigned frames_cut_at(const Profiler *profiler);

static inline bool frames_are_whole(const Profiler *profiler) {
    return profiler->detail & DETAIL_STACKS && !frames_cut_at(profiler);
}

/* This and the next two also take other keys that start with a Frame's name and parent. */
static inline uint32_t frames_parent(const Tally *frames, uint32_t frame) {
    return (uint32_t)G_STRUCT_MEMBER(uint64_t, tally_key(frames, frame), offsetof(Frame, parent));
}

/* These give new arrays with an item for each Frame. */

/* An outermost frame has depth 1. */
uint32_t *frames_depths(const Tally *frames);

/* The outermost frame on its stack that has the same number in `kinds`: itself, unless it recurses. The
 * numbers are below `kind_count`. */
uint32_t *frames_outermost(const Tally *frames, const uint32_t *kinds, size_t kind_count);

/* A new tree of the profile's stacks, innermost functions included. Each Frame has the self costs
 * of the stack that ends there. Its `function` is a node of the graph, or NO_FUNCTION where the profile has
 * only a name that several functions could have. */
Tally frames_resolve(const Profiler *profiler, const Graph *graph, const Aliases *aliases);

/* A new tally of the cost of each Call that the stacks show. The calls have no line, and a number
 * of 0. */
Tally frames_sum_calls(const Profiler *profiler);

#endif
