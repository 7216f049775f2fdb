#include "view/grouper.h"

static Label node_label(const Graph *graph, uint32_t node, Role role) {
    const Function *function = graph_function(graph, node);
    return (Label){
        .function = function->name, .file = function->file, .object = function->object, .role = role};
}

static void adopt(Rows *rows, Row *parent, const Row *child) {
    if (!parent->children)
        parent->children = rows_new_list(rows);
    g_array_append_vals(parent->children, child, 1);
}

static void add_neighbours(Grouper *grouper, Row *nodes, Pattern *pattern, Role role) {
    const Graph *graph = &grouper->rows->graph;
    g_autofree bool *chosen = g_new(bool, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        chosen[node] = pattern_match(pattern, graph_function(graph, node)->name);
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        const Edge *edge = tally_key(&graph->edges, i);
        const int64_t *costs = tally_counts(&graph->edges, i);
        const int64_t *extras = costs + graph->width;
        uint32_t subject = role == ROLE_CALLER ? edge->callee : edge->caller;
        Row child = {.label = node_label(graph, role == ROLE_CALLER ? edge->caller : edge->callee, role)};
        child.sides[SIDE_NOW] = (Figures){NULL, extras[EDGE_OUTERMOST] ? costs : NULL, extras + EDGE_CALLS};
        if (chosen[subject])
            adopt(grouper->rows, &nodes[subject], &child);
    }
}

typedef struct {
    const char *file;
    uint32_t node;
    uint32_t line;
} NodeLine;

/* Sums the kept sites per function, counts the files of each, and gathers the lines that are asked for. */
static void sum_nodes(Grouper *grouper, Row *nodes, const bool *chosen) {
    const Profiler *profiler = grouper->profiler;
    Rows *rows = grouper->rows;
    g_auto(Tally) files;
    tally_init(&files, sizeof(NodeLine), 0);
    for (uint32_t node = 0; node < rows->graph.nodes.count; node++)
        tally_add(&rows->sums, &(uint64_t){node});
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = tally_key(&profiler->sites, i);
        uint32_t node = rows->graph.node_of[site->function];
        if (!chosen[node] || !grouper_keeps_site(grouper, i))
            continue;
        const int64_t *costs = tally_counts(&profiler->sites, i);
        const char *file = alias_path(grouper->aliases, site->file);
        counts_add(tally_counts(&rows->sums, node), costs, rows->sums.width);
        if (grouper->query->source)
            counts_add(tally_at(&rows->lines, &(NodeLine){file, node, site->line}), costs, rows->lines.width);
        uint32_t known = files.count;
        if (rows->graph.by_name && tally_add(&files, &(NodeLine){file, node, 0}) == known)
            nodes[node].label.file = ++nodes[node].files == 1 ? file : NULL;
    }
    for (uint32_t i = 0; i < rows->lines.count; i++) {
        const NodeLine *line = tally_key(&rows->lines, i);
        Row child = {.label = nodes[line->node].label, .sides[SIDE_NOW].self = tally_counts(&rows->lines, i)};
        child.label.file = line->file;
        child.label.line = line->line;
        child.label.role = ROLE_LINE;
        adopt(rows, &nodes[line->node], &child);
    }
}

void group_functions(Grouper *grouper) {
    const Query *query = grouper->query;
    Rows *rows = grouper->rows;
    const Graph *graph = &rows->graph;
    graph_init(&rows->graph, grouper->profiler, grouper->aliases);
    tally_init(&rows->lines, sizeof(NodeLine), profiler_width(grouper->profiler));
    g_autofree Row *nodes = g_new0(Row, graph->nodes.count);
    g_autofree bool *chosen = g_new0(bool, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const char *name = graph_function(graph, node)->name;
        nodes[node].label = node_label(graph, node, ROLE_MAIN);
        chosen[node] = (!query->callers && !query->callees && !query->source) ||
                       pattern_match(query->callers, name) || pattern_match(query->callees, name) ||
                       pattern_match(query->source, name);
    }
    sum_nodes(grouper, nodes, chosen);
    if (query->callers)
        add_neighbours(grouper, nodes, query->callers, ROLE_CALLER);
    if (query->callees)
        add_neighbours(grouper, nodes, query->callees, ROLE_CALLEE);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        Figures figures = {tally_counts(&rows->sums, node), graph_inclusive(graph, node),
                           graph_calls(graph, node)};
        bool reached = query->inclusive && chosen[node] &&
                       grouper_keeps_function(grouper, graph_function(graph, node)) &&
                       !(counts_are_zero(figures.inclusive, graph->width) && !*figures.calls);
        nodes[node].sides[SIDE_NOW] = figures;
        if (reached || !counts_are_zero(figures.self, graph->width))
            g_array_append_val(rows->rows, nodes[node]);
    }
}
