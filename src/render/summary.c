#include "render/summary.h"

#include "base/text.h"

#include <string.h>

static bool has_cache_grid(const View *view) {
    const Profiler *profiler = view->profilers[SIDE_NOW];
    return !view_is_diff(view) &&
           (view->query->of_data || profiler_cache_counts(profiler, profiler->totals, &(CacheCounts){0}));
}

static void add_fact(Grid *grid, const char *caption, const char *text, Tone tone) {
    grid_add_text(grid, caption, TONE_FAINT);
    grid_add_text(grid, text, tone);
}

static void add_status(Grid *grid, const char *caption, const View *view, Side side) {
    const Ending *ending = &view->profilers[side]->ending;
    g_autofree char *how = ending_describe(ending);
    g_autofree char *text = NULL;
    if (ending_failed(ending) || ending->accepted)
        text = g_strdup_printf("%s: the program %s",
                               !view->complete[side] ? "INCOMPLETE"
                               : ending->accepted    ? "accepted"
                                                     : "FAILED",
                               how);
    else if (!view->complete[side])
        text = g_strdup("INCOMPLETE: part of the run is not counted");
    if (text)
        add_fact(grid, caption, text, view->complete[side] && ending->accepted ? TONE_WARM : TONE_BAD);
}

static void add_total(Grid *grid, const View *view, const char *caption, const Metric *metric) {
    const Profiler *profiler = view->profilers[SIDE_NOW];
    Style style = figure_style(metric, profiler);
    grid_add_text(grid, caption, TONE_FAINT);
    GridCell *cell = grid_add_figure(grid, metric_value(metric, profiler->totals), style, false);
    cell->tone = TONE_STRONG;
    if (style != STYLE_TIME)
        cell->brief = cell->text;
}

Grid *summary_facts(const Report *report) {
    const View *view = report->view;
    const Profiler *profiler = report_profiler(report);
    Grid *grid = grid_new(true);
    g_array_append_vals(grid->columns, (GridColumn[]){{GRID_WORDS, 0}, {GRID_WORDS, 0}}, 2);
    if (view_is_diff(view))
        add_status(grid, "Old status", view, SIDE_OLD);
    add_status(grid, "Status", view, SIDE_NOW);
    const char *scope = setup_scope(&profiler->setup);
    if (strcmp(scope, SCOPE_WHOLE) != 0)
        add_fact(grid, "Counted", scope, TONE_PLAIN);
    g_autofree char *inputs = g_strdup_printf("%u, summed", profiler->inputs);
    if (profiler->inputs > 1)
        add_fact(grid, "Files", inputs, TONE_PLAIN);
    if (has_cache_grid(view) && !view->query->of_data)
        add_total(grid, view, "Memory accesses", metrics_find(view->metrics[SIDE_NOW], "accesses", NULL));
    for (unsigned i = 0; !view_is_diff(view) && i < view->measures->len; i++) {
        const Metric *metric = g_array_index(view->measures, Measure, i).sides[SIDE_NOW];
        bool elsewhere = has_cache_grid(view) && !metric->formula && metric->traits & EVENT_CACHEGRINDS;
        bool minor = (profiler->kind == PROFILER_REGIONS ||
                      (view->query->of_data && !view->query->show && !metric->by_user)) &&
                     !metric->caption;
        if (!metric->per_row && !elsewhere && !minor)
            add_total(grid, view, metric->caption ? metric->caption : metric->name, metric);
    }
    return grid;
}

static Value sum_of(int64_t fetches, int64_t reads, int64_t writes) {
    return value_apply(value_apply(value_count(fetches), '+', value_count(reads)), '+', value_count(writes));
}

