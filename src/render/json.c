/* Jansson builds all but the rows. There can be millions of those, so they are streamed, one to a line. */
#include "render/json.h"

#include "base/text.h"
#include "render/columns.h"
#include "render/report.h"

#include <string.h>

json_t *json_of_text(const char *text) {
    g_autofree char *valid = text ? text_valid(text) : NULL;
    return valid ? json_string_nocheck(valid) : json_null();
}

json_t *json_of_value(Value value) {
    return value.kind == VALUE_COUNT  ? json_integer(value.count)
           : value.kind == VALUE_REAL ? json_real(value.real)
                                      : json_null();
}

void json_put(json_t *object, const char *key, json_t *value) {
    g_autofree char *valid = text_valid(key);
    json_object_set_new(object, valid, value);
}

static void append_text(GString *out, const char *text) {
    const char *end = text_skip_plain(text, '"', '\\');
    if (!*end) {
        text_append(out, "\"");
        text_append_bytes(out, text, (size_t)(end - text));
        text_append(out, "\"");
        return;
    }
    json_auto_t *string = json_of_text(text);
    g_autofree char *encoded = json_dumps(string, JSON_FLAGS);
    text_append(out, encoded);
}

static size_t depth_of(const Column *column) {
    size_t depth = 0;
    while (column && depth < PATH_DEPTH && column->path[depth])
        depth++;
    return depth;
}

/* Closes the maps of `before` that `column` is not in, and opens its own. Either may be NULL. */
static GString *lead_of(const Column *before, const Column *column) {
    GString *lead = g_string_new(before ? "" : "{");
    size_t shared = 0;
    while (shared + 1 < MIN(depth_of(before), depth_of(column)) &&
           strcmp(before->path[shared], column->path[shared]) == 0)
        shared++;
    for (size_t open = depth_of(before); open > shared + 1; open--)
        g_string_append_c(lead, '}');
    g_string_append(lead, before && column ? ", " : "");
    for (size_t key = shared; key < depth_of(column); key++) {
        append_text(lead, column->path[key]);
        g_string_append(lead, key + 1 < depth_of(column) ? ": {" : ": ");
    }
    return lead;
}

typedef struct {
    Columns *columns;
    GString **leads; /* the text before each column's value, and then the text after the last */
    GString *line;
} RowPrinter;

/* Leaves the row's object open for more keys. */
static void append_cells(RowPrinter *printer, const Row *row) {
    GString *line = printer->line;
    size_t count = printer->columns->list->len;
    for (size_t i = 0; i < count; i++) {
        const Column *column = columns_at(printer->columns, i);
        Cell cell = column->get(printer->columns, column, row);
        text_append_bytes(line, printer->leads[i]->str, printer->leads[i]->len);
        if (cell.text)
            append_text(line, cell.text);
        else if (!value_known(cell.value))
            text_append(line, "null");
        else if (column->style == STYLE_ADDRESS)
            g_string_append_printf(line, "\"0x%" G_GINT64_MODIFIER "x\"", cell.value.count);
        else
            figure_append(line, cell.value, column->style, 0);
    }
    text_append(line, printer->leads[count]->str);
}

// NOLINTNEXTLINE(misc-no-recursion): a function has lines, and a line has calls
static void append_children(RowPrinter *printer, const Row *row, Role role) {
    g_string_append_printf(printer->line, ", \"%ss\": [", role_names[role]);
    const char *separator = "\n  ";
    for (size_t i = 0; row->children && i < row->children->len; i++) {
        if (row_at(row->children, i)->label.role != role)
            continue;
        g_string_append(printer->line, separator);
        append_cells(printer, row_at(row->children, i));
        if (role == ROLE_LINE)
            append_children(printer, row_at(row->children, i), ROLE_CALLEE);
        g_string_append_c(printer->line, '}');
        separator = ",\n  ";
    }
    g_string_append_c(printer->line, ']');
}

