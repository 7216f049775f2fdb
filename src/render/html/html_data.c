/* The page gets its bulk as tables stored by column, with each name stored once.
 *
 * A column is one JSON string of numbers, each followed by a comma; an unknown one is empty. JSON's own
 * numbers would lose counts beyond 2^53, and this way the page parses only the columns that it shows. */
#include "render/html/html_data.h"

#include "base/text.h"
#include "render/row_text.h"
#include "render/summary.h"
#include "view/stacks.h"

const char *const html_tones[] = {[TONE_PLAIN] = "plain", [TONE_STRONG] = "strong", [TONE_FAINT] = "faint",
                                  [TONE_GOOD] = "good",   [TONE_BAD] = "bad",       [TONE_WARM] = "warm"};

enum { WIDEST_BRIEF = 48 };

typedef struct {
    const char *name;
    uint64_t inlined;
} NameKey;

typedef struct {
    Tally keys;      /* a name, and whether it is that of an inlined function */
    json_t *texts;   /* printable; number 0 is the unknown name */
    json_t *briefs;  /* a short form of each, or null where the text is short enough */
    json_t *inlined; /* the numbers that name inlined functions */
} HtmlNames;

/* The number of an interned name, which may be NULL. The inlined copies of a function have their own. */
static int64_t html_function(HtmlNames *names, const char *name, uint64_t form) {
    uint32_t number = tally_add(&names->keys, &(NameKey){name, form == FORM_INLINED});
    if (number == json_array_size(names->texts)) {
        g_autofree char *text = text_printable(name ? name : "???");
        g_autofree char *brief = text_width(text) > WIDEST_BRIEF ? shorten_name(text, WIDEST_BRIEF) : NULL;
        json_array_append_new(names->texts, json_of_text(text));
        json_array_append_new(names->briefs, json_of_text(brief));
        if (form == FORM_INLINED)
            json_array_append_new(names->inlined, json_integer(number));
    }
    return number;
}

static int64_t html_name(HtmlNames *names, const char *name) {
    return html_function(names, name, FORM_REAL);
}

/* `raw` made printable, or null. */
static json_t *html_text(const char *raw) {
    g_autofree char *text = raw ? text_printable(raw) : NULL;
    return json_of_text(text);
}

typedef enum { HTML_SELF = 1 << 0, HTML_INCLUSIVE = 1 << 1, HTML_CALLS = 1 << 2 } HtmlFigure;

typedef struct {
    GString *text;
    json_t *string;    /* its place in the table's JSON, filled at the end */
    HtmlFigure figure; /* 0 for a field */
    Aspect aspect;
    const Measure *measure;
} HtmlColumn;

typedef struct {
    json_t *json;
    GArray *columns; /* of HtmlColumn, the fields first */
} HtmlTable;

static json_t *add_column(HtmlTable *table, HtmlColumn column) {
    column.text = g_string_new(NULL);
    column.string = json_string("");
    g_array_append_val(table->columns, column);
    return column.string;
}

static json_t *add_side(HtmlTable *table, const View *view, HtmlColumn like) {
    if (like.figure == HTML_CALLS)
        return add_column(table, like);
    json_t *measures = json_array();
    FOR_EACH (const Measure, measure, view->measures) {
        like.measure = measure;
        json_array_append_new(measures, add_column(table, like));
    }
    return measures;
}

/* It has a column for each of the space-separated `fields`, and for each HtmlFigure in `figures`:
 * self[side][measure], inclusive[side][measure] and calls[side]. */
static HtmlTable table_new(const View *view, const char *fields, unsigned figures) {
    static const char *const keys[] = {"self", "inclusive", "calls"};
    HtmlTable table = {json_object(), g_array_new(false, false, sizeof(HtmlColumn))};
    g_auto(GStrv) names = g_strsplit(fields, " ", -1);
    for (char **name = names; *name; name++)
        json_put(table.json, *name, add_column(&table, (HtmlColumn){0}));
    for (unsigned bit = 0; bit < G_N_ELEMENTS(keys); bit++) {
        if (!(figures & 1U << bit))
            continue;
        json_t *sides = json_array();
        FOR_EACH_SIDE (side, view)
            json_array_append_new(
                sides, add_side(&table, view, (HtmlColumn){.figure = 1U << bit, .aspect = (Aspect)side}));
        json_put(table.json, keys[bit], sides);
    }
    return table;
}

