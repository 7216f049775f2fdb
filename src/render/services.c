/* The JSON that benchmark-tracking services take: the totals, or for regions each row. */
#include "render/json.h"
#include "render/report.h"

#include <string.h>

typedef void AddFigure(json_t *root, const char *benchmark, const Metric *metric, json_t *value);

static void add_row(json_t *root, AddFigure *add, const View *view, const char *benchmark, const Row *row) {
    FOR_EACH (const Measure, measure, view->measures) {
        Value value = row_value(row, measure, ASPECT_NOW, false);
        if (value_known(value))
            add(root, benchmark, measure->sides[SIDE_NOW], json_of_value(value));
    }
}

static void print_figures(FILE *out, const Report *report, json_t *root, AddFigure *add) {
    const View *view = report->view;
    const char *title = report->title ? report->title : "profile";
    bool regions = report_profiler(report)->kind == PROFILER_REGIONS;
    if (!regions)
        add_row(root, add, view, title, &view->total);
    for (size_t i = 0; regions && i < view->rows->len; i++) {
        g_autofree char *benchmark = g_strconcat(title, " ", row_at(view->rows, i)->label.function, NULL);
        add_row(root, add, view, benchmark, row_at(view->rows, i));
    }
    json_dumpf(root, out, JSON_FLAGS | JSON_INDENT(2));
    fputc('\n', out);
    json_decref(root);
}

/* The original Bencher Metric Format, which every release of Bencher reads. */
static void add_to_bencher(json_t *root, const char *benchmark, const Metric *metric, json_t *value) {
    json_auto_t *name = json_of_text(benchmark);
    if (!json_object_get(root, json_string_value(name)))
        json_put(root, benchmark, json_object());
    json_t *measures = json_object_get(root, json_string_value(name));
    json_put(measures, strcmp(metric->name, "Ir") == 0 ? "instructions" : metric->name,
             json_pack("{so}", "value", value));
}

void bencher_write(FILE *out, const Report *report) {
    print_figures(out, report, json_object(), add_to_bencher);
}

/* github-action-benchmark's customSmallerIsBetter. */
static void add_to_github(json_t *root, const char *benchmark, const Metric *metric, json_t *value) {
    g_autofree char *name = g_strconcat(benchmark, " ", metric->name, NULL);
    json_array_append_new(root, json_pack("{so so so}", "name", json_of_text(name), "unit",
                                          json_of_text(metric->unit ? metric->unit : metric->name), "value",
                                          value));
}

void github_benchmark_write(FILE *out, const Report *report) {
    print_figures(out, report, json_array(), add_to_github);
}
