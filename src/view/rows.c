#include "view/rows.h"

typedef struct {
    Rows *rows;
    const Profiler *profiler;
    const Query *query;
    const Aliases *aliases;
    GHashTable *searched; /* from a name to its Match, so that each name is searched once */
} Grouper;

typedef enum { SEARCHED = 1, FOCUSED = 2, IGNORED = 4 } Match;

static unsigned search_name(Grouper *grouper, const char *name) {
    unsigned found = GPOINTER_TO_UINT(g_hash_table_lookup(grouper->searched, name));
    if (!found) {
        const Query *query = grouper->query;
        found = SEARCHED | (pattern_match(query->focus, name) ? FOCUSED : 0U) |
                (pattern_match(query->ignore, name) ? IGNORED : 0U);
        g_hash_table_insert(grouper->searched, (char *)name, GUINT_TO_POINTER(found));
    }
    return found;
}

static bool keeps_function(Grouper *grouper, const Function *function) {
    if (!grouper->query->focus && !grouper->query->ignore)
        return true;
    unsigned found = search_name(grouper, function->name) | search_name(grouper, function->file) |
                     search_name(grouper, function->object);
    return (!grouper->query->focus || found & FOCUSED) && !(found & IGNORED);
}

/* A whole function is judged by the file that defines it, and other rows by the file of their code. */
static bool keeps_site(Grouper *grouper, uint32_t number) {
    if (grouper->query->opcode && !grouper->query->matching[number])
        return false;
    const Site *site = tally_key(&grouper->profiler->sites, number);
    Function function = *profiler_function(grouper->profiler, site->function);
    if (grouper->query->by != BY_FUNCTION)
        function.file = site->file;
    return keeps_function(grouper, &function);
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
        child.sides[SIDE_NOW] =
            (Figures){NULL, extras[EDGE_OUTERMOST] ? costs : NULL, extras + EDGE_CALLS, TALLY_ABSENT};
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
        if (!chosen[node] || !keeps_site(grouper, i))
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
    tally_init(&rows->lines, sizeof(NodeLine), profiler_width(grouper->profiler));
    rows->kept = g_new0(bool, graph->nodes.count);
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
                           graph_calls(graph, node), node};
        rows->kept[node] = chosen[node] && keeps_function(grouper, graph_function(graph, node));
        bool reached = (query->inclusive || query->pure_callers) && rows->kept[node] &&
                       !(counts_are_zero(figures.inclusive, graph->width) && !*figures.calls);
        nodes[node].sides[SIDE_NOW] = figures;
        if (reached || !counts_are_zero(figures.self, graph->width))
            g_array_append_val(rows->rows, nodes[node]);
    }
}

/* The `parts` of the label of a site's row. */
static Label site_label(const Grouper *grouper, const Site *site, unsigned parts) {
    const Aliases *aliases = grouper->aliases;
    const Function *function = profiler_function(grouper->profiler, site->function);
    const Task *task = profiler_task(grouper->profiler, site->task);
    Grouping by = grouper->query->by;
    /* Code with no line would otherwise all fall into one row, and so would the timed regions of a thread. */
    if ((by == BY_LINE && !site->line) || grouper->profiler->kind == PROFILER_REGIONS)
        parts |= PART_FUNCTION;
    /* A plain row shows its object only in place of a file; annotate text has no more than that. */
    if (by == BY_PLAIN && (site->file || function->file))
        parts &= ~(unsigned)PART_OBJECT;
    return (Label){
        .function = parts & PART_FUNCTION ? alias_function(aliases, function->name) : NULL,
        .file = parts & PART_FILE ? alias_path(aliases, site->file) : NULL,
        .object = parts & PART_OBJECT ? alias_path(aliases, function->object) : NULL,
        .program = parts & PART_PROCESS ? alias_path(aliases, task->program) : NULL,
        .address = parts & PART_ADDRESS ? site->address : 0,
        .line = parts & PART_LINE ? site->line : 0,
        /* Process numbers differ from run to run, so a diff matches processes by their program. */
        .process = parts & PART_PROCESS && !aliases->functions ? task->process : 0,
        .thread = parts & PART_THREAD ? task->thread : 0,
    };
}

/* Stands for a name on which a row's sites disagree, until the row is finished. */
static const char several[] = "";

static void merge_name(const char **name, const char *other) {
    if (other && *name != other)
        *name = *name ? several : other;
}

/* Rows of any kind but whole functions. Readers keep sites only as fine as the query needs, so most rows have
 * one site and borrow its costs. The others get a sum. */
static void group_sites(Grouper *grouper) {
    const Tally *sites = &grouper->profiler->sites;
    const GroupingRule *rule = &groupings[grouper->query->by];
    Tally *sums = &grouper->rows->sums;
    GArray *rows = grouper->rows->rows;
    g_auto(Tally) keys;
    tally_init(&keys, sizeof(Label), 0);
    keys.address_at = offsetof(Label, address);
    for (uint32_t i = 0; i < sites->count; i++) {
        if (!keeps_site(grouper, i))
            continue;
        Label key = site_label(grouper, tally_key(sites, i), rule->key);
        Label label = site_label(grouper, tally_key(sites, i), rule->key | rule->extras);
        uint64_t number = tally_add(&keys, &key);
        if (number == rows->len) {
            g_array_append_vals(rows,
                                &(Row){label, .sides[SIDE_NOW].self = tally_counts(sites, i), .site = i}, 1);
            continue;
        }
        Row *row = row_at(rows, number);
        int64_t *sum = tally_at(sums, &number);
        if (row->sides[SIDE_NOW].self)
            counts_add(sum, g_steal_pointer(&row->sides[SIDE_NOW].self), sums->width);
        counts_add(sum, tally_counts(sites, i), sums->width);
        merge_name(&row->label.function, label.function);
        merge_name(&row->label.object, label.object);
    }
    for (uint32_t i = 0; i < sums->count; i++) {
        Row *row = row_at(rows, *(const uint64_t *)tally_key(sums, i));
        row->sides[SIDE_NOW].self = tally_counts(sums, i);
        row->label.function = row->label.function == several ? NULL : row->label.function;
        row->label.object = row->label.object == several ? NULL : row->label.object;
    }
    for (size_t i = 0; grouper->profiler->kind == PROFILER_REGIONS && i < rows->len; i++)
        row_at(rows, i)->histogram = grouper->profiler->regions.histograms->pdata[row_at(rows, i)->site];
}

void rows_init(Rows *rows, const Profiler *profiler, const Query *query, const Aliases *aliases) {
    *rows = (Rows){.lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    rows->rows = rows_new_list(rows);
    tally_init(&rows->sums, sizeof(uint64_t), profiler_width(profiler));
    g_autoptr(GHashTable) searched = g_hash_table_new(NULL, NULL);
    Grouper grouper = {rows, profiler, query, aliases, searched};
    if (query->by == BY_FUNCTION)
        group_functions(&grouper);
    else
        group_sites(&grouper);
}

void rows_clear(Rows *rows) {
    g_clear_pointer(&rows->lists, g_ptr_array_unref);
    g_free(rows->kept);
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