static Grid *cache_grid(const View *view) {
    const Profiler *profiler = view->profilers[SIDE_NOW];
    CacheCounts all = {0};
    const int64_t *reads = profiler->totals + DATA_READS;
    const int64_t *writes = profiler->totals + DATA_WRITES;
    if (view->query->of_data)
        all = (CacheCounts){.Dr = reads[0], reads[1], reads[2], writes[0], writes[1], writes[2]};
    else
        profiler_cache_counts(profiler, profiler->totals, &all);
    const struct {
        const char *caption;
        Value accesses;
        Value misses[2];
    } rows[] = {
        {"Instruction fetches", value_count(all.Ir), {value_count(all.I1mr), value_count(all.ILmr)}},
        {"Reads", value_count(all.Dr), {value_count(all.D1mr), value_count(all.DLmr)}},
        {"Writes", value_count(all.Dw), {value_count(all.D1mw), value_count(all.DLmw)}},
        {"All",
         sum_of(all.Ir, all.Dr, all.Dw),
         {sum_of(all.I1mr, all.D1mr, all.D1mw), sum_of(all.ILmr, all.DLmr, all.DLmw)}},
    };
    static const char *const headings[] = {"Accesses", "L1 misses", "rate", "LL misses", "rate"};
    Grid *grid = grid_new(true);
    grid_add_column(grid, "", GRID_WORDS, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        grid_add_column(grid, headings[i], GRID_NUMBERS,
                        i == 0                             ? 0
                        : strcmp(headings[i], "rate") == 0 ? 2
                                                           : 1);
    for (size_t row = view->query->of_data ? 1 : 0; row < G_N_ELEMENTS(rows); row++) {
        Value accesses = rows[row].accesses;
        grid_add_text(grid, rows[row].caption, TONE_FAINT);
        grid_add_figure(grid, accesses, STYLE_COUNT, false);
        for (size_t level = 0; level < 2; level++) {
            grid_add_figure(grid, rows[row].misses[level], STYLE_COUNT, false);
            grid_add_figure(grid, value_percent(rows[row].misses[level], accesses), STYLE_RATE, false);
        }
    }
    return grid;
}

static void add_change_columns(Grid *grid, bool diff) {
    if (diff)
        grid_add_column(grid, "old", GRID_NUMBERS, 2);
    grid_add_column(grid, diff ? "new" : "measured", GRID_NUMBERS, diff);
    if (diff) {
        grid_add_column(grid, "change", GRID_NUMBERS, 0);
        grid_add_column(grid, "%", GRID_NUMBERS, 1);
    }
}

static void add_change(Grid *grid, bool diff, Value old, Value now, Style style) {
    grid_add_change(grid, diff, old, now, value_apply(now, '-', old), style);
}

Grid *summary_totals(const Report *report) {
    const View *view = report->view;
    if (!view_is_diff(view))
        return has_cache_grid(view) ? cache_grid(view) : NULL;
    Grid *grid = grid_new(true);
    grid_add_column(grid, "Total", GRID_WORDS, 0);
    add_change_columns(grid, true);
    FOR_EACH (const Measure, measure, view->measures) {
        grid_add_text(grid, measure->sides[SIDE_NOW]->name, TONE_PLAIN);
        add_change(grid, true, row_value(&view->total, measure, ASPECT_OLD, false),
                   row_value(&view->total, measure, ASPECT_NOW, false),
                   figure_style(measure->sides[SIDE_NOW], report_profiler(report)));
    }
    return grid;
}

Grid *summary_limits(const Report *report) {
    if (!report->verdicts->len)
        return NULL;
    bool diff = view_is_diff(report->view);
    Grid *grid = grid_new(true);
    bool of_functions = false;
    for (unsigned i = 0; i < report->verdicts->len; i++)
        of_functions |= g_array_index(report->verdicts, Verdict, i).cost != NULL;
    grid_add_column(grid, "Limit", GRID_CODE, 0);
    if (of_functions)
        grid_add_column(grid, "Cost", GRID_WORDS, 0);
    add_change_columns(grid, diff);
    grid_add_column(grid, "Result", GRID_WORDS, 0);
    FOR_EACH (const Verdict, verdict, report->verdicts) {
        grid_add_text(grid, verdict->limit->text, TONE_PLAIN);
        if (of_functions)
            grid_add_text(grid, verdict->cost ? verdict->cost : "total", TONE_PLAIN);
        add_change(grid, diff, verdict->old, verdict->now,
                   figure_style(verdict->metric, report_profiler(report)));
        grid_add_text(grid,
                      verdict->unsure   ? "NOT JUDGED"
                      : verdict->passed ? "passed"
                                        : "EXCEEDED",
                      verdict->passed ? TONE_GOOD : TONE_BAD);
    }
    return grid;
}

static void add_function(Grid *grid, const char *file, const char *function) {
    g_autofree char *name =
        g_strconcat(file ? text_file_name(file) : "", file ? ":" : "", function ? function : "???", NULL);
    grid_add_text(grid, name, TONE_PLAIN);
}

Grid *summary_culprits(const Report *report) {
    g_autoptr(Grid) grid = grid_new(true);
    grid_add_column(grid, "Exceeded", GRID_CODE, 1);
    grid_add_column(grid, "by", GRID_NUMBERS, 0);
    grid_add_column(grid, "in", GRID_NAMES, 0);
    FOR_EACH (const Verdict, verdict, report->verdicts) {
        for (const Culprit *culprit = verdict->culprits; culprit < verdict->culprits + verdict->culprit_count;
             culprit++) {
            grid_add_text(grid, culprit == verdict->culprits ? verdict->limit->text : NULL, TONE_PLAIN);
            grid_add_figure(grid, culprit->amount, figure_style(verdict->metric, report_profiler(report)),
                            verdict->limit->kind != BOUND_CAP);
            add_function(grid, culprit->row->label.kind ? NULL : culprit->row->label.file,
                         row_name(culprit->row));
        }
        if (verdict->under) {
            grid_add_text(grid, NULL, TONE_PLAIN);
            grid_add_text(grid, "under", TONE_FAINT);
            add_function(grid, NULL, verdict->under);
        }
    }
    return grid_rows(grid) > 1 ? g_steal_pointer(&grid) : NULL;
}

static void add_range(Grid *grid, const Range *range) {
    grid_add_text(grid, range->event, TONE_PLAIN);
    grid_add_figure(grid, value_count(range->least), STYLE_COUNT, false);
    grid_add_figure(grid, value_count(range->most), STYLE_COUNT, false);
    grid_add_figure(grid, value_count(range->most - range->least), STYLE_COUNT, false);
}

Grid *summary_variation(const Report *report) {
    enum { MOST_FUNCTIONS = 10 };
    const Variation *variation = report->variation;
    if (!variation)
        return NULL;
    Grid *grid = grid_new(true);
    g_autofree char *heading = g_strdup_printf("Over %u runs", variation->runs);
    grid_add_column(grid, heading, GRID_WORDS, 0);
    grid_add_column(grid, "least", GRID_NUMBERS, 1);
    grid_add_column(grid, "most", GRID_NUMBERS, 1);
    grid_add_column(grid, "spread", GRID_NUMBERS, 0);
    grid_add_column(grid, "in", GRID_NAMES, 0);
    for (unsigned i = 0; i < variation->totals->len; i++) {
        add_range(grid, &g_array_index(variation->totals, Range, i));
        grid_add_text(grid, "(total)", TONE_FAINT);
    }
    for (unsigned i = 0; i < MIN(variation->functions->len, MOST_FUNCTIONS); i++) {
        const Range *range = &g_array_index(variation->functions, Range, i);
        add_range(grid, range);
        add_function(grid, range->file, range->name);
    }
    return grid;
}

char *verdict_describe(const Verdict *verdict, const Profiler *profiler) {
    Style style = figure_style(verdict->metric, profiler);
    bool cap = verdict->limit->kind == BOUND_CAP;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "the limit %s was exceeded: %s%s%s %s ", verdict->limit->text,
                    verdict->cost ? verdict->cost : "", verdict->cost ? " " : "", verdict->metric->name,
                    cap ? "is" : "went from");
    if (!cap) {
        figure_append(text, verdict->old, style, 0);
        g_string_append(text, " to ");
    }
    figure_append(text, verdict->now, style, 0);
    for (size_t i = 0; i < MIN(verdict->culprit_count, 3); i++) {
        const Culprit *culprit = &verdict->culprits[i];
        g_autofree char *name =
            shorten_name(row_name(culprit->row) ? row_name(culprit->row) : "???", LONGEST_CULPRIT);
        g_string_append_printf(text, "%s%s (", i ? ", " : ", mostly in ", name);
        figure_append(text, culprit->amount, style, cap ? 0 : FIGURE_SIGNED);
        g_string_append_c(text, ')');
    }
    g_autofree char *under = verdict->under ? shorten_name(verdict->under, LONGEST_CULPRIT) : NULL;
    if (under)
        g_string_append_printf(text, ", under %s", under);
    return g_string_free(text, false);
}
