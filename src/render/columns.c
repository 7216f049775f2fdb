#include "render/columns.h"

#include "base/text.h"
#include "render/grid.h"

#include <math.h>
#include <string.h>

const char *const role_names[] = {"function", "caller", "callee", "line", "rest", "total"};

static const char *const aspect_names[] = {
    [ASPECT_NOW] = "new", [ASPECT_OLD] = "old", [ASPECT_DELTA] = "delta"};

#define NUMBER(number) ((Cell){.value = (number)})
#define TEXT(string) ((Cell){.text = (string)})
#define GETTER(name)                                                                                         \
    static Cell name(G_GNUC_UNUSED Columns *columns, G_GNUC_UNUSED const Column *column, const Row *row)

GETTER(get_cost) {
    return NUMBER(row_value(row, column->measure, column->aspect,
                            column->inclusive || (column->or_call && row_is_call(row))));
}

GETTER(get_share) {
    return NUMBER(value_percent(get_cost(columns, column, row).value,
                                row_value(&columns->view->total, column->measure, ASPECT_NOW, false)));
}

GETTER(get_running_share) {
    columns->running = value_apply(columns->running, '+', get_cost(columns, column, row).value);
    return NUMBER(value_percent(columns->running,
                                row_value(&columns->view->total, column->measure, ASPECT_NOW, false)));
}

GETTER(get_growth) {
    return NUMBER(value_percent(get_cost(columns, column, row).value,
                                row_value(row, column->measure, ASPECT_OLD,
                                          column->inclusive || (column->or_call && row_is_call(row)))));
}

GETTER(get_calls) {
    return NUMBER(view_counts_calls_of(columns->view, row) ? row_calls(row, column->aspect) : NO_VALUE);
}

GETTER(get_per_call) {
    return NUMBER(
        value_apply(get_cost(columns, column, row).value, '/', get_calls(columns, column, row).value));
}

GETTER(get_whole_per_call) {
    Value value = get_per_call(columns, column, row).value;
    return NUMBER(value.kind == VALUE_REAL && fabs(value.real) < 1e18 ? value_count(llround(value.real))
                                                                      : value);
}

GETTER(get_name) {
    return TEXT(G_STRUCT_MEMBER(const char *, row, column->field));
}

GETTER(get_id) {
    uint32_t id = G_STRUCT_MEMBER(uint32_t, row, column->field);
    return NUMBER(id ? value_count(id) : NO_VALUE);
}

/* A plain row can span several objects. */
GETTER(get_object) {
    return TEXT(columns->view->query->by == BY_PLAIN ? NULL : row->label.object);
}

GETTER(get_address) {
    return NUMBER(row->label.role == ROLE_MAIN ? value_count((int64_t)row->label.address) : NO_VALUE);
}

GETTER(get_inlined) {
    return NUMBER(value_count(row->label.form == FORM_INLINED));
}

GETTER(get_depth) {
    return NUMBER(value_count(row->depth));
}

GETTER(get_role) {
    return TEXT(role_names[row->label.role]);
}

GETTER(get_kind) {
    return TEXT(datum_kind_names[row->label.kind]);
}

/* Its `field` is SIZE_BYTES or SIZE_BLOCKS. */
GETTER(get_size) {
    bool has_blocks = row->label.kind && row_size(row)[SIZE_BLOCKS];
    return NUMBER(has_blocks ? value_count(row_size(row)[column->field]) : NO_VALUE);
}

GETTER(get_presence) {
    return TEXT(row_presence(row));
}

