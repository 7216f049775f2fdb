/* The functions that only lead to what a user asks about: to main, to a thread's function, or into the scope
 * of --only or --region. They would fill the top of an inclusive table or a tree, so those leave them out. */
#ifndef CPROF_VIEW_ENTRY_PATH_H
#define CPROF_VIEW_ENTRY_PATH_H

#include "model/graph.h"
#include "view/query.h"

typedef enum {
    ENTRY_NEVER,
    ENTRY_SOMETIMES, /* it is also called further in, so only a stack tells which call is which */
    ENTRY_ALWAYS,
} EntryPath;

/* One for each node of the profile's graph. The caller frees the array. */
EntryPath *entry_path_find(const Profiler *profiler, const Graph *graph, const Query *query);

/* For each frame of a tree from frames_resolve, whether its whole stack only leads in. The caller frees the
 * array. */
bool *entry_path_of_frames(const Tally *tree, const EntryPath *paths, const Profiler *profiler,
                           const Query *query);

#endif