static void table_add(HtmlTable *table, const int64_t *fields, const Row *row) {
    for (unsigned i = 0; i < table->columns->len; i++) {
        const HtmlColumn *column = &g_array_index(table->columns, HtmlColumn, i);
        Value value = !column->figure ? value_count(fields[i])
                      : column->figure == HTML_CALLS
                          ? row_calls(row, column->aspect)
                          : row_value(row, column->measure, column->aspect, column->figure == HTML_INCLUSIVE);
        figure_append(column->text, value, STYLE_EXACT, 0);
        g_string_append_c(column->text, ',');
    }
}

static json_t *table_finish(HtmlTable *table) {
    FOR_EACH (const HtmlColumn, column, table->columns) {
        json_string_setn_nocheck(column->string, column->text->str, column->text->len);
        g_string_free(column->text, true);
    }
    g_array_unref(table->columns);
    return table->json;
}

/* Takes over the grid, which may be NULL. A cell is its text and its classes in the style sheet. */
static json_t *grid_data(Grid *taken) {
    g_autoptr(Grid) grid = taken;
    json_t *rows = json_array();
    for (size_t row = 0; grid && row < grid_rows(grid); row++) {
        json_t *cells = json_array();
        for (size_t column = 0; column < grid->columns->len; column++) {
            const GridCell *cell = grid_cell(grid, row, column);
            GridKind kind = grid_column(grid, column)->kind;
            const char *sort = kind <= GRID_TIMES ? " number" : kind == GRID_WORDS ? "" : " code";
            json_array_append_new(cells, json_pack("{ss ss ss+}", "text", cell->text, "brief", cell->brief,
                                                   "classes", html_tones[cell->tone], sort));
        }
        json_array_append_new(rows, cells);
    }
    return rows;
}

static json_t *summary_data(const Report *report) {
    const View *view = report->view;
    json_t *notes = json_array();
    FOR_EACH (const Note, note, report->notes)
        json_array_append_new(notes,
                              json_pack("{so sb}", "text", html_text(note->text), "problem", note->problem));
    bool estimated = view->grouped[SIDE_NOW].graph.estimated || view->grouped[SIDE_OLD].graph.estimated;
    return json_pack("{so so ss so s[oooo] so sb}", "title", html_text(report->title), "oldTitle",
                     html_text(report->old_title), "profiler", profiler_kind_name(report_profiler(report)),
                     "facts", grid_data(summary_facts(report)), "grids", grid_data(summary_totals(report)),
                     grid_data(summary_limits(report)), grid_data(summary_culprits(report)),
                     grid_data(summary_variation(report)), "notes", notes, "estimated", estimated);
}

static json_t *measures_data(const View *view) {
    json_t *measures = json_array();
    FOR_EACH (const Measure, measure, view->measures) {
        const Metric *metric = measure->sides[SIDE_NOW];
        Style style = figure_style(metric, view->profilers[SIDE_NOW]);
        json_array_append_new(measures,
                              json_pack("{so so sb sb sb sb}", "name", html_text(metric->name), "meaning",
                                        html_text(metric->meaning ? metric->meaning : metric->formula),
                                        "additive", metric->additive, "time", style == STYLE_TIME, "rate",
                                        style == STYLE_RATE, "sorted", metric == view->sort.sides[SIDE_NOW]));
    }
    return measures;
}

/* Two rows: the total, and what the listed rows leave of it. */
static json_t *sums_data(const View *view) {
    HtmlTable table = table_new(view, "", HTML_SELF);
    table_add(&table, &(int64_t){0}, &view->total);
    table_add(&table, &(int64_t){0}, &view->rest);
    return table_finish(&table);
}

