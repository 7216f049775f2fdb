#include "model/graph.h"

#include <fnmatch.h>

/* In a recursion, each level's call includes the cost of the levels below, so sums of calls can pass 64 bits.
 */
__extension__ typedef __int128 Wide;

static int64_t narrow(Wide value, int64_t least, int64_t most) {
    return (int64_t)CLAMP(value, least, most);
}

static void add_saturating(int64_t *to, const int64_t *from, size_t width) {
    for (size_t i = 0; i < width; i++)
        to[i] = narrow((Wide)to[i] + from[i], INT64_MIN, INT64_MAX);
}

static void add_wide(Wide *to, const int64_t *from, size_t width, int sign) {
    for (size_t i = 0; i < width; i++)
        to[i] += (Wide)from[i] * sign;
}

/* Some producers name a callee without its file. A function that is only ever called therefore stands for
 * the one function of that name that has costs or calls of its own. */
static void add_nodes(Graph *graph, const Profiler *profiler, const Aliases *aliases) {
    uint32_t count = profiler->functions.count;
    g_autofree bool *defined = g_new0(bool, count);
    FOR_EACH_KEY (const Site, site, &profiler->sites)
        defined[site->function] = true;
    FOR_EACH_KEY (const Call, call, &profiler->calls)
        defined[call->caller] = true;

    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; profiler->blind_recursion && i < count; i++) {
        const Function *function = profiler_function(profiler, i);
        if (defined[i])
            g_hash_table_insert(by_name, (char *)function->name,
                                g_hash_table_contains(by_name, function->name) ? NULL : (void *)function);
    }
    for (uint32_t i = 0; i < count; i++) {
        const Function *function = profiler_function(profiler, i);
        const Function *namesake = defined[i] ? NULL : g_hash_table_lookup(by_name, function->name);
        if (namesake)
            function = namesake;
        Function key = {.name = alias_function(aliases, function->name), .form = function->form};
        if (!graph->by_name) {
            key.file = alias_path(aliases, function->file);
            key.object = alias_path(aliases, function->object);
        }
        graph->node_of[i] = tally_add(&graph->nodes, &key);
    }
}

/* A function's inclusive cost is its self cost and its calls to others, less what those calls spent back
 * inside it: that part is in its self cost and its calls already. */
static void add_edges(Graph *graph, const Profiler *profiler, Wide *inclusive) {
    const Tally *calls = &profiler->calls;
    size_t width = graph->width;
    FOR_EACH_KEY (const Call, call, calls) {
        const int64_t *costs = tally_counts_of(calls, call);
        Edge edge = {graph->node_of[call->caller], graph->node_of[call->callee]};
        /* The pieces of a function that the compiler split do not call it. */
        if (edge.caller == edge.callee && profiler_function(profiler, call->caller)->name !=
                                              profiler_function(profiler, call->callee)->name)
            continue;
        int64_t *counts = tally_at(&graph->edges, &edge);
        add_saturating(counts + width + EDGE_CALLS, costs + width, 1);
        add_saturating(graph_calls(graph, edge.callee), costs + width, 1);
        if (edge.caller == edge.callee)
            continue;
        add_wide(inclusive + edge.caller * width, costs, width, 1);
        if (call->reentry) {
            add_wide(inclusive + edge.callee * width, costs, width, -1);
        } else {
            add_saturating(counts, costs, width);
            counts[width + EDGE_OUTERMOST] = 1;
        }
    }
}

#define NONE UINT32_MAX

/* The search for cycles is Tarjan's, with explicit stacks, since call chains can be deeper than the C stack.
 */
typedef struct {
    uint32_t edge;   /* the next of its edges to follow */
    uint32_t order;  /* when it was reached, from 1 */
    uint32_t lowest; /* the earliest open node that it reaches */
    uint32_t parent;
    uint32_t below; /* on the stack of open nodes */
} Visit;

typedef struct {
    const Graph *graph;
    Visit *visits;
    uint32_t *next_edge; /* of the same caller */
    uint32_t *component;
    uint32_t open;
    uint32_t reached;
} Search;

static void enter(Search *search, uint32_t node, uint32_t parent) {
    Visit *visit = &search->visits[node];
    visit->order = visit->lowest = ++search->reached;
    visit->parent = parent;
    visit->below = search->open;
    search->open = node;
}

