#include "view/pruned_graph.h"

#include "view/view.h"

#include <math.h>

/* Parts of the cost of the rows together. */
static const double least_function = 0.005;
static const double least_call = 0.001;

typedef struct {
    const Graph *graph;
    const Metric *metric;
    uint32_t *entries; /* for each node, the edge from its main caller, or TALLY_ABSENT */
    bool *drawn;
} Pruning;

static double size_of(const Pruning *pruning, const int64_t *costs) {
    return fabs(value_as_real(metric_value(pruning->metric, costs)));
}

static double edge_size(const Pruning *pruning, uint32_t edge) {
    return size_of(pruning, tally_counts(&pruning->graph->edges, edge));
}

static const Edge *edge_at(const Pruning *pruning, uint32_t edge) {
    return tally_key(&pruning->graph->edges, edge);
}

static int costliest_first(const void *a, const void *b, void *pruning) {
    double one = edge_size(pruning, *(const uint32_t *)a);
    double other = edge_size(pruning, *(const uint32_t *)b);
    return COMPARE(other, one);
}

/* A node's main caller is its costliest one that closes no loop, so every chain of them ends. */
static void choose_entries(Pruning *pruning) {
    const Graph *graph = pruning->graph;
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < graph->edges.count; i++)
        g_array_append_val(order, i);
    g_array_sort_with_data(order, costliest_first, pruning);
    g_autofree uint32_t *above = g_new0(uint32_t, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        above[node] = node;
        pruning->entries[node] = TALLY_ABSENT;
    }
    for (unsigned i = 0; i < order->len; i++) {
        const Edge *edge = edge_at(pruning, g_array_index(order, uint32_t, i));
        uint32_t top = edge->caller;
        while (above[top] != top)
            top = above[top] = above[above[top]];
        if (pruning->entries[edge->callee] == TALLY_ABSENT && top != edge->callee) {
            pruning->entries[edge->callee] = g_array_index(order, uint32_t, i);
            above[edge->callee] = top;
        }
    }
}

static uint32_t main_caller(const Pruning *pruning, uint32_t node) {
    return pruning->entries[node] == TALLY_ABSENT ? TALLY_ABSENT
                                                  : edge_at(pruning, pruning->entries[node])->caller;
}

/* Draws the node and its chain of main callers, as far as the first that is drawn already. */
static void add_chain(PrunedGraph *pruned, Pruning *pruning, uint32_t node, const bool *allowed) {
    while (node != TALLY_ABSENT && !pruning->drawn[node]) {
        pruning->drawn[node] = true;
        g_array_append_val(pruned->nodes, node);
        uint32_t caller = main_caller(pruning, node);
        while (caller != TALLY_ABSENT && !allowed[caller])
            caller = main_caller(pruning, caller);
        if (caller != TALLY_ABSENT && caller != main_caller(pruning, node) &&
            tally_find(&pruning->graph->edges, &(Edge){caller, node}) == TALLY_ABSENT)
            g_array_append_vals(pruned->links, &(Link){{caller, node}, TALLY_ABSENT}, 1);
        node = caller;
    }
}

void pruned_graph_init(PrunedGraph *pruned, const View *view, const Measure *weight) {
    *pruned =
        (PrunedGraph){g_array_new(false, false, sizeof(uint32_t)), g_array_new(false, false, sizeof(Link))};
    const Graph *graph = &view->grouped[SIDE_NOW].graph;
    g_autofree uint32_t *entries = g_new0(uint32_t, graph->nodes.count);
    g_autofree bool *drawn = g_new0(bool, graph->nodes.count);
    Pruning pruning = {graph, weight->sides[SIDE_NOW], entries, drawn};
    choose_entries(&pruning);

    const bool *allowed = view->grouped[SIDE_NOW].kept;
    g_autofree uint32_t *rows = view_rows_by_node(view, SIDE_NOW);
    double whole = 0;
    for (size_t i = 0; view->query->rows && i < view->rows->len; i++)
        whole += size_of(&pruning, row_at(view->rows, i)->sides[SIDE_NOW].self);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        if (rows[node] != TALLY_ABSENT &&
            size_of(&pruning, graph_inclusive(graph, node)) >= whole * least_function)
            add_chain(pruned, &pruning, node, allowed);

    for (uint32_t i = 0; i < graph->edges.count; i++) {
        const Edge *edge = edge_at(&pruning, i);
        bool recursive = !tally_counts(&graph->edges, i)[graph->width + EDGE_OUTERMOST];
        if (drawn[edge->caller] && drawn[edge->callee] &&
            (recursive || entries[edge->callee] == i || edge_size(&pruning, i) >= whole * least_call))
            g_array_append_vals(pruned->links, &(Link){*edge, i}, 1);
    }
}

void pruned_graph_clear(PrunedGraph *pruned) {
    g_array_unref(pruned->nodes);
    g_array_unref(pruned->links);
}
