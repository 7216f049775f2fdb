/* Whole functions, inlined code included, and the calls between them. */
#ifndef CPROF_MODEL_GRAPH_H
#define CPROF_MODEL_GRAPH_H

#include "model/profiler.h"

/* Other names for a profile's functions and paths, such as those that it shares with another build. The
 * tables are keyed by its interned names. All zeros leaves every name as it is. */
typedef struct {
    GHashTable *functions;
    GHashTable *paths;
    bool by_name; /* one side of a diff cannot tell namesakes apart, so neither does */
} Aliases;

static inline const char *alias_in(GHashTable *table, const char *name) {
    const char *alias = table ? g_hash_table_lookup(table, name) : NULL;
    return alias ? alias : name;
}

#define alias_function(aliases, name) alias_in((aliases)->functions, name)
#define alias_path(aliases, path) alias_in((aliases)->paths, path)

typedef struct {
    uint32_t caller;
    uint32_t callee;
} Edge;

/* Counts that follow an edge's costs. */
enum {
    EDGE_CALLS,
    EDGE_OUTERMOST, /* non-zero if any call on it started the callee afresh; only such calls have cost here */
    EDGE_EXTRAS,
};

typedef struct {
    size_t width;
    Tally nodes;       /* Function: its self costs, its inclusive costs, and the number of calls to it */
    Tally edges;       /* Edge: the inclusive costs of its calls, then the extras above */
    uint32_t *node_of; /* for each of the profile's functions */
    bool by_name;      /* a node is all that has one name, as inlining cannot be told from namesakes */
    bool estimated;    /* a cycle's inclusive costs are upper bounds, as the input does not mark reentries */
} Graph;

/* Without calls in the profile there are no edges, and inclusive costs are self costs. */
Graph graph_make(const Profiler *profiler, const Aliases *aliases);
void graph_clear(Graph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Graph, graph_clear)

/* For each node, a node that stands for all those in a cycle with it. The caller frees the array. */
uint32_t *graph_find_cycles(const Graph *graph);

#define SEVERAL_ORIGINS (TALLY_ABSENT - 1)

/* For each node, the one among `origins` that leads to it through one or more calls: TALLY_ABSENT if none
 * does, and SEVERAL_ORIGINS if several do. With `upward`, calls are followed from callee to caller. The
 * caller frees the array. */
uint32_t *graph_reach(const Graph *graph, const bool *origins, bool upward);

/* Whether the function looks like the user's own code: it has a source file, and is not part of the system's
 * headers or libraries, Rust's or Go's standard library, or a package that a build tool fetched. */
bool function_is_own(const Function *function);

/* The part of that which the path of an object tells. */
bool object_is_own(const char *path);

static inline const Function *graph_function(const Graph *graph, uint32_t node) {
    return tally_key(&graph->nodes, node);
}

static inline int64_t *graph_self(const Graph *graph, uint32_t node) {
    return tally_counts(&graph->nodes, node);
}

/* The cost while the function was running, counted once however it recurses. */
static inline int64_t *graph_inclusive(const Graph *graph, uint32_t node) {
    return graph_self(graph, node) + graph->width;
}

static inline int64_t *graph_calls(const Graph *graph, uint32_t node) {
    return graph_self(graph, node) + 2 * graph->width;
}

#endif