static void append_histogram(GString *line, const GArray *histogram) {
    json_auto_t *buckets = json_array();
    FOR_EACH (const Bucket, bucket, histogram)
        json_array_append_new(buckets,
                              json_pack("{sI sI sI}", "min_ns", (json_int_t)bucket->low, "max_ns",
                                        (json_int_t)bucket->high, "calls", (json_int_t)bucket->calls));
    g_autofree char *text = json_dumps(buckets, JSON_FLAGS);
    g_string_append_printf(line, ", \"histogram\": %s", text);
}

static void append_row(RowPrinter *printer, const Row *row) {
    const Query *query = printer->columns->view->query;
    append_cells(printer, row);
    if (query->callers)
        append_children(printer, row, ROLE_CALLER);
    if (query->callees)
        append_children(printer, row, ROLE_CALLEE);
    if (query->source)
        append_children(printer, row, ROLE_LINE);
    if (row->histogram)
        append_histogram(printer->line, row->histogram);
    text_append(printer->line, "}");
}

/* Opens the node's children, and closes it and its parents as far as the depth of the next node. */
static void append_node(RowPrinter *printer, const Row *row, uint32_t next_depth) {
    append_cells(printer, row);
    text_append(printer->line, ", \"children\": [");
    for (uint32_t depth = next_depth; depth <= row->depth; depth++)
        text_append(printer->line, "]}");
}

static void print_rows(FILE *out, const View *view) {
    g_autoptr(Columns) columns = columns_for_machines(view);
    g_autoptr(GString) line = g_string_new(NULL);
    size_t count = columns->list->len;
    g_autofree GString **leads = g_new(GString *, count + 1);
    for (size_t i = 0; i <= count; i++)
        leads[i] = lead_of(i ? columns_at(columns, i - 1) : NULL, i < count ? columns_at(columns, i) : NULL);
    RowPrinter printer = {columns, leads, line};
    for (size_t i = 0; i < view->rows->len; i++) {
        const Row *row = row_at(view->rows, i);
        g_string_assign(line, i && row->depth <= row[-1].depth ? ",\n " : "\n ");
        if (view->query->tree)
            append_node(&printer, row, i + 1 < view->rows->len ? row[1].depth : 0);
        else
            append_row(&printer, row);
        fwrite(line->str, 1, line->len, out);
    }
    for (size_t i = 0; i <= count; i++)
        g_string_free(leads[i], true);
}

static json_t *cost_map(const View *view, const Row *row, Aspect aspect) {
    json_t *costs = json_object();
    FOR_EACH (const Measure, measure, view->measures)
        json_put(costs, measure->sides[SIDE_NOW]->name,
                 json_of_value(row_value(row, measure, aspect, false)));
    return costs;
}

static json_t *costs_of(const View *view, const Row *row) {
    if (!view_is_diff(view))
        return cost_map(view, row, ASPECT_NOW);
    return json_pack("{so so so}", "old", cost_map(view, row, ASPECT_OLD), "new",
                     cost_map(view, row, ASPECT_NOW), "delta", cost_map(view, row, ASPECT_DELTA));
}

static json_t *run_of(const View *view, Side side, const char *title) {
    const Profiler *profiler = view->profilers[side];
    const Ending *ending = &profiler->ending;
    json_t *setup = json_object();
    for (Setting setting = 0; setting < SETTING_COUNT; setting++)
        json_put(setup, setting_names[setting].key, json_of_text(profiler->setup.values[setting]));
    const char *stopped = !ending->stopped                                ? NULL
                          : strcmp(ending->stopped, STOPPED_TIMEOUT) == 0 ? "timeout"
                          : strcmp(ending->stopped, STOPPED_LOAD) == 0    ? "load"
                                                                          : "signal";
    return json_pack("{ss so so ss? sb so}", "profiler", profiler_kind_name(profiler), "command",
                     json_of_text(title), "status",
                     ending->kind == ENDING_UNKNOWN
                         ? json_null()
                         : json_pack("{si so*}", ending->kind == ENDING_EXIT ? "exit" : "signal",
                                     ending->number, "child_signal",
                                     ending->child_signal ? json_integer(ending->child_signal) : NULL),
                     "stopped", stopped, "complete", view->complete[side], "setup", setup);
}