static json_t *rows_data(const View *view, HtmlNames *names) {
    unsigned figures = HTML_SELF;
    if (view_has(view, DETAIL_CALLS))
        figures |= HTML_INCLUSIVE | (view_counts_calls(view) ? HTML_CALLS : 0U);
    HtmlTable table = table_new(view, "name file object files process thread inNow inOld", figures);
    FOR_EACH (const Row, row, view->rows) {
        const Label *label = &row->label;
        int64_t name = html_function(names, label->function, label->form);
        int64_t file = html_name(names, label->file);
        table_add(&table,
                  (const int64_t[]){name, file, html_name(names, label->object), row->files, label->process,
                                    label->thread, row_is_in(row, SIDE_NOW), row_is_in(row, SIDE_OLD)},
                  row);
    }
    return table_finish(&table);
}

/* The files that a row has code from, other than the one in its label. */
static json_t *other_files_data(const View *view, HtmlNames *names) {
    g_auto(Tally) pairs = tally_make(2 * sizeof(int64_t), 0);
    FOR_EACH_SIDE (side, view) {
        g_autofree uint32_t *rows = view_rows_by_node(view, side);
        FOR_EACH_KEY (const Site, site, &view->profilers[side]->sites) {
            uint32_t row = rows[view->grouped[side].graph.node_of[site->function]];
            if (row != TALLY_ABSENT && site->file && site->file != row_at(view->rows, row)->label.file)
                tally_add(&pairs, (const int64_t[]){
                                      row, html_name(names, alias_path(&view->aliases[side], site->file))});
        }
    }
    HtmlTable table = table_new(view, "row file", 0);
    for (uint32_t i = 0; i < pairs.count; i++)
        table_add(&table, tally_key(&pairs, i), NULL);
    return table_finish(&table);
}

static json_t *buckets_data(const View *view) {
    HtmlTable table = table_new(view, "row low high count", 0);
    for (uint32_t row = 0; row < view->rows->len; row++) {
        const GArray *histogram = row_at(view->rows, row)->histogram;
        for (unsigned i = 0; histogram && i < histogram->len; i++) {
            const Bucket *bucket = &g_array_index(histogram, Bucket, i);
            table_add(&table,
                      (const int64_t[]){row, (int64_t)MIN(bucket->low, INT64_MAX),
                                        (int64_t)MIN(bucket->high, INT64_MAX), (int64_t)bucket->calls},
                      NULL);
        }
    }
    return table_finish(&table);
}

static int64_t index_or_none(uint64_t index) {
    return index == UINT32_MAX ? -1 : (int64_t)index;
}

static void add_stacks(json_t *page, const View *view, const char *rest, HtmlNames *names) {
    /* Pruning may add a child to each frame that it keeps. A browser opens even that in about a second. */
    enum { MOST_FRAMES = 120000 };
    static const char pruned[] = "(pruned)";
    g_auto(Stacks) stacks;
    stacks_init(&stacks, view, rest, false);
    json_put(page, "prunedFrames", json_integer(stacks_prune(&stacks, MOST_FRAMES, pruned)));
    json_put(page, "prunedName", json_integer(html_name(names, pruned)));
    HtmlTable table = table_new(view, "name parent row", HTML_SELF);
    for (uint32_t i = 0; i < stacks.frames.count; i++) {
        const StackFrame *frame = stacks_frame(&stacks, i);
        Row row = stacks_row(&stacks, i);
        table_add(&table,
                  (const int64_t[]){html_function(names, frame->name, frame->form),
                                    index_or_none(frame->parent), index_or_none(frame->row)},
                  &row);
    }
    json_put(page, "stacks", table_finish(&table));
    g_autofree char *warning = NULL;
    for (Side side = 0; !warning && side < SIDE_COUNT && view->profilers[side]; side++)
        warning = stacks_warning(view->profilers[side]);
    json_put(page, "stacksWarning", html_text(warning));
}

enum { WIDEST_LINE = 300 };

/* A function at one end of a call: its row, or its name if it has no row. The other is -1. */
typedef struct {
    int64_t row;
    int64_t name;
} CallEnd;

/* It is laid out as the fields of its table. */
typedef struct {
    CallEnd caller;
    CallEnd callee;
} LinkKey;

static CallEnd end_of(const Graph *graph, const uint32_t *rows, uint32_t node, HtmlNames *names) {
    bool listed = rows[node] != TALLY_ABSENT;
    return (CallEnd){
        listed ? (int64_t)rows[node] : -1,
        listed ? -1
               : html_function(names, graph_function(graph, node)->name, graph_function(graph, node)->form)};
}

