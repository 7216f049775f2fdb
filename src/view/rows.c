#include "view/rows.h"

#include <string.h>

static int largest_first(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

bool cutoff_admits(Cutoff *cutoff, uint64_t size) {
    if (cutoff->most && size > cutoff->least &&
        g_array_append_val(cutoff->sizes, size)->len == 2 * cutoff->most) {
        g_array_sort(cutoff->sizes, largest_first);
        cutoff->least = g_array_index(cutoff->sizes, uint64_t, cutoff->most - 1);
        g_array_set_size(cutoff->sizes, (unsigned)cutoff->most);
    }
    return size >= cutoff->least;
}

typedef enum { SEARCHED = 1, FOCUSED = 2, IGNORED = 4 } Match;

static unsigned search_name(Rows *rows, const char *name) {
    unsigned found = GPOINTER_TO_UINT(g_hash_table_lookup(rows->searched, name));
    if (!found) {
        const Query *query = rows->query;
        found = SEARCHED | (pattern_match(query->focus, name) ? FOCUSED : 0U) |
                (pattern_match(query->ignore, name) ? IGNORED : 0U);
        g_hash_table_insert(rows->searched, (char *)name, GUINT_TO_POINTER(found));
    }
    return found;
}

static bool keeps_function(Rows *rows, const Function *function) {
    if (!rows->query->focus && !rows->query->ignore)
        return true;
    unsigned found = search_name(rows, function->name) | search_name(rows, function->file) |
                     search_name(rows, function->object);
    return (!rows->query->focus || found & FOCUSED) && !(found & IGNORED);
}

/* A whole function is judged by the file that defines it, and other rows by the file of their code. */
static bool keeps_site(Rows *rows, uint32_t number) {
    if (rows->query->opcode && !rows->matching[number])
        return false;
    const Site *site = tally_key(&rows->profiler->sites, number);
    Function function = *profiler_function(rows->profiler, site->function);
    if (rows->query->by != BY_FUNCTION)
        function.file = site->file;
    return keeps_function(rows, &function);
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

static void add_neighbours(Rows *rows, Row *nodes, Pattern *pattern, Role role) {
    const Graph *graph = &rows->graph;
    g_autofree bool *chosen = g_new(bool, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        chosen[node] = pattern_match(pattern, graph_function(graph, node)->name);
    FOR_EACH_KEY (const Edge, edge, &graph->edges) {
        const int64_t *costs = tally_counts_of(&graph->edges, edge);
        const int64_t *extras = costs + graph->width;
        uint32_t subject = role == ROLE_CALLER ? edge->callee : edge->caller;
        Row child = {.label = node_label(graph, role == ROLE_CALLER ? edge->caller : edge->callee, role)};
        child.sides[SIDE_NOW] =
            (Figures){NULL, extras[EDGE_OUTERMOST] ? costs : NULL, extras + EDGE_CALLS, TALLY_ABSENT};
        if (chosen[subject])
            adopt(rows, &nodes[subject], &child);
    }
}

/* Gives a line of the old side of a diff the number that it has now. */
static void follow_line(const Rows *rows, const char *function, Label *label) {
    uint32_t line =
        rows->moved ? moved_lines_find(rows->moved, function, label->file, label->line) : label->line;
    label->old_line = line != label->line && !line;
    label->line = line ? line : label->line;
}

/* A LineKey's counts are its self costs, its inclusive costs, and the extras of an edge. */
static int64_t *line_counts(const Rows *rows, uint32_t key, bool inclusive) {
    return tally_counts(&rows->lines, key) + (inclusive ? rows->graph.width : 0);
}

static uint32_t add_line(Rows *rows, uint32_t node, const char *file, uint32_t line) {
    LineKey key = {node_label(&rows->graph, node, ROLE_LINE), node, TALLY_ABSENT};
    key.label.file = alias_path(rows->aliases, file);
    key.label.line = line;
    follow_line(rows, key.label.function, &key.label);
    return tally_add(&rows->lines, &key);
}

/* `costs` is NULL for a recursive call. They count for the line too, unless it `has_them` already. */
static void add_line_call(Rows *rows, LineKey callee, const int64_t *costs, int64_t calls, bool has_them) {
    size_t width = rows->graph.width;
    uint32_t key = tally_add(&rows->lines, &callee);
    int64_t *counts = line_counts(rows, key, true);
    counts_add(counts + width + EDGE_CALLS, &calls, 1);
    counts[width + EDGE_OUTERMOST] |= costs != NULL;
    if (costs)
        counts_add(counts, costs, width);
    if (costs && !has_them)
        counts_add(line_counts(rows, callee.line, true), costs, width);
}

/* Charges a cost at `line`, inside an inlined copy, to the line where the function's own code inlines it. */
static void add_inlined_cost(Rows *rows, uint32_t node, uint32_t line, uint32_t inlined,
                             const int64_t *costs) {
    const Inlined *copy = profiler_inlined(rows->profiler, inlined);
    while (copy->outer)
        copy = profiler_inlined(rows->profiler, copy->outer);
    if (!copy->call_line || !(rows->detail & DETAIL_INLINED))
        return;
    uint32_t call = add_line(rows, node, copy->call_file, copy->call_line);
    Label callee = {.function = alias_function(rows->aliases, copy->name),
                    .file = alias_path(rows->aliases, copy->file),
                    .role = ROLE_CALLEE,
                    .form = FORM_INLINED};
    add_line_call(rows, (LineKey){callee, TALLY_ABSENT, call}, costs, 0, call == line);
}

static void add_line_calls(Rows *rows, const bool *chosen) {
    const Profiler *profiler = rows->profiler;
    const Graph *graph = &rows->graph;
    /* Where recursion is not marked, any call within a cycle may be one. --source has a note on that. */
    g_autofree uint32_t *cycles = graph->estimated && !rows->query->source ? graph_find_cycles(graph) : NULL;
    FOR_EACH_KEY (const Call, call, &profiler->calls) {
        uint32_t caller = graph->node_of[call->caller];
        uint32_t callee = graph->node_of[call->callee];
        const int64_t *costs = tally_counts_of(&profiler->calls, call);
        if (!chosen[caller] || !call->file)
            continue;
        bool recursive = call->reentry || caller == callee || (cycles && cycles[caller] == cycles[callee]);
        uint32_t line = add_line(rows, caller, call->file, call->line);
        add_line_call(rows, (LineKey){node_label(graph, callee, ROLE_CALLEE), callee, line},
                      recursive ? NULL : costs, costs[graph->width], false);
        if (!recursive)
            add_inlined_cost(rows, caller, line, call->inlined, costs);
    }
}

Row rows_line(const Rows *rows, uint32_t number) {
    const LineKey *key = tally_key(&rows->lines, number);
    const int64_t *inclusive = line_counts(rows, number, true);
    const int64_t *extras = inclusive + rows->graph.width;
    if (key->line == TALLY_ABSENT)
        return (Row){key->label,
                     .sides[SIDE_NOW] = {.self = line_counts(rows, number, false), .inclusive = inclusive}};
    return (Row){key->label, .sides[SIDE_NOW] = {.inclusive = extras[EDGE_OUTERMOST] ? inclusive : NULL,
                                                 .calls = extras + EDGE_CALLS}};
}

/* Makes each line a child of its function, and each callee a child of its line. */
static void adopt_lines(Rows *rows, Row *nodes) {
    g_autofree Row *lines = g_new0(Row, rows->lines.count);
    for (uint32_t i = rows->lines.count; i-- > 0;) {
        const LineKey *key = tally_key(&rows->lines, i);
        Row row = rows_line(rows, i);
        row.children = lines[i].children;
        adopt(rows, key->line == TALLY_ABSENT ? &nodes[key->node] : &lines[key->line], &row);
    }
}

typedef struct {
    const char *file;
    uint64_t node;
} NodeFile;

/* Sums the kept sites per function, counts the files of each, and gathers the lines that are asked for. */
static void sum_nodes(Rows *rows, Row *nodes, const bool *chosen) {
    const Profiler *profiler = rows->profiler;
    g_auto(Tally) files = tally_make(sizeof(NodeFile), 0);
    for (uint32_t node = 0; node < rows->graph.nodes.count; node++)
        tally_add(&rows->sums, &(uint64_t){node});
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = tally_key(&profiler->sites, i);
        uint32_t node = rows->graph.node_of[site->function];
        if (!chosen[node] || !keeps_site(rows, i))
            continue;
        const int64_t *costs = tally_counts(&profiler->sites, i);
        const char *file = alias_path(rows->aliases, site->file);
        counts_add(tally_counts(&rows->sums, node), costs, rows->sums.width);
        if (rows->query->source || rows->with_lines) {
            uint32_t line = add_line(rows, node, site->file, site->line);
            counts_add(line_counts(rows, line, false), costs, rows->sums.width);
            counts_add(line_counts(rows, line, true), costs, rows->sums.width);
            add_inlined_cost(rows, node, line, site->inlined, costs);
        }
        uint32_t known = files.count;
        if (rows->graph.by_name && tally_add(&files, &(NodeFile){file, node}) == known)
            nodes[node].label.file = ++nodes[node].files == 1 ? file : NULL;
    }
}

static void group_functions(Rows *rows) {
    const Query *query = rows->query;
    const Graph *graph = &rows->graph;
    rows->graph = graph_make(rows->profiler, rows->aliases);
    rows->lines = tally_make(sizeof(LineKey), 2 * graph->width + EDGE_EXTRAS);
    rows->entry_paths = entry_path_find(rows->profiler, graph, query);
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
    sum_nodes(rows, nodes, chosen);
    bool line_calls = query->source && !query->opcode && rows->detail & DETAIL_CALLS;
    if (line_calls || rows->with_lines)
        add_line_calls(rows, chosen);
    if (query->source)
        adopt_lines(rows, nodes);
    if (query->callers && !query->tree)
        add_neighbours(rows, nodes, query->callers, ROLE_CALLER);
    if (query->callees)
        add_neighbours(rows, nodes, query->callees, ROLE_CALLEE);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        Figures figures = {tally_counts(&rows->sums, node), graph_inclusive(graph, node),
                           graph_calls(graph, node), node};
        rows->kept[node] = chosen[node] && keeps_function(rows, graph_function(graph, node));
        bool reached = (query->inclusive || query->pure_callers || line_calls) && rows->kept[node] &&
                       !(counts_are_zero(figures.inclusive, graph->width) && !*figures.calls);
        nodes[node].sides[SIDE_NOW] = figures;
        if (reached || !counts_are_zero(figures.self, graph->width))
            g_array_append_val(rows->rows, nodes[node]);
    }
}

/* Cachegrind knows no objects, and so no names such as "[libz.so.1]". A view that it can give has the same
 * rows from a profile that does know them. */
static bool has_cachegrinds_rows(const Rows *rows) {
    const Query *query = rows->query;
    return rows->profiler->kind == PROFILER_CACHEGRIND && (query->by == BY_PLAIN || query->by == BY_LINE) &&
           !query->focus && !query->ignore && !query->of_data;
}

/* The `parts` of the label of a site's row. */
static Label site_label(const Rows *rows, const Site *site, unsigned parts) {
    const Aliases *aliases = rows->aliases;
    const Function *function = profiler_function(rows->profiler, site->function);
    const Task *task = profiler_task(rows->profiler, site->task);
    Grouping by = rows->query->by;
    /* Code with no line would otherwise all fall into one row, and so would the timed regions of a thread. */
    if ((by == BY_LINE && !site->line) || rows->profiler->kind == PROFILER_REGIONS)
        parts |= PART_FUNCTION;
    /* A plain row shows its object only in place of a file; annotate text has no more than that. */
    if (by == BY_PLAIN && (site->file || function->file))
        parts &= ~(unsigned)PART_OBJECT;
    if (has_cachegrinds_rows(rows))
        parts &= ~(unsigned)(PART_OBJECT | (function->name && *function->name == '[' ? PART_FUNCTION : 0));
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
    if (rows->moved)
        follow_line(rows, alias_function(aliases, function->name), &label);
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

/* What tells rows apart, in half the bytes of a Label: no grouping has more than one path and one position.
 */
typedef struct {
    const char *function;
    const char *path;
    uint64_t position;
    uint32_t process;
    uint16_t form, old_line;
} RowKey;

static RowKey row_key(const Rows *rows, uint32_t site) {
    Label key = site_label(rows, profiler_site(rows->profiler, site), groupings[rows->query->by].key);
    return (RowKey){key.function,
                    key.file     ? key.file
                    : key.object ? key.object
                                 : key.program,
                    key.address | key.line | key.thread,
                    key.process,
                    key.form,
                    key.old_line};
}

/* Gives the first site of each row, and links each site to the `next` of its row, which is 0 after the last.
 * A row of several sites gets a sum, by its number. */
static GArray *link_sites(Rows *rows, uint32_t *next) {
    GArray *firsts = g_array_new(false, false, sizeof(uint32_t));
    g_auto(Tally) lasts = tally_make(sizeof(RowKey), 1);
    lasts.address_at = offsetof(RowKey, position);
    for (uint32_t i = 0; i < rows->profiler->sites.count; i++) {
        if (!keeps_site(rows, i))
            continue;
        RowKey key = row_key(rows, i);
        uint32_t number = tally_add(&lasts, &key);
        uint32_t last = (uint32_t)*tally_counts(&lasts, number);
        *tally_counts(&lasts, number) = i;
        if (number == firsts->len) {
            g_array_append_val(firsts, i);
            continue;
        }
        next[last] = i;
        int64_t *sum = tally_at(&rows->sums, &(uint64_t){number});
        if (last == g_array_index(firsts, uint32_t, number))
            counts_add(sum, tally_counts(&rows->profiler->sites, last), rows->sums.width);
        counts_add(sum, tally_counts(&rows->profiler->sites, i), rows->sums.width);
    }
    return firsts;
}

/* Gives a row the label on which its sites agree. */
static void label_row(const Rows *rows, Row *row, const uint32_t *next) {
    const Tally *sites = &rows->profiler->sites;
    unsigned parts = groupings[rows->query->by].key | groupings[rows->query->by].extras;
    bool by_line = rows->query->by == BY_LINE;
    row->label = site_label(rows, tally_key(sites, row->site), parts);
    for (uint32_t i = next[row->site]; i; i = next[i]) {
        Label label = site_label(rows, tally_key(sites, i), parts);
        if (by_line && *tally_counts(sites, i) > *tally_counts(sites, row->site))
            row->site = i;
        row->label.form = row->label.form == label.form ? label.form : FORM_REAL;
        merge_function(&row->label.function, label.function);
        merge_name(&row->label.object, label.object);
    }
    if (row->label.function == several && by_line)
        row->text = site_label(rows, tally_key(sites, row->site), PART_FUNCTION).function;
    row->label.function = row->label.function == several ? NULL : row->label.function;
    row->label.object = row->label.object == several ? NULL : row->label.object;
}

/* Rows of any kind but whole functions. Readers keep sites only as fine as the query needs, so most rows have
 * one site and borrow its costs. */
static void group_sites(Rows *rows) {
    const Profiler *profiler = rows->profiler;
    g_autofree uint32_t *next = g_new0(uint32_t, profiler->sites.count);
    g_autoptr(GArray) firsts = link_sites(rows, next);
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(uint64_t));
    Cutoff cutoff = {rows->most, sizes, 0};
    for (uint64_t number = 0; number < firsts->len; number++) {
        uint32_t site = g_array_index(firsts, uint32_t, number);
        const int64_t *costs = next[site] ? tally_counts(&rows->sums, tally_find(&rows->sums, &number))
                                          : tally_counts(&profiler->sites, site);
        if (!cutoff_admits(&cutoff, value_size(metric_value(rows->sort, costs)))) {
            rows->left_out++;
            continue;
        }
        Row row = {.sides[SIDE_NOW].self = costs, .site = site};
        label_row(rows, &row, next);
        if (profiler->kind == PROFILER_REGIONS)
            row.histogram = profiler->regions.histograms->pdata[site];
        g_array_append_val(rows->rows, row);
    }
}

typedef struct {
    const char *region;
    uint64_t task;
} Membership;

/* A task's region is the path of those that were open, and its cost counts once for each name on the path. */
static void group_regions(Rows *rows) {
    const Profiler *profiler = rows->profiler;
    rows->members = tally_make(sizeof(Membership), 0);
    rows->regions = tally_make(sizeof(Membership), rows->sums.width);
    for (uint32_t task = 0; task < profiler->tasks.count; task++)
        tally_add(&rows->sums, &(uint64_t){task});
    for (uint32_t i = 0; i < profiler->sites.count; i++)
        if (keeps_site(rows, i))
            counts_add(tally_counts(&rows->sums, profiler_site(profiler, i)->task),
                       tally_counts(&profiler->sites, i), rows->sums.width);
    for (uint32_t task = 0; task < profiler->tasks.count; task++) {
        const char *path = profiler_task(profiler, task)->region;
        g_auto(GStrv) names = g_strsplit(path ? path : "", "\x1f", -1);
        for (char **name = names; *name; name++) {
            const char *region = g_string_chunk_insert_const(rows->names, *name);
            uint32_t known = rows->members.count;
            if (tally_add(&rows->members, &(Membership){region, task}) == known)
                counts_add(tally_at(&rows->regions, &(Membership){region, 0}),
                           tally_counts(&rows->sums, task), rows->sums.width);
        }
    }
    FOR_EACH_KEY (const Membership, membership, &rows->regions) {
        Row row = {.label.region = membership->region,
                   .sides[SIDE_NOW].self = tally_counts_of(&rows->regions, membership)};
        g_array_append_val(rows->rows, row);
    }
}

static Label datum_label(const Rows *rows, const Datum *datum) {
    const Aliases *aliases = rows->aliases;
    return (Label){.function = alias_function(aliases, datum->function),
                   .file = alias_path(aliases, datum->file),
                   .object = alias_path(aliases, datum->object),
                   .data = datum->function ? NULL : alias_function(aliases, datum->name),
                   .line = datum->line,
                   .kind = (uint8_t)datum->kind};
}

/* The filters choose among the code that touches a datum, and not by the code that allocated it. */
static void group_data(Rows *rows) {
    const Profiler *profiler = rows->profiler;
    Tally *sums = &rows->sums;
    tally_clear(sums);
    *sums = tally_make(sizeof(Label), DATA_COLUMNS + SIZE_COLUMNS);
    g_autofree uint32_t *numbers = g_new(uint32_t, profiler->data.count);
    g_autofree Row *data = g_new0(Row, profiler->data.count);
    for (uint32_t i = 0; i < profiler->data.count; i++) {
        Label label = datum_label(rows, profiler_datum(profiler, i));
        numbers[i] = tally_add(sums, &label);
        data[numbers[i]] = (Row){label, .text = label.data ? label.data : profiler_datum(profiler, i)->name};
        counts_add(tally_counts(sums, numbers[i]) + DATA_COLUMNS, tally_counts(&profiler->data, i),
                   SIZE_COLUMNS);
    }
    Tally *lines = &rows->lines;
    *lines = tally_make(sizeof(LineKey), DATA_COLUMNS);
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = profiler_site(profiler, i);
        if (!keeps_site(rows, i))
            continue;
        counts_add(tally_counts(sums, numbers[site->datum]), tally_counts(&profiler->sites, i), DATA_COLUMNS);
        if (!rows->with_lines)
            continue;
        LineKey key = {site_label(rows, site, PART_FUNCTION | PART_FILE | PART_OBJECT | PART_LINE),
                       numbers[site->datum], TALLY_ABSENT};
        counts_add(tally_at(lines, &key), tally_counts(&profiler->sites, i), DATA_COLUMNS);
    }
    FOR_EACH_KEY (const LineKey, key, lines)
        adopt(rows, &data[key->node],
              &(Row){key->label, .sides[SIDE_NOW].self = tally_counts_of(lines, key)});
    for (uint32_t i = 0; i < sums->count; i++) {
        data[i].sides[SIDE_NOW].self = tally_counts(sums, i);
        if (!counts_are_zero(tally_counts(sums, i), DATA_COLUMNS))
            g_array_append_val(rows->rows, data[i]);
    }
}

