#include "view/rows.h"

#include <string.h>

typedef struct {
    Rows *rows;
    const Profiler *profiler;
    const Query *query;
    const Aliases *aliases;
    const MovedLines *moved;
    GStringChunk *names;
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
    return (Label){.function = function->name,
                   .file = function->file,
                   .object = function->object,
                   .role = (uint8_t)role,
                   .form = (uint8_t)function->form};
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

/* Gives a line of the old side of a diff the number that it has now. */
static void follow_line(const Grouper *grouper, const char *function, Label *label) {
    uint32_t line =
        grouper->moved ? moved_lines_find(grouper->moved, function, label->file, label->line) : label->line;
    label->old_line = line != label->line && !line;
    label->line = line ? line : label->line;
}

/* A line of one function or that touches one datum, or one of the functions that the line calls or inlines.
 */
typedef struct {
    Label label;
    uint32_t node;
    uint32_t line; /* for a callee, the number of its line's key; TALLY_ABSENT for the line itself */
} LineKey;

/* A LineKey's counts are its self costs, its inclusive costs, and the extras of an edge. */
static int64_t *line_counts(const Rows *rows, uint32_t key, bool inclusive) {
    return tally_counts(&rows->lines, key) + (inclusive ? rows->graph.width : 0);
}

static uint32_t add_line(Grouper *grouper, uint32_t node, const char *file, uint32_t line) {
    LineKey key = {node_label(&grouper->rows->graph, node, ROLE_LINE), node, TALLY_ABSENT};
    key.label.file = alias_path(grouper->aliases, file);
    key.label.line = line;
    follow_line(grouper, key.label.function, &key.label);
    return tally_add(&grouper->rows->lines, &key);
}

/* `costs` is NULL for a recursive call. They count for the line too, unless it `has_them` already. */
static void add_line_call(Rows *rows, uint32_t line, Label callee, const int64_t *costs, int64_t calls,
                          bool has_them) {
    size_t width = rows->graph.width;
    uint32_t key = tally_add(&rows->lines, &(LineKey){callee, TALLY_ABSENT, line});
    int64_t *counts = line_counts(rows, key, true);
    counts_add(counts + width + EDGE_CALLS, &calls, 1);
    counts[width + EDGE_OUTERMOST] |= costs != NULL;
    if (costs)
        counts_add(counts, costs, width);
    if (costs && !has_them)
        counts_add(line_counts(rows, line, true), costs, width);
}

/* Charges a cost at `line`, inside an inlined copy, to the line where the function's own code inlines it. */
static void add_inlined_cost(Grouper *grouper, uint32_t node, uint32_t line, uint32_t inlined,
                             const int64_t *costs) {
    const Inlined *copy = profiler_inlined(grouper->profiler, inlined);
    while (copy->outer)
        copy = profiler_inlined(grouper->profiler, copy->outer);
    if (!copy->call_line || !(grouper->query->common_detail & DETAIL_INLINED))
        return;
    uint32_t call = add_line(grouper, node, copy->call_file, copy->call_line);
    Label callee = {.function = alias_function(grouper->aliases, copy->name),
                    .file = alias_path(grouper->aliases, copy->file),
                    .role = ROLE_CALLEE,
                    .form = FORM_INLINED};
    add_line_call(grouper->rows, call, callee, costs, 0, call == line);
}

static void add_line_calls(Grouper *grouper, const bool *chosen) {
    const Profiler *profiler = grouper->profiler;
    const Graph *graph = &grouper->rows->graph;
    for (uint32_t i = 0; i < profiler->calls.count; i++) {
        const Call *call = profiler_call(profiler, i);
        uint32_t caller = graph->node_of[call->caller];
        uint32_t callee = graph->node_of[call->callee];
        const int64_t *costs = tally_counts(&profiler->calls, i);
        if (!chosen[caller] || !call->file)
            continue;
        bool recursive = call->reentry || caller == callee;
        uint32_t line = add_line(grouper, caller, call->file, call->line);
        add_line_call(grouper->rows, line, node_label(graph, callee, ROLE_CALLEE), recursive ? NULL : costs,
                      costs[graph->width], false);
        if (!recursive)
            add_inlined_cost(grouper, caller, line, call->inlined, costs);
    }
}

/* Makes each line a child of its function, and each callee a child of its line. */
static void adopt_lines(Grouper *grouper, Row *nodes) {
    Rows *rows = grouper->rows;
    g_autofree Row *lines = g_new0(Row, rows->lines.count);
    for (uint32_t i = rows->lines.count; i-- > 0;) {
        const LineKey *key = tally_key(&rows->lines, i);
        const int64_t *inclusive = line_counts(rows, i, true);
        const int64_t *extras = inclusive + rows->graph.width;
        bool is_line = key->line == TALLY_ABSENT;
        lines[i].label = key->label;
        lines[i].sides[SIDE_NOW] =
            is_line ? (Figures){.self = line_counts(rows, i, false), .inclusive = inclusive}
                    : (Figures){.inclusive = extras[EDGE_OUTERMOST] ? inclusive : NULL,
                                .calls = extras + EDGE_CALLS};
        adopt(rows, is_line ? &nodes[key->node] : &lines[key->line], &lines[i]);
    }
}

typedef struct {
    const char *file;
    uint64_t node;
} NodeFile;

/* Sums the kept sites per function, counts the files of each, and gathers the lines that are asked for. */
static void sum_nodes(Grouper *grouper, Row *nodes, const bool *chosen) {
    const Profiler *profiler = grouper->profiler;
    Rows *rows = grouper->rows;
    g_auto(Tally) files;
    tally_init(&files, sizeof(NodeFile), 0);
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
        if (grouper->query->source) {
            uint32_t line = add_line(grouper, node, site->file, site->line);
            counts_add(line_counts(rows, line, false), costs, rows->sums.width);
            counts_add(line_counts(rows, line, true), costs, rows->sums.width);
            add_inlined_cost(grouper, node, line, site->inlined, costs);
        }
        uint32_t known = files.count;
        if (rows->graph.by_name && tally_add(&files, &(NodeFile){file, node}) == known)
            nodes[node].label.file = ++nodes[node].files == 1 ? file : NULL;
    }
}