/* Each bar covers an equal share of the logarithmic range from the shortest call to the longest. */
GETTER(get_histogram) {
    enum { BARS = 12 };
    static const char *const heights[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    if (!row->histogram || !row->histogram->len)
        return TEXT(NULL);
    const Bucket *buckets = &g_array_index(row->histogram, Bucket, 0);
    double first = log1p((double)buckets[0].low);
    double range = MAX(log1p((double)buckets[row->histogram->len - 1].low) - first, 1);
    double bars[BARS] = {0};
    double tallest = 0;
    for (unsigned i = 0; i < row->histogram->len; i++) {
        size_t bar = (size_t)lround((log1p((double)buckets[i].low) - first) / range * (BARS - 1));
        bars[bar] += (double)buckets[i].calls;
        tallest = MAX(tallest, bars[bar]);
    }
    g_string_truncate(columns->text, 0);
    for (size_t bar = 0; bar < BARS; bar++)
        g_string_append(columns->text, heights[(size_t)ceil(bars[bar] / tallest * 8)]);
    return TEXT(columns->text->str);
}

static Columns *columns_new(const View *view) {
    Columns *columns = g_new(Columns, 1);
    *columns = (Columns){view, g_array_new(false, false, sizeof(Column)), value_count(0), g_string_new(NULL),
                         g_string_chunk_new(256)};
    return columns;
}

void columns_free(Columns *columns) {
    g_array_unref(columns->list);
    g_string_free(columns->text, true);
    g_string_chunk_free(columns->headings);
    g_free(columns);
}

#define ADD(...) g_array_append_vals(columns->list, &(Column){__VA_ARGS__}, 1)
#define ADD_FIELD(key, getter, its_style, member)                                                            \
    ADD(.heading = (key), .path = {(key)}, .get = (getter), .style = (its_style),                            \
        .field = offsetof(Row, member))

/* Adds a copy of `like` with another heading, getter and style. */
static void add_like(Columns *columns, Column like, const char *title,
                     Cell (*get)(Columns *, const Column *, const Row *), Style style, unsigned drop) {
    like.heading = title;
    like.get = get;
    like.style = style;
    like.drop = drop;
    g_array_append_val(columns->list, like);
}

static void add_sorted_change(Columns *columns, Column column, const char *name) {
    column.aspect = ASPECT_OLD;
    add_like(columns, column, text_keep(columns->headings, "old %s", name), get_cost, column.style, 1);
    column.aspect = ASPECT_NOW;
    add_like(columns, column, text_keep(columns->headings, "new %s", name), get_cost, column.style, 1);
    column.aspect = ASPECT_DELTA;
    add_like(columns, column, "change", get_cost, column.style, 0);
    add_like(columns, column, "%", get_growth, STYLE_RATE, 1);
    if (column.inclusive && view_counts_calls(columns->view))
        add_like(columns, column, "calls", get_calls, STYLE_COUNT, 2);
}

static void add_sorted_cost(Columns *columns, Column column, const char *name) {
    const View *view = columns->view;
    bool additive = column.measure->sides[SIDE_NOW]->additive;
    bool alone = view->measures->len == 1;
    add_like(columns, column, name, get_cost, column.style, 0);
    if (additive)
        add_like(columns, column, "%", get_share, STYLE_SHARE, alone ? 1 : DROP_FIRST);
    if (additive && alone && !column.inclusive && !view->query->source && view->query->by != BY_REGION)
        add_like(columns, column, "cum %", get_running_share, STYLE_SHARE, DROP_FIRST);
    if (!column.inclusive)
        return;
    Column self = column;
    self.inclusive = false;
    add_like(columns, self, "self", get_cost, column.style, alone ? 1 : 2);
    if (!view_counts_calls(view) && !view->scope)
        return;
    add_like(columns, column, "calls", get_calls, STYLE_COUNT, alone ? 1 : 4);
    if (additive)
        add_like(columns, column, "per call", get_whole_per_call, STYLE_COUNT, alone ? 2 : 6);
}

/* The `drop` of a metric's column, or 0 for no column at all: regions have more statistics than a table has
 * room for. */
static unsigned drop_of(const View *view, const Metric *metric) {
    /* line_use stands for the two counts that it is made of. */
    if (metric->traits & EVENT_DATA_ONLY && !view->query->show && !metric->by_user)
        return metric->formula != NULL;
    if (view->query->of_data && !view->query->show && metric->priority)
        return 2 + metric->priority;
    bool statistic =
        view->profilers[SIDE_NOW]->kind == PROFILER_REGIONS && !view->query->show && !metric->formula;
    return statistic || (metric->priority && !view->query->show) ? metric->priority : 3;
}

static void add_datum_columns(Columns *columns, Style style) {
    ADD(.heading = "size", .path = {"size"}, .get = get_size, .style = style, .drop = 1, .field = SIZE_BYTES);
    ADD(.heading = "blocks", .path = {"blocks"}, .get = get_size, .style = style, .drop = 2,
        .field = SIZE_BLOCKS);
    ADD(.heading = "kind", .path = {"kind"}, .get = get_kind, .style = STYLE_TEXT, .drop = 1);
}

Columns *columns_for_people(const View *view) {
    Columns *columns = columns_new(view);
    const Query *query = view->query;
    FOR_EACH (const Measure, measure, view->measures) {
        const Metric *metric = measure->sides[SIDE_NOW];
        Column column = {.measure = measure,
                         .inclusive = query->inclusive,
                         .or_call = query->source,
                         .style = figure_style(metric, view->profilers[SIDE_NOW]),
                         .aspect = view_is_diff(view) ? ASPECT_DELTA : ASPECT_NOW};
        const char *name =
            text_keep(columns->headings, "%s%s", metric->name, query->inclusive ? " incl." : "");
        if (metric == view->sort.sides[SIDE_NOW])
            (view_is_diff(view) ? add_sorted_change : add_sorted_cost)(columns, column, name);
        else if (drop_of(view, metric))
            add_like(columns, column, name, get_cost, column.style, drop_of(view, metric));
    }
    unsigned parts = groupings[query->by].key;
    if (parts & PART_PROCESS && !view_is_diff(view))
        ADD_FIELD("process", get_id, STYLE_EXACT, label.process);
    if (parts & PART_THREAD)
        ADD_FIELD("thread", get_id, STYLE_EXACT, label.thread);
    if (parts & PART_DATA)
        add_datum_columns(columns, STYLE_COUNT);
    if (parts & PART_ADDRESS) {
        ADD(.heading = "Address", .get = get_address, .style = STYLE_ADDRESS, .drop = 1);
        ADD_FIELD("Instruction", get_name, STYLE_TEXT, text);
    }
    if (view->profilers[SIDE_NOW]->kind == PROFILER_REGIONS)
        ADD(.heading = "min..max", .get = get_histogram, .style = STYLE_TEXT, .drop = 2);
    return columns;
}

/* One column per measure under the JSON key `map`, which is NULL for regions; in a diff, three such maps. */
static void add_costs(Columns *columns, const char *map, const char *suffix, Column like) {
    static const Aspect in_diff[] = {ASPECT_OLD, ASPECT_NOW, ASPECT_DELTA};
    const View *view = columns->view;
    bool diff = view_is_diff(view);
    for (size_t which = 0; which < (diff ? G_N_ELEMENTS(in_diff) : 1); which++) {
        like.aspect = diff ? in_diff[which] : ASPECT_NOW;
        const char *aspect = diff ? aspect_names[like.aspect] : NULL;
        for (unsigned i = 0; i < (like.get == get_calls ? 1 : view->measures->len); i++) {
            like.measure = &g_array_index(view->measures, Measure, i);
            const char *name = like.get == get_calls ? NULL : like.measure->sides[SIDE_NOW]->name;
            const char *keys[PATH_DEPTH] = {map, aspect, name};
            for (size_t key = 0, depth = 0; key < PATH_DEPTH; key++)
                if (keys[key])
                    like.path[depth++] = keys[key];
            add_like(columns, like,
                     text_keep(columns->headings, "%s%s%s%s", name ? name : "", suffix, diff ? "_" : "",
                               diff ? aspect : ""),
                     like.get, STYLE_EXACT, 0);
        }
    }
}

Columns *columns_for_machines(const View *view) {
    Columns *columns = columns_new(view);
    const Query *query = view->query;
    bool regions = view->profilers[SIDE_NOW]->kind == PROFILER_REGIONS;
    if (query->by == BY_DATA) {
        ADD_FIELD("data", get_name, STYLE_TEXT, text);
        add_datum_columns(columns, STYLE_EXACT);
    }
    ADD_FIELD(regions ? "name" : "function", get_name, STYLE_TEXT, label.function);
    if (!regions) {
        ADD_FIELD("file", get_name, STYLE_TEXT, label.file);
        ADD_FIELD("object", get_object, STYLE_TEXT, label.object);
    }
    add_costs(columns, regions ? NULL : "costs", "", (Column){.get = get_cost});
    if (query->inclusive) {
        add_costs(columns, "inclusive", "_inclusive", (Column){.get = get_cost, .inclusive = true});
    }
    if (query->inclusive && !query->tree)
        add_costs(columns, "calls", "calls", (Column){.get = get_calls});
    if (query->inclusive && !query->tree && !view_is_diff(view))
        add_costs(columns, "per_call", "_per_call", (Column){.get = get_per_call, .inclusive = true});
    unsigned parts = groupings[query->by].key | groupings[query->by].extras;
    if (parts & PART_LINE || query->source)
        ADD_FIELD("line", get_id, STYLE_EXACT, label.line);
    if (parts & PART_ADDRESS) {
        ADD_FIELD("address", get_address, STYLE_ADDRESS, label.address);
        ADD_FIELD("instruction", get_name, STYLE_TEXT, text);
    }
    if (parts & PART_PROCESS)
        ADD_FIELD("process", get_id, STYLE_EXACT, label.process);
    if (parts & PART_THREAD)
        ADD_FIELD("thread", get_id, STYLE_EXACT, label.thread);
    if (parts & PART_PROCESS && !regions)
        ADD_FIELD("program", get_name, STYLE_TEXT, label.program);
    if (view->grouped[SIDE_NOW].graph.by_name)
        ADD_FIELD("files", get_id, STYLE_EXACT, files);
    if (query->source)
        ADD_FIELD("source", get_name, STYLE_TEXT, text);
    if (!query->tree && (query->source || query->callers || query->callees))
        ADD_FIELD("role", get_role, STYLE_TEXT, label.role);
    if (view_is_diff(view))
        ADD(.heading = "presence", .path = {"presence"}, .get = get_presence, .style = STYLE_TEXT);
    bool with_calls = query->source && (view_has(view, DETAIL_CALLS) || view_has(view, DETAIL_INLINED));
    if (with_calls && !query->inclusive) {
        add_costs(columns, "inclusive", "_inclusive", (Column){.get = get_cost, .inclusive = true});
        add_costs(columns, "calls", "calls", (Column){.get = get_calls});
    }
    if (parts & PART_REGION)
        ADD_FIELD("region", get_name, STYLE_TEXT, label.region);
    if (query->tree)
        ADD(.heading = "depth", .path = {"depth"}, .get = get_depth, .style = STYLE_EXACT);
    if (query->inlined || (with_calls && view_has(view, DETAIL_INLINED)))
        ADD(.heading = "inlined", .path = {"inlined"}, .get = get_inlined, .style = STYLE_FLAG);
    return columns;
}