/* A link's counts are, for each side, the number of calls, whether any has a cost, and the costs. */
enum { LINK_CALLS, LINK_HAS_COST, LINK_COSTS };

static void gather_links(Tally *links, size_t offset, const View *view, Side side, HtmlNames *names) {
    const Graph *graph = &view->grouped[side].graph;
    g_autofree uint32_t *rows = view_rows_by_node(view, side);
    FOR_EACH_KEY (const Edge, edge, &graph->edges) {
        if (rows[edge->caller] == TALLY_ABSENT && rows[edge->callee] == TALLY_ABSENT)
            continue;
        const int64_t *costs = tally_counts_of(&graph->edges, edge);
        LinkKey key = {end_of(graph, rows, edge->caller, names), end_of(graph, rows, edge->callee, names)};
        int64_t *counts = tally_at(links, &key) + offset;
        counts_add(counts + LINK_CALLS, costs + graph->width + EDGE_CALLS, 1);
        counts[LINK_HAS_COST] |= costs[graph->width + EDGE_OUTERMOST];
        counts_add(counts + LINK_COSTS, costs, graph->width);
    }
}

/* The calls to and from each row. */
static void add_links(json_t *page, const View *view, HtmlNames *names) {
    size_t stride =
        LINK_COSTS + MAX(view->grouped[SIDE_NOW].graph.width, view->grouped[SIDE_OLD].graph.width);
    size_t sides = view_is_diff(view) ? SIDE_COUNT : 1;
    g_auto(Tally) links = tally_make(sizeof(LinkKey), sides * stride);
    for (Side side = 0; side < sides; side++)
        gather_links(&links, side * stride, view, side, names);
    HtmlTable table = table_new(view, "caller callerName callee calleeName", HTML_INCLUSIVE | HTML_CALLS);
    for (uint32_t i = 0; i < links.count; i++) {
        Row row = {.label.role = ROLE_CALLEE};
        for (Side side = 0; side < sides; side++) {
            const int64_t *counts = tally_counts(&links, i) + side * stride;
            row.sides[side] =
                (Figures){NULL, counts[LINK_HAS_COST] ? counts + LINK_COSTS : NULL, counts, TALLY_ABSENT};
        }
        table_add(&table, tally_key(&links, i), &row);
    }
    json_put(page, "links", table_finish(&table));
}

static void add_text_around(json_t *sources, const SourceFile *file, int64_t name, uint32_t line) {
    char key[24];
    g_snprintf(key, sizeof key, "%" G_GINT64_FORMAT, name);
    if (!json_object_get(sources, key))
        json_put(sources, key, json_pack("{ss? s{}}", "warning", source_state_warning(file->state), "text"));
    json_t *texts = json_object_get(json_object_get(sources, key), "text");
    uint64_t last = MIN((uint64_t)line + CONTEXT_LINES, file->lines->len);
    for (uint32_t near = line > CONTEXT_LINES ? line - CONTEXT_LINES : 1; near <= last; near++) {
        g_snprintf(key, sizeof key, "%u", near);
        if (json_object_get(texts, key))
            continue;
        g_auto(GStrv) parts = g_strsplit(file->lines->pdata[near - 1], "\t", -1);
        g_autofree char *spaced = g_strjoinv("    ", parts);
        g_autofree char *text = shorten_end(spaced, WIDEST_LINE);
        json_put(texts, key, json_of_text(text));
    }
}

/* "lines" has the costs of each row's lines and of the calls made from them, and "sources" the text of just
 * those lines and their neighbours. Lines move between builds, so a diff has the new side's alone. */
