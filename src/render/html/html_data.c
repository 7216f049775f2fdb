#include "render/html/html_data.h"

#include "render/html/html_code.h"
#include "render/row_text.h"
#include "render/summary.h"
#include "view/stacks.h"
#include "view/view.h"

/* Takes over the grid, which may be NULL. A cell is its text and its classes in the style sheet. */
static json_t *grid_data(Grid *taken) {
    static const char *const tones[] = {
        [TONE_PLAIN] = "plain", [TONE_STRONG] = "strong", [TONE_FAINT] = "faint",
        [TONE_GOOD] = "good",   [TONE_BAD] = "bad",       [TONE_WARM] = "warm"};
    g_autoptr(Grid) grid = taken;
    json_t *rows = json_array();
    for (size_t row = 0; grid && row < grid_rows(grid); row++) {
        json_t *cells = json_array();
        for (size_t column = 0; column < grid->columns->len; column++) {
            const GridCell *cell = grid_cell(grid, row, column);
            GridKind kind = grid_column(grid, column)->kind;
            const char *sort = kind <= GRID_TIMES ? " number" : kind == GRID_WORDS ? "" : " code";
            json_array_append_new(cells, json_pack("{ss ss ss+}", "text", cell->text, "brief", cell->brief,
                                                   "classes", tones[cell->tone], sort));
        }
        json_array_append_new(rows, cells);
    }
    return rows;
}

static void add_note(json_t *notes, const char *text, bool problem) {
    json_array_append_new(notes, json_pack("{so sb}", "text", html_text(text), "problem", problem));
}

static json_t *summary_data(const Report *report) {
    const View *view = report->view;
    json_t *notes = json_array();
    for (unsigned i = 0; i < report->notes->len; i++)
        add_note(notes, g_array_index(report->notes, Note, i).text,
                 g_array_index(report->notes, Note, i).problem);
    bool estimated = view->grouped[SIDE_NOW].graph.estimated || view->grouped[SIDE_OLD].graph.estimated;
    return json_pack("{so so ss so s[oooo] so sb}", "title", html_text(report->title), "oldTitle",
                     html_text(report->old_title), "profiler", profiler_kind_name(report_profiler(report)),
                     "facts", grid_data(summary_facts(report)), "grids", grid_data(summary_totals(report)),
                     grid_data(summary_limits(report)), grid_data(summary_culprits(report)),
                     grid_data(summary_variation(report)), "notes", notes, "estimated", estimated);
}

