#include "model/rows.h"

#include <string.h>

typedef struct {
    Rows *rows;
    const Profiler *profiler;
    const Query *query;
    const Aliases *aliases;
    GHashTable *searched; /* name to Match: a name is searched once, however many sites have it */
} Grouper;

typedef enum { SEARCHED = 1, FOCUSED = 2, IGNORED = 4 } Match;

static bool matches(Pattern *pattern, const char *name) {
    return pattern && pattern_match(pattern, name);
}

static unsigned search_name(Grouper *grouper, const char *name) {
    unsigned found = GPOINTER_TO_UINT(g_hash_table_lookup(grouper->searched, name));
    if (!found) {
        const Query *query = grouper->query;
        found = SEARCHED | (matches(query->focus, name) ? FOCUSED : 0U) |
                (matches(query->ignore, name) ? IGNORED : 0U);
        g_hash_table_insert(grouper->searched, (char *)name, GUINT_TO_POINTER(found));
    }
    return found;
}

static bool passes_filters(Grouper *grouper, const Function *function) {
    if (!grouper->query->focus && !grouper->query->ignore)
        return true;
    unsigned found = search_name(grouper, function->name) | search_name(grouper, function->file) |
                     search_name(grouper, function->object);
    return (!grouper->query->focus || found & FOCUSED) && !(found & IGNORED);
}

/* A whole function is judged by the file that defines it, and other rows by the file of their code. */
static bool site_is_kept(Grouper *grouper, uint32_t number) {
    if (grouper->query->opcode && !grouper->profiler->selected[number])
        return false;
    const Site *site = tally_key(&grouper->profiler->sites, number);
    Function function = *profiler_function(grouper->profiler, site->function);
    if (grouper->query->by != BY_FUNCTION)
        function.file = site->file;
    return passes_filters(grouper, &function);
}

static Label site_label(const Grouper *grouper, const Site *site, unsigned parts) {
    const Function *function = profiler_function(grouper->profiler, site->function);
    const Task *task = tally_key(&grouper->profiler->tasks, site->task);
    /* Process numbers differ from run to run, so a diff matches processes by their program. */
    bool comparing = grouper->aliases->functions != NULL;
    return (Label){
        .function = parts & PART_FUNCTION ? alias_function(grouper->aliases, function->name) : NULL,
        .file = parts & PART_FILE ? alias_path(grouper->aliases, site->file) : NULL,
        .object = parts & PART_OBJECT ? alias_path(grouper->aliases, function->object) : NULL,
        .program = parts & PART_PROCESS ? alias_path(grouper->aliases, task->program) : NULL,
        .address = parts & PART_ADDRESS ? site->address : 0,
        .line = parts & PART_LINE ? site->line : 0,
        .process = parts & PART_PROCESS && !comparing ? task->process : 0,
        .thread = parts & PART_THREAD ? task->thread : 0,
    };
}

/* Stands for a name on which a row's costs disagree, until the row is finished. */
static const char several[] = "";

static void agree(const char **name, const char *other) {
    if (other && *name != other)
        *name = *name ? several : other;
}

static const char *agreed(const char *name) {
    return name == several ? NULL : name;
}