static void group_functions(Grouper *grouper) {
    const Query *query = grouper->query;
    Rows *rows = grouper->rows;
    const Graph *graph = &rows->graph;
    graph_init(&rows->graph, grouper->profiler, grouper->aliases);
    tally_init(&rows->lines, sizeof(LineKey), 2 * graph->width + EDGE_EXTRAS);
    rows->entry_paths = entry_path_find(grouper->profiler, graph, query);
    rows->kept = g_new0(bool, graph->nodes.count);
    g_autofree Row *nodes = g_new0(Row, graph->nodes.count);
    g_autofree bool *chosen = g_new0(bool, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const char *name = graph_function(graph, node)->name;
        nodes[node].label = node_label(graph, node, ROLE_MAIN);
        chosen[node] = query->tree || (!query->callers && !query->callees && !query->source) ||
                       pattern_match(query->callers, name) || pattern_match(query->callees, name) ||
                       pattern_match(query->source, name);
    }
    sum_nodes(grouper, nodes, chosen);
    bool line_calls = query->source && !query->opcode && query->common_detail & DETAIL_CALLS;
    if (line_calls)
        add_line_calls(grouper, chosen);
    adopt_lines(grouper, nodes);
    if (query->callers && !query->tree)
        add_neighbours(grouper, nodes, query->callers, ROLE_CALLER);
    if (query->callees)
        add_neighbours(grouper, nodes, query->callees, ROLE_CALLEE);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        Figures figures = {tally_counts(&rows->sums, node), graph_inclusive(graph, node),
                           graph_calls(graph, node), node};
        rows->kept[node] = chosen[node] && keeps_function(grouper, graph_function(graph, node));
        bool reached = (query->inclusive || query->pure_callers || line_calls) && rows->kept[node] &&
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
    Label label = {
        .function = parts & PART_FUNCTION ? alias_function(aliases, function->name) : NULL,
        .file = parts & PART_FILE ? alias_path(aliases, site->file) : NULL,
        .object = parts & PART_OBJECT ? alias_path(aliases, function->object) : NULL,
        .program = parts & PART_PROCESS ? alias_path(aliases, task->program) : NULL,
        .address = parts & PART_ADDRESS ? site->address : 0,
        .line = parts & PART_LINE ? site->line : 0,
        /* Process numbers differ from run to run, so a diff matches processes by their program. */
        .process = parts & PART_PROCESS && !aliases->functions ? task->process : 0,
        .thread = parts & PART_THREAD ? task->thread : 0,
        .form = parts & PART_FUNCTION ? (uint8_t)function->form : FORM_REAL,
    };
    if (grouper->moved)
        follow_line(grouper, alias_function(aliases, function->name), &label);
    return label;
}

/* Stands for a name on which a row's sites disagree, until the row is finished. */
static const char several[] = "";