static void leave(Search *search, uint32_t node) {
    const Visit *visit = &search->visits[node];
    while (visit->lowest == visit->order && search->component[node] == NONE) {
        search->component[search->open] = node;
        search->open = search->visits[search->open].below;
    }
    if (visit->parent != NONE)
        search->visits[visit->parent].lowest = MIN(search->visits[visit->parent].lowest, visit->lowest);
}

static void search_from(Search *search, uint32_t node) {
    enter(search, node, NONE);
    while (node != NONE) {
        Visit *visit = &search->visits[node];
        if (visit->edge == NONE) {
            leave(search, node);
            node = visit->parent;
            continue;
        }
        uint32_t callee = ((const Edge *)tally_key(&search->graph->edges, visit->edge))->callee;
        visit->edge = search->next_edge[visit->edge];
        if (!search->visits[callee].order) {
            enter(search, callee, node);
            node = callee;
        } else if (search->component[callee] == NONE) {
            visit->lowest = MIN(visit->lowest, search->visits[callee].order);
        }
    }
}

uint32_t *graph_find_cycles(const Graph *graph) {
    uint32_t count = graph->nodes.count;
    g_autofree Visit *visits = g_new0(Visit, count);
    g_autofree uint32_t *next_edge = g_new(uint32_t, graph->edges.count);
    Search search = {graph, visits, next_edge, g_new(uint32_t, count), NONE, 0};
    for (uint32_t node = 0; node < count; node++)
        visits[node].edge = search.component[node] = NONE;
    for (uint32_t edge = 0; edge < graph->edges.count; edge++) {
        Visit *caller = &visits[((const Edge *)tally_key(&graph->edges, edge))->caller];
        next_edge[edge] = caller->edge;
        caller->edge = edge;
    }
    for (uint32_t node = 0; node < count; node++)
        if (!visits[node].order)
            search_from(&search, node);
    return search.component;
}

/* No member of a cycle costs more than the cycle as a whole, and no call more than either of its ends. */
static void bound_cycles(Graph *graph, const Profiler *profiler, const Wide *inclusive) {
    size_t width = graph->width;
    g_autofree uint32_t *component = graph_find_cycles(graph);
    g_autofree Wide *bounds = g_new0(Wide, graph->nodes.count * width);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        add_wide(bounds + component[node] * width, graph_self(graph, node), width, 1);
    const Tally *calls = &profiler->calls;
    bool marked = false;
    FOR_EACH_KEY (const Call, call, calls) {
        marked |= call->reentry;
        uint32_t from = component[graph->node_of[call->caller]];
        if (from != component[graph->node_of[call->callee]])
            add_wide(bounds + from * width, tally_counts_of(calls, call), width, 1);
    }
    /* An engine that always marks reentries has none to show if none happened. */
    const Setup *setup = &profiler->setup;
    marked |= profiler_is_sampled(profiler) ||
              (setup->values[SETTING_ENGINE] && !setup_engine_has(setup, INFERS_CALLS));
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        graph->estimated |= component[node] != node && (profiler->blind_recursion || !marked);
        for (size_t i = 0; i < width; i++) {
            Wide cost = MIN(inclusive[node * width + i], bounds[component[node] * width + i]);
            int64_t least = profiler->losses[i] ? profiler->losses[i] : graph_self(graph, node)[i];
            graph_inclusive(graph, node)[i] = narrow(cost, least, profiler->gains[i]);
        }
    }
    FOR_EACH_KEY (const Edge, edge, &graph->edges) {
        int64_t *costs = tally_counts_of(&graph->edges, edge);
        for (size_t i = 0; i < width; i++) {
            int64_t most = profiler->gains[i];
            if (component[edge->caller] == component[edge->callee])
                most = MIN(graph_inclusive(graph, edge->caller)[i], graph_inclusive(graph, edge->callee)[i]);
            costs[i] = MIN(costs[i], most);
        }
    }
}