static json_t *limits_of(const GArray *verdicts) {
    json_t *limits = json_array();
    FOR_EACH (const Verdict, verdict, verdicts) {
        json_t *functions = json_array();
        for (const Culprit *culprit = verdict->culprits; culprit < verdict->culprits + verdict->culprit_count;
             culprit++)
            json_array_append_new(functions,
                                  json_pack("{so so so}", "function", json_of_text(row_name(culprit->row)),
                                            "file", json_of_text(culprit->row->label.file), "amount",
                                            json_of_value(culprit->amount)));
        json_array_append_new(
            limits, json_pack("{so ss? so so sb so so}", "limit", json_of_text(verdict->limit->text), "cost",
                              verdict->cost, "old", json_of_value(verdict->old), "new",
                              json_of_value(verdict->now), "passed", verdict->passed, "functions", functions,
                              "under", json_of_text(verdict->under)));
    }
    return limits;
}

static json_t *runs_of(const Variation *variation) {
    json_t *totals = json_object();
    FOR_EACH (const Range, range, variation->totals)
        json_put(totals, range->event,
                 json_pack("{sI sI}", "min", (json_int_t)range->least, "max", (json_int_t)range->most));
    json_t *varying = json_array();
    FOR_EACH (const Range, range, variation->functions)
        json_array_append_new(varying,
                              json_pack("{so so so sI sI}", "function", json_of_text(range->name), "file",
                                        json_of_text(range->file), "event", json_of_text(range->event), "min",
                                        (json_int_t)range->least, "max", (json_int_t)range->most));
    return json_pack("{si so so}", "count", (int)variation->runs, "totals", totals, "varying", varying);
}

static json_t *head_of(const Report *report) {
    const View *view = report->view;
    json_t *head = json_pack("{si}", "schema", 1);
    json_object_update_new(head, run_of(view, SIDE_NOW, report->title));
    if (view_is_diff(view)) {
        json_put(head, "baseline", run_of(view, SIDE_OLD, report->old_title));
        json_put(head, "complete", json_boolean(view->complete[SIDE_NOW] && view->complete[SIDE_OLD]));
    }
    json_t *notes = json_array();
    FOR_EACH (const Note, note, report->notes)
        json_array_append_new(notes, json_of_text(note->text));
    json_t *events = json_array();
    FOR_EACH (const Measure, measure, view->measures)
        json_array_append_new(events, json_of_text(measure->sides[SIDE_NOW]->name));
    json_put(head, "notes", notes);
    json_put(head, "events", events);
    json_put(head, "totals", costs_of(view, &view->total));
    json_put(head, "rest", costs_of(view, &view->rest));
    if (view_is_diff(view) || report->verdicts->len)
        json_put(head, "limits", limits_of(report->verdicts));
    if (report->variation)
        json_put(head, "runs", runs_of(report->variation));
    return head;
}

void json_write(FILE *out, const Report *report) {
    json_auto_t *head = head_of(report);
    fputc('{', out);
    json_dumpf(head, out, JSON_FLAGS | JSON_EMBED);
    fprintf(out, ",\n\"%s\": [",
            report->view->query->tree                           ? "tree"
            : report_profiler(report)->kind == PROFILER_REGIONS ? "regions"
                                                                : "functions");
    print_rows(out, report->view);
    fputs("\n]}\n", out);
}

void events_write_json(FILE *out, const GPtrArray *metrics) {
    json_t *events = json_array();
    FOR_EACH_POINTER (const Metric, metric, metrics)
        json_array_append_new(events, json_pack("{so so so}", "name", json_of_text(metric->name), "meaning",
                                                json_of_text(metric->meaning), "formula",
                                                json_of_text(metric->formula)));
    json_auto_t *root = json_pack("{si so}", "schema", 1, "events", events);
    json_dumpf(root, out, JSON_FLAGS | JSON_INDENT(2));
    fputc('\n', out);
}