static json_t *measures_data(const View *view) {
    json_t *measures = json_array();
    for (unsigned i = 0; i < view->measures->len; i++) {
        const Metric *metric = g_array_index(view->measures, Measure, i).sides[SIDE_NOW];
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
    HtmlTable *table = html_table_new(view, (const char *const[]){NULL}, HTML_SELF);
    html_table_add(table, NULL, &view->total);
    html_table_add(table, NULL, &view->rest);
    return html_table_finish(table);
}

static json_t *rows_data(const View *view, HtmlNames *names) {
    static const char *const fields[] = {"name",   "file",  "object", "files", "process",
                                         "thread", "inNow", "inOld",  NULL};
    unsigned figures = HTML_SELF;
    if (view_has(view, DETAIL_CALLS))
        figures |= HTML_INCLUSIVE | (view_counts_calls(view) ? HTML_CALLS : 0U);
    HtmlTable *table = html_table_new(view, fields, figures);
    for (size_t i = 0; i < view->rows->len; i++) {
        const Row *row = row_at(view->rows, i);
        const Label *label = &row->label;
        int64_t name = html_name(names, label->function);
        int64_t file = html_name(names, label->file);
        html_table_add(table,
                       (const int64_t[]){name, file, html_name(names, label->object), row->files,
                                         label->process, label->thread, row_is_in(row, SIDE_NOW),
                                         row_is_in(row, SIDE_OLD)},
                       row);
    }
    return html_table_finish(table);
}

/* The files that a row has code from, other than the one in its label. */
static json_t *other_files_data(const View *view, HtmlNames *names) {
    static const char *const fields[] = {"row", "file", NULL};
    g_auto(Tally) pairs;
    tally_init(&pairs, 2 * sizeof(int64_t), 0);
    for (Side side = 0; side < SIDE_COUNT && view->profilers[side]; side++) {
        g_autofree uint32_t *rows = view_rows_by_node(view, side);
        for (uint32_t i = 0; i < view->profilers[side]->sites.count; i++) {
            const Site *site = profiler_site(view->profilers[side], i);
            uint32_t row = rows[view->grouped[side].graph.node_of[site->function]];
            if (row != TALLY_ABSENT && site->file && site->file != row_at(view->rows, row)->label.file)
                tally_add(&pairs, (const int64_t[]){
                                      row, html_name(names, alias_path(&view->aliases[side], site->file))});
        }
    }
    HtmlTable *table = html_table_new(view, fields, 0);
    for (uint32_t i = 0; i < pairs.count; i++)
        html_table_add(table, tally_key(&pairs, i), NULL);
    return html_table_finish(table);
}

static json_t *buckets_data(const View *view) {
    static const char *const fields[] = {"row", "low", "high", "count", NULL};
    HtmlTable *table = html_table_new(view, fields, 0);
    for (uint32_t row = 0; row < view->rows->len; row++) {
        const GArray *histogram = row_at(view->rows, row)->histogram;
        for (unsigned i = 0; histogram && i < histogram->len; i++) {
            const Bucket *bucket = &g_array_index(histogram, Bucket, i);
            html_table_add(table,
                           (const int64_t[]){row, (int64_t)MIN(bucket->low, INT64_MAX),
                                             (int64_t)MIN(bucket->high, INT64_MAX), (int64_t)bucket->calls},
                           NULL);
        }
    }
    return html_table_finish(table);
}

static int64_t index_or_none(uint32_t index) {
    return index == UINT32_MAX ? -1 : (int64_t)index;
}

static void add_stacks(json_t *page, const View *view, const char *rest, HtmlNames *names) {
    /* With one more for what each of them lost, a browser still opens the page in about a second. */
    enum { MOST_FRAMES = 120000 };
    static const char *const fields[] = {"name", "parent", "row", NULL};
    static const char pruned[] = "(pruned)";
    g_auto(Stacks) stacks;
    stacks_init(&stacks, view, rest, false);
    json_put(page, "prunedFrames", json_integer(stacks_prune(&stacks, MOST_FRAMES, pruned)));
    json_put(page, "prunedName", json_integer(html_name(names, pruned)));
    HtmlTable *table = html_table_new(view, fields, HTML_SELF);
    for (uint32_t i = 0; i < stacks.frames.count; i++) {
        const StackFrame *frame = stacks_frame(&stacks, i);
        Row row = stacks_row(&stacks, i);
        html_table_add(table,
                       (const int64_t[]){html_name(names, frame->name), index_or_none(frame->parent),
                                         index_or_none(frame->row)},
                       &row);
    }
    json_put(page, "stacks", html_table_finish(table));
    g_autofree char *warning = NULL;
    for (Side side = 0; !warning && side < SIDE_COUNT && view->profilers[side]; side++)
        warning = stacks_warning(view->profilers[side]);
    json_put(page, "stacksWarning", html_text(warning));
}

json_t *html_data(const Report *report) {
    const View *view = report->view;
    const Query *asked = view->query;
    g_autoptr(GString) rest = g_string_new(NULL);
    title_append(rest, view, &view->rest, NULL);
    g_auto(HtmlNames) names;
    html_names_init(&names);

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
        html_add_links(page, view, &names);
    if (report_profiler(report)->detail & DETAIL_LINES)
        html_add_lines(page, view, report->sources, &names);
    if (view_has(view, DETAIL_STACKS))
        add_stacks(page, view, rest->str, &names);
    json_put(page, "names", json_incref(names.texts));
    json_put(page, "briefs", json_incref(names.briefs));
    return page;
}