void rows_subtract_regions(const Rows *rows, const GArray *shown, int64_t *costs) {
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Row, row, shown)
        g_hash_table_add(listed, (char *)row->label.region);
    uint64_t last = UINT64_MAX;
    FOR_EACH_KEY (const Membership, member, &rows->members) {
        if (member->task == last || !g_hash_table_contains(listed, member->region))
            continue;
        last = member->task;
        for (size_t column = 0; column < rows->sums.width; column++)
            costs[column] -= tally_counts(&rows->sums, (uint32_t)last)[column];
    }
}

void rows_fill(Rows *rows) {
    rows->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    rows->rows = rows_new_list(rows);
    rows->searched = g_hash_table_new(NULL, NULL);
    rows->sums = tally_make(sizeof(uint64_t), profiler_width(rows->profiler));
    if (rows->query->by == BY_FUNCTION)
        group_functions(rows);
    else if (rows->query->by == BY_REGION)
        group_regions(rows);
    else if (rows->query->by == BY_DATA)
        group_data(rows);
    else
        group_sites(rows);
    g_hash_table_unref(rows->searched);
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

int label_compare(const Label *one, const Label *other) {
    int order = name_compare(one->function, other->function);
    order = order ? order : name_compare(one->file, other->file);
    order = order ? order : name_compare(one->object, other->object);
    order = order ? order : name_compare(one->program, other->program);
    order = order ? order : name_compare(one->region, other->region);
    order = order ? order : COMPARE(one->line, other->line);
    order = order ? order : COMPARE(one->address, other->address);
    order = order ? order : COMPARE(one->process, other->process);
    order = order ? order : COMPARE(one->thread, other->thread);
    order = order ? order : COMPARE(one->kind, other->kind);
    order = order ? order : COMPARE(one->form, other->form);
    return order ? order : COMPARE(one->old_line, other->old_line);
}