Graph graph_make(const Profiler *profiler, const Aliases *aliases) {
    size_t width = profiler_width(profiler);
    Graph graph = {.width = width,
                   .nodes = tally_make(sizeof(Function), 2 * width + 1),
                   .edges = tally_make(sizeof(Edge), width + EDGE_EXTRAS),
                   .node_of = g_new(uint32_t, profiler->functions.count),
                   .by_name = aliases->by_name || !(profiler->detail & DETAIL_FUNCTIONS)};
    add_nodes(&graph, profiler, aliases);
    FOR_EACH_KEY (const Site, site, &profiler->sites) {
        uint32_t node = graph.node_of[site->function];
        counts_add(graph_self(&graph, node), tally_counts_of(&profiler->sites, site), width);
        counts_add(graph_inclusive(&graph, node), tally_counts_of(&profiler->sites, site), width);
    }
    if (!profiler->calls.count)
        return graph;
    g_autofree Wide *inclusive = g_new0(Wide, graph.nodes.count * width);
    for (uint32_t node = 0; node < graph.nodes.count; node++)
        add_wide(inclusive + node * width, graph_self(&graph, node), width, 1);
    add_edges(&graph, profiler, inclusive);
    bound_cycles(&graph, profiler, inclusive);
    return graph;
}

void graph_clear(Graph *graph) {
    tally_clear(&graph->nodes);
    tally_clear(&graph->edges);
    g_clear_pointer(&graph->node_of, g_free);
}

uint32_t *graph_reach(const Graph *graph, const bool *origins, bool upward) {
    uint32_t *reached = g_new(uint32_t, graph->nodes.count);
    /* The edges that leave a node form a list, from `first` through `next`. */
    g_autofree uint32_t *first = g_new(uint32_t, graph->nodes.count);
    g_autofree uint32_t *next = g_new(uint32_t, graph->edges.count);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        reached[node] = first[node] = TALLY_ABSENT;
        if (origins[node])
            g_array_append_val(queue, node);
    }
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        const Edge *edge = tally_key(&graph->edges, i);
        next[i] = first[upward ? edge->callee : edge->caller];
        first[upward ? edge->callee : edge->caller] = i;
    }
    for (unsigned at = 0; at < queue->len; at++) {
        uint32_t from = g_array_index(queue, uint32_t, at);
        uint32_t origin = origins[from] && reached[from] == TALLY_ABSENT ? from
                          : origins[from] && reached[from] != from       ? SEVERAL_ORIGINS
                                                                         : reached[from];
        for (uint32_t i = first[from]; i != TALLY_ABSENT; i = next[i]) {
            const Edge *edge = tally_key(&graph->edges, i);
            uint32_t to = upward ? edge->caller : edge->callee;
            if (reached[to] == origin || reached[to] == SEVERAL_ORIGINS)
                continue;
            reached[to] = reached[to] == TALLY_ABSENT ? origin : SEVERAL_ORIGINS;
            g_array_append_val(queue, to);
        }
    }
    return reached;
}

static bool matches_any(const char *path, const char *const *globs) {
    while (path && *globs)
        if (fnmatch(*globs++, path, 0) == 0)
            return true;
    return false;
}

bool object_is_own(const char *path) {
    static const char *const objects[] = {"/lib*/*",       "/usr/lib*/*", "*/libc.so*",
                                          "*/libc-2.*",    "*/ld-*.so*",  "*/libstdc++*",
                                          "*/vgpreload_*", "\\[*",        NULL};
    return !matches_any(path, objects);
}

bool function_is_own(const Function *function) {
    /* A profile without objects shows glibc by its sources, which Debian names as in
     * ./malloc/./malloc/malloc.c. */
    static const char *const files[] = {
        "/usr/include/*", "/usr/local/include/*", "/usr/lib*/*",     "*/include/c++/*",
        "/rustc/*",       "/rust/deps/*",         "*/rustlib/src/*", "*/rustc-[0-9]*/*",
        "*/.cargo/*",     "*/cargo/registry/*",   "library/*.rs",    "/usr/local/go/*",
        "/usr/share/go*", "*<autogenerated>",     "*/pkg/mod/*",     "*/_deps/*",
        "*/glibc-*/*",    "*/sysdeps/*",          "./*/./*/*",       NULL};
    return function->name && function->file && object_is_own(function->object) &&
           !matches_any(function->file, files);
}