static void group_sites(Grouper *grouper) {
    const Profiler *profiler = grouper->profiler;
    Grouping by = grouper->query->by;
    const GroupingRule *rule = &groupings[by];
    Rows *rows = grouper->rows;
    /* Sites are only as fine as the query, so most rows have just one, and borrow its costs. */
    g_auto(Tally) keys;
    tally_init(&keys, sizeof(Label), 0);
    keys.address_at = offsetof(Label, address);
    tally_reserve(&keys, profiler->sites.count);

    g_array_set_size(g_array_set_size(rows->rows, profiler->sites.count), 0);
    prefer_large_pages(rows->rows->data, profiler->sites.count * sizeof(Row));
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = tally_key(&profiler->sites, i);
        if (!site_is_kept(grouper, i))
            continue;
        /* Code with no line would otherwise all fall into one row; and regions are never merged. */
        bool per_function = (by == BY_LINE && !site->line) || profiler->kind == PROFILER_REGIONS;
        Label key = site_label(grouper, site, rule->key | (per_function ? PART_FUNCTION : 0U));
        Label full =
            site_label(grouper, site, rule->key | rule->extras | (per_function ? PART_FUNCTION : 0U));
        /* A plain row shows its object only in place of a file; annotate text has no more than that. */
        if (by == BY_PLAIN && (site->file || profiler_function(profiler, site->function)->file))
            full.object = NULL;
        uint32_t group = tally_add(&keys, &key);
        if (group == rows->rows->len) {
            Row row = {.label = full, .sides[SIDE_NOW].self = tally_counts(&profiler->sites, i)};
            if (profiler->kind == PROFILER_REGIONS)
                row.histogram = g_ptr_array_index(profiler->regions.histograms, i);
            g_array_append_val(rows->rows, row);
            continue;
        }
        counts_add(tally_at(&rows->sums, &(uint64_t){group}), tally_counts(&profiler->sites, i),
                   rows->sums.width);
        Label *label = &row_at(rows->rows, group)->label;
        agree(&label->function, full.function);
        agree(&label->object, full.object);
    }
    for (uint32_t sum = 0; sum < rows->sums.count; sum++) {
        Row *row = row_at(rows->rows, *(const uint64_t *)tally_key(&rows->sums, sum));
        counts_add(tally_counts(&rows->sums, sum), row->sides[SIDE_NOW].self, rows->sums.width);
        row->label.function = agreed(row->label.function);
        row->label.object = agreed(row->label.object);
        row->sides[SIDE_NOW].self = tally_counts(&rows->sums, sum);
    }
}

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
        if (!chosen[node] || !site_is_kept(grouper, i))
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

static void group_functions(Grouper *grouper) {
    const Query *query = grouper->query;
    Rows *rows = grouper->rows;
    const Graph *graph = &rows->graph;
    graph_init(&rows->graph, grouper->profiler, grouper->aliases);
    g_autofree Row *nodes = g_new0(Row, graph->nodes.count);
    g_autofree bool *chosen = g_new0(bool, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const char *name = graph_function(graph, node)->name;
        nodes[node].label = node_label(graph, node, ROLE_MAIN);
        chosen[node] = (!query->callers && !query->callees && !query->source) ||
                       matches(query->callers, name) || matches(query->callees, name) ||
                       matches(query->source, name);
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
                       passes_filters(grouper, graph_function(graph, node)) &&
                       !(counts_are_zero(figures.inclusive, graph->width) && !*figures.calls);
        nodes[node].sides[SIDE_NOW] = figures;
        if (reached || !counts_are_zero(figures.self, graph->width))
            g_array_append_val(rows->rows, nodes[node]);
    }
}

void rows_init(Rows *rows, const Profiler *profiler, const Query *query, const Aliases *aliases) {
    *rows = (Rows){.lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    rows->rows = rows_new_list(rows);
    tally_init(&rows->sums, sizeof(uint64_t), profiler_width(profiler));
    tally_init(&rows->lines, sizeof(NodeLine), profiler_width(profiler));
    g_autoptr(GHashTable) searched = g_hash_table_new(NULL, NULL);
    Grouper grouper = {rows, profiler, query, aliases, searched};
    if (query->by == BY_FUNCTION)
        group_functions(&grouper);
    else
        group_sites(&grouper);
}

void rows_clear(Rows *rows) {
    g_clear_pointer(&rows->lists, g_ptr_array_unref);
    graph_clear(&rows->graph);
    tally_clear(&rows->sums);
    tally_clear(&rows->lines);
}

GArray *rows_new_list(Rows *rows) {
    GArray *list = g_array_new(false, false, sizeof(Row));
    g_ptr_array_add(rows->lists, list);
    return list;
}

int label_compare(const Label *one, const Label *other) {
    const char *const names[][2] = {{one->function, other->function},
                                    {one->file, other->file},
                                    {one->object, other->object},
                                    {one->program, other->program}};
    const uint64_t numbers[][2] = {{one->line, other->line},
                                   {one->address, other->address},
                                   {one->process, other->process},
                                   {one->thread, other->thread}};
    int order = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !order; i++)
        order = names[i][0] == names[i][1] ? 0 : g_strcmp0(names[i][0], names[i][1]);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers) && !order; i++)
        order = (numbers[i][0] > numbers[i][1]) - (numbers[i][0] < numbers[i][1]);
    return order;
}