static void add_lines(json_t *page, const View *view, Sources *loader, HtmlNames *names) {
    const Rows *grouped = &view->grouped[SIDE_NOW];
    g_autofree uint32_t *rows = view_rows_by_node(view, SIDE_NOW);
    json_t *sources = json_object();
    HtmlTable table = table_new(view, "row file line callee calleeName", HTML_SELF | HTML_INCLUSIVE);
    for (uint32_t i = 0; i < grouped->lines.count; i++) {
        const LineKey *key = tally_key(&grouped->lines, i);
        const LineKey *line = key->line == TALLY_ABSENT ? key : tally_key(&grouped->lines, key->line);
        Row row = rows_line(grouped, i);
        const int64_t *costs = row.sides[SIDE_NOW].inclusive;
        if (rows[line->node] == TALLY_ABSENT || !line->label.file || !line->label.line || !costs ||
            counts_are_zero(costs, grouped->graph.width))
            continue;
        int64_t file = html_name(names, line->label.file);
        CallEnd callee = {-1, -1};
        if (key == line)
            add_text_around(sources, sources_load(loader, line->label.file), file, line->label.line);
        else if (key->node == TALLY_ABSENT)
            callee.name = html_function(names, key->label.function, FORM_INLINED);
        else
            callee = end_of(&grouped->graph, rows, key->node, names);
        table_add(&table,
                  (const int64_t[]){rows[line->node], file, line->label.line, callee.row, callee.name}, &row);
    }
    json_put(page, "lines", table_finish(&table));
    json_put(page, "sources", sources);
    json_put(page, "nearbyLines", json_integer(CONTEXT_LINES));
}

/* The view of --by data, whose rows have the lines that touch them as children. */
static json_t *memory_data(const View *view, HtmlNames *names) {
    enum { MOST_LINES = 30 };
    HtmlTable rows = table_new(view, "name kind size blocks lines", HTML_SELF);
    HtmlTable lines = table_new(view, "datum function file object line", HTML_SELF);
    for (uint32_t i = 0; i < view->rows->len; i++) {
        const Row *row = row_at(view->rows, i);
        uint32_t count = row->children ? row->children->len : 0;
        int64_t name = html_name(names, row->text);
        table_add(&rows,
                  (const int64_t[]){name, html_name(names, datum_kind_names[row->label.kind]),
                                    row_size(row)[SIZE_BYTES], row_size(row)[SIZE_BLOCKS], count},
                  row);
        for (uint32_t child = 0; child < MIN(count, MOST_LINES); child++) {
            const Label *label = &row_at(row->children, child)->label;
            int64_t fields[] = {i, html_name(names, label->function), 0, 0, label->line};
            fields[2] = html_name(names, label->file);
            fields[3] = html_name(names, label->object);
            table_add(&lines, fields, row_at(row->children, child));
        }
    }
    return json_pack("{so so so sI}", "measures", measures_data(view), "rows", table_finish(&rows), "lines",
                     table_finish(&lines), "hidden", (json_int_t)view->hidden);
}

json_t *html_data(const Report *report) {
    const View *view = report->view;
    const Query *asked = view->query;
    g_autoptr(GString) rest = g_string_new(NULL);
    title_append(rest, view, &view->rest, NULL);
    HtmlNames names = {.texts = json_array(), .briefs = json_array(), .inlined = json_array()};
    names.keys = tally_make(sizeof(NameKey), 0);
    html_name(&names, NULL);

    json_t *page = json_pack("{so so so sb sb}", "summary", summary_data(report), "measures",
                             measures_data(view), "sums", sums_data(view), "byInclusive", asked->inclusive,
                             "measuresChosen", asked->show != NULL);
    json_put(page, "rows", rows_data(view, &names));
    json_put(page, "restName", json_integer(html_name(&names, rest->str)));
    if (report_profiler(report)->kind == PROFILER_REGIONS)
        json_put(page, "buckets", buckets_data(view));
    else
        json_put(page, "otherFiles", other_files_data(view, &names));
    if (view_has(view, DETAIL_CALLS))
        add_links(page, view, &names);
    if (report_profiler(report)->detail & DETAIL_LINES)
        add_lines(page, view, report->sources, &names);
    if (view_has(view, DETAIL_STACKS))
        add_stacks(page, view, rest->str, &names);
    if (report->data)
        json_put(page, "memory", memory_data(report->data, &names));
    json_put(page, "names", names.texts);
    json_put(page, "briefs", names.briefs);
    json_put(page, "inlinedNames", names.inlined);
    tally_clear(&names.keys);
    return page;
}