static void merge_name(const char **name, const char *other) {
    if (other && *name != other)
        *name = *name ? several : other;
}

/* Code without a symbol, such as the padding after a function, has no name or goes by its object's, as in
 * "[libc.so.6]". Either way it gives way to a function that it shares a row with. */
static void merge_function(const char **name, const char *other) {
    bool is_unnamed = *name && **name == '[';
    bool other_is_unnamed = other && *other == '[';
    if (is_unnamed && other && !other_is_unnamed)
        *name = other;
    else if (!*name || is_unnamed || !other_is_unnamed)
        merge_name(name, other);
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
        if (grouper->query->by == BY_LINE && *tally_counts(sites, i) > *tally_counts(sites, row->site))
            row->site = i;
        row->label.form = row->label.form == label.form ? label.form : FORM_REAL;
        merge_function(&row->label.function, label.function);
        merge_name(&row->label.object, label.object);
    }
    for (uint32_t i = 0; i < sums->count; i++) {
        Row *row = row_at(rows, *(const uint64_t *)tally_key(sums, i));
        row->sides[SIDE_NOW].self = tally_counts(sums, i);
        if (row->label.function == several && grouper->query->by == BY_LINE)
            row->text = site_label(grouper, tally_key(sites, row->site), PART_FUNCTION).function;
        row->label.function = row->label.function == several ? NULL : row->label.function;
        row->label.object = row->label.object == several ? NULL : row->label.object;
    }
    for (size_t i = 0; grouper->profiler->kind == PROFILER_REGIONS && i < rows->len; i++)
        row_at(rows, i)->histogram = grouper->profiler->regions.histograms->pdata[row_at(rows, i)->site];
}

typedef struct {
    const char *region;
    uint64_t task;
} Membership;

/* A task's region is the path of those that were open, and its cost counts once for each name on the path. */
static void group_regions(Grouper *grouper) {
    const Profiler *profiler = grouper->profiler;
    Rows *rows = grouper->rows;
    tally_init(&rows->members, sizeof(Membership), 0);
    tally_init(&rows->regions, sizeof(Membership), rows->sums.width);
    for (uint32_t task = 0; task < profiler->tasks.count; task++)
        tally_add(&rows->sums, &(uint64_t){task});
    for (uint32_t i = 0; i < profiler->sites.count; i++)
        if (keeps_site(grouper, i))
            counts_add(tally_counts(&rows->sums, profiler_site(profiler, i)->task),
                       tally_counts(&profiler->sites, i), rows->sums.width);
    for (uint32_t task = 0; task < profiler->tasks.count; task++) {
        const char *path = profiler_task(profiler, task)->region;
        g_auto(GStrv) names = g_strsplit(path ? path : "", "\x1f", -1);
        for (char **name = names; *name; name++) {
            const char *region = g_string_chunk_insert_const(grouper->names, *name);
            uint32_t known = rows->members.count;
            if (tally_add(&rows->members, &(Membership){region, task}) == known)
                counts_add(tally_at(&rows->regions, &(Membership){region, 0}),
                           tally_counts(&rows->sums, task), rows->sums.width);
        }
    }
    for (uint32_t i = 0; i < rows->regions.count; i++) {
        Row row = {.label.region = ((const Membership *)tally_key(&rows->regions, i))->region,
                   .sides[SIDE_NOW].self = tally_counts(&rows->regions, i)};
        g_array_append_val(rows->rows, row);
    }
}

static Label datum_label(const Grouper *grouper, const Datum *datum) {
    const Aliases *aliases = grouper->aliases;
    return (Label){.function = alias_function(aliases, datum->function),
                   .file = alias_path(aliases, datum->file),
                   .object = alias_path(aliases, datum->object),
                   .data = datum->function ? NULL : alias_function(aliases, datum->name),
                   .line = datum->line,
                   .kind = (uint8_t)datum->kind};
}

/* The filters choose among the code that touches a datum, and not by the code that allocated it. */
static void group_data(Grouper *grouper) {
    const Profiler *profiler = grouper->profiler;
    Tally *sums = &grouper->rows->sums;
    tally_clear(sums);
    tally_init(sums, sizeof(Label), DATA_COLUMNS + SIZE_COLUMNS);
    g_autofree uint32_t *numbers = g_new(uint32_t, profiler->data.count);
    g_autofree Row *data = g_new0(Row, profiler->data.count);
    for (uint32_t i = 0; i < profiler->data.count; i++) {
        Label label = datum_label(grouper, profiler_datum(profiler, i));
        numbers[i] = tally_add(sums, &label);
        data[numbers[i]] = (Row){label, .text = label.data ? label.data : profiler_datum(profiler, i)->name};
        counts_add(tally_counts(sums, numbers[i]) + DATA_COLUMNS, tally_counts(&profiler->data, i),
                   SIZE_COLUMNS);
    }
    Tally *lines = &grouper->rows->lines;
    tally_init(lines, sizeof(LineKey), DATA_COLUMNS);
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = profiler_site(profiler, i);
        if (!keeps_site(grouper, i))
            continue;
        counts_add(tally_counts(sums, numbers[site->datum]), tally_counts(&profiler->sites, i), DATA_COLUMNS);
        if (!grouper->query->touching_lines)
            continue;
        LineKey key = {site_label(grouper, site, PART_FUNCTION | PART_FILE | PART_OBJECT | PART_LINE),
                       numbers[site->datum], TALLY_ABSENT};
        counts_add(tally_at(lines, &key), tally_counts(&profiler->sites, i), DATA_COLUMNS);
    }
    for (uint32_t i = 0; i < lines->count; i++) {
        const LineKey *key = tally_key(lines, i);
        adopt(grouper->rows, &data[key->node],
              &(Row){key->label, .sides[SIDE_NOW].self = tally_counts(lines, i)});
    }
    for (uint32_t i = 0; i < sums->count; i++) {
        data[i].sides[SIDE_NOW].self = tally_counts(sums, i);
        if (!counts_are_zero(tally_counts(sums, i), DATA_COLUMNS))
            g_array_append_val(grouper->rows->rows, data[i]);
    }
}

void rows_subtract_regions(const Rows *rows, const GArray *shown, int64_t *costs) {
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Row, row, shown)
        g_hash_table_add(listed, (char *)row->label.region);
    uint64_t last = UINT64_MAX;
    for (uint32_t i = 0; i < rows->members.count; i++) {
        const Membership *member = tally_key(&rows->members, i);
        if (member->task == last || !g_hash_table_contains(listed, member->region))
            continue;
        last = member->task;
        for (size_t column = 0; column < rows->sums.width; column++)
            costs[column] -= tally_counts(&rows->sums, (uint32_t)last)[column];
    }
}

void rows_init(Rows *rows, const Profiler *profiler, const Query *query, const Aliases *aliases,
               const MovedLines *moved, GStringChunk *names) {
    *rows = (Rows){.lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    rows->rows = rows_new_list(rows);
    tally_init(&rows->sums, sizeof(uint64_t), profiler_width(profiler));
    g_autoptr(GHashTable) searched = g_hash_table_new(NULL, NULL);
    Grouper grouper = {rows, profiler, query, aliases, moved, names, searched};
    if (query->by == BY_FUNCTION)
        group_functions(&grouper);
    else if (query->by == BY_REGION)
        group_regions(&grouper);
    else if (query->by == BY_DATA)
        group_data(&grouper);
    else
        group_sites(&grouper);
}

void rows_clear(Rows *rows) {
    g_clear_pointer(&rows->lists, g_ptr_array_unref);
    g_free(rows->kept);
    g_free(rows->entry_paths);
    tally_clear(&rows->members);
    tally_clear(&rows->regions);
    graph_clear(&rows->graph);
    tally_clear(&rows->sums);
    tally_clear(&rows->lines);
}

GArray *rows_new_list(Rows *rows) {
    GArray *list = g_array_new(false, false, sizeof(Row));
    g_ptr_array_add(rows->lists, list);
    return list;
}

static int name_compare(const char *one, const char *other) {
    return one == other ? 0 : g_strcmp0(one, other);
}

#define NUMBER_COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

int label_compare(const Label *one, const Label *other) {
    int order = name_compare(one->function, other->function);
    order = order ? order : name_compare(one->file, other->file);
    order = order ? order : name_compare(one->object, other->object);
    order = order ? order : name_compare(one->program, other->program);
    order = order ? order : name_compare(one->region, other->region);
    order = order ? order : NUMBER_COMPARE(one->line, other->line);
    order = order ? order : NUMBER_COMPARE(one->address, other->address);
    order = order ? order : NUMBER_COMPARE(one->process, other->process);
    order = order ? order : NUMBER_COMPARE(one->thread, other->thread);
    order = order ? order : NUMBER_COMPARE(one->kind, other->kind);
    order = order ? order : NUMBER_COMPARE(one->form, other->form);
    return order ? order : NUMBER_COMPARE(one->old_line, other->old_line);
}
