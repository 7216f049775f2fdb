#include "view/view.h"

#include "base/error.h"
#include "view/diff.h"
#include "view/ranking.h"

#include <string.h>

static Value side_value(const Row *row, const Measure *measure, Side side, bool inclusive) {
    const Metric *metric = measure->sides[side];
    const int64_t *costs = inclusive ? row->sides[side].inclusive : row->sides[side].self;
    bool sum = row->label.role == ROLE_REST || row->label.role == ROLE_TOTAL;
    bool context = !row_is_in(row, SIDE_NOW) && !row_is_in(row, SIDE_OLD);
    if (!metric || context || (sum && metric->per_row) || (!costs && row_is_in(row, side)))
        return NO_VALUE;
    bool is_call = row->label.role == ROLE_CALLER || row->label.role == ROLE_CALLEE;
    return is_call && !inclusive ? NO_VALUE : metric_value(metric, costs);
}

Value row_value(const Row *row, const Measure *measure, Aspect aspect, bool inclusive) {
    if (aspect != ASPECT_DELTA)
        return side_value(row, measure, (Side)aspect, inclusive);
    return value_apply(side_value(row, measure, SIDE_NOW, inclusive), '-',
                       side_value(row, measure, SIDE_OLD, inclusive));
}

Value row_calls(const Row *row, Aspect aspect) {
    const int64_t *now = row->sides[SIDE_NOW].calls;
    const int64_t *old = row->sides[SIDE_OLD].calls;
    if (!now && !old)
        return NO_VALUE;
    return value_count((now && aspect != ASPECT_OLD ? *now : 0) +
                       (old && aspect != ASPECT_NOW ? (aspect == ASPECT_OLD ? *old : -*old) : 0));
}

bool view_find_measure(const View *view, const char *name, Measure *measure, GError **error) {
    *measure = (Measure){{metrics_find(view->metrics[SIDE_NOW], name, error)}};
    if (!measure->sides[SIDE_NOW])
        return false;
    if (!view_is_diff(view))
        return true;
    measure->sides[SIDE_OLD] = metrics_find(view->metrics[SIDE_OLD], name, NULL);
    if (!measure->sides[SIDE_OLD])
        return REFUSE(error, "the old profile has no event '%s'", name);
    return g_strcmp0(measure->sides[SIDE_OLD]->formula, measure->sides[SIDE_NOW]->formula) == 0 ||
           REFUSE(error, "the two profiles define %s differently", name);
}

static bool show(View *view, const char *name, GError **error) {
    Measure measure;
    if (!view_find_measure(view, name, &measure, error))
        return false;
    for (unsigned i = 0; i < view->measures->len; i++)
        if (g_array_index(view->measures, Measure, i).sides[SIDE_NOW] == measure.sides[SIDE_NOW])
            return true;
    g_array_append_val(view->measures, measure);
    return true;
}

static bool choose_measures(View *view, GError **error) {
    const Query *query = view->query;
    const GPtrArray *metrics = view->metrics[SIDE_NOW];
    for (unsigned i = 0; query->show && i < query->show->len; i++)
        if (!show(view, g_ptr_array_index(query->show, i), error))
            return false;

    for (size_t i = 0; !query->show && i < metrics->len; i++) {
        const Metric *metric = g_ptr_array_index(metrics, i);
        if (!metric->formula || metric->by_user)
            show(view, metric->name, NULL);
    }
    if (!view->measures->len)
        return REFUSE(error, "the two profiles have no event in common");
    view->sort = g_array_index(view->measures, Measure, 0);
    return !query->sort ||
           (view_find_measure(view, query->sort, &view->sort, error) && show(view, query->sort, error));
}

static bool row_changed(const View *view, const Row *row) {
    for (unsigned i = 0; i < view->measures->len; i++) {
        const Measure *measure = &g_array_index(view->measures, Measure, i);
        if (value_as_real(row_value(row, measure, ASPECT_DELTA, view->query->inclusive)) != 0)
            return true;
    }
    return row->children != NULL;
}

static void copy_row(const void *rows, uint32_t number, Row *row) {
    *row = *row_at(rows, number);
}

/* The first `most` rows in order, or with 0 all of them. */
static GArray *rank(View *view, const GArray *rows, size_t most, bool changes_only) {
    g_auto(Ranking) ranking;
    ranking_init(&ranking, most);
    for (uint32_t i = 0; i < rows->len; i++) {
        const Row *row = row_at(rows, i);
        Value weight = row_value(row, &view->sort, view_is_diff(view) ? ASPECT_DELTA : ASPECT_NOW,
                                 view->query->inclusive);
        if (!changes_only || row_changed(view, row))
            ranking_add(&ranking, i, row->label.role == ROLE_LINE ? NO_VALUE : weight, row->label.function);
    }
    GArray *sorted = rows_new_list(&view->grouped[SIDE_NOW]);
    ranking_fill(&ranking, copy_row, rows, sorted);
    return sorted;
}

static bool check_overflow(const View *view, const Row *row, GError **error) {
    for (unsigned i = 0; i < view->measures->len; i++) {
        const Measure *measure = &g_array_index(view->measures, Measure, i);
        Aspect aspect = view_is_diff(view) ? ASPECT_DELTA : ASPECT_NOW;
        /* A recorded count was checked when it was read. */
        if (aspect == ASPECT_NOW && !measure->sides[SIDE_NOW]->formula)
            continue;
        if (row_value(row, measure, aspect, false).kind == VALUE_OVERFLOW ||
            (view->query->inclusive && row_value(row, measure, aspect, true).kind == VALUE_OVERFLOW))
            return REFUSE(error, "%s overflows 64 bits", measure->sides[SIDE_NOW]->name);
    }
    return true;
}

static void start_rest(View *view, Side side) {
    const int64_t *totals = view->profilers[side]->totals;
    memcpy(view->rest_costs[side], totals, sizeof view->rest_costs[side]);
    view->total.sides[side] = (Figures){.self = totals, .inclusive = totals};
    view->rest.sides[side].self = view->rest_costs[side];
}

static void take_from_rest(View *view, const Row *row) {
    for (Side side = 0; side < SIDE_COUNT && view->profilers[side]; side++) {
        const int64_t *costs = row->sides[side].self;
        for (size_t column = costs ? profiler_width(view->profilers[side]) : 0; column-- > 0;)
            view->rest_costs[side][column] -= costs[column];
    }
}

static bool arrange(View *view, GError **error) {
    const Query *query = view->query;
    const Rows *all = &view->grouped[SIDE_NOW];
    view->rows = all->ranked ? all->rows
                             : rank(view, all->rows, query->rows, query->changes_only && view_is_diff(view));
    view->hidden = all->left_out + all->rows->len - view->rows->len;
    for (Side side = 0; side < SIDE_COUNT && view->profilers[side]; side++)
        start_rest(view, side);
    for (size_t i = 0; i < view->rows->len; i++) {
        rows_prefetch(view->rows, i);
        Row *row = row_at(view->rows, i);
        take_from_rest(view, row);
        if (!check_overflow(view, row, error))
            return false;
        if (row->children)
            row->children = rank(view, row->children, 0, false);
        for (size_t child = 0; row->children && child < row->children->len; child++)
            if (!check_overflow(view, row_at(row->children, child), error))
                return false;
    }
    return check_overflow(view, &view->total, error) && check_overflow(view, &view->rest, error);
}

static bool fill(View *view, GError **error) {
    const Query *query = view->query;
    const Profiler *now = view->profilers[SIDE_NOW];
    const Profiler *old = view->profilers[SIDE_OLD];
    if (!detail_require(now, query_detail(query), error) ||
        (old && !detail_require_of_old(old, query_detail(query), error)))
        return false;
    view->metrics[SIDE_NOW] = metrics_new(now, query->metrics, error);
    if (old && view->metrics[SIDE_NOW])
        view->metrics[SIDE_OLD] = metrics_new(old, query->metrics, error);
    if (!view->metrics[old ? SIDE_OLD : SIDE_NOW] || !view->metrics[SIDE_NOW] ||
        !choose_measures(view, error))
        return false;
    if (old || query->plain_names)
        aliases_init(&view->aliases[SIDE_OLD], &view->aliases[SIDE_NOW], old, now, view->names);
    for (Side side = 0; side < SIDE_COUNT && view->profilers[side]; side++)
        rows_init(&view->grouped[side], view->profilers[side], query, &view->aliases[side],
                  old ? NULL : view->sort.sides[SIDE_NOW]);
    const Pattern *patterns[] = {query->callers, query->callees, query->source,
                                 query->focus,   query->ignore,  query->opcode};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (!pattern_check(patterns[i], error))
            return false;
    if (view_is_diff(view))
        diff_join(&view->grouped[SIDE_NOW], &view->grouped[SIDE_OLD], groupings[query->by].key);
    for (Side side = 0; old && side < SIDE_COUNT; side++)
        if (view->profilers[side]->unlisted)
            diff_keep_present(&view->grouped[SIDE_NOW], side);
    return arrange(view, error);
}

View *view_new(const Query *query, const Profiler *now, const Profiler *old, GError **error) {
    g_autoptr(View) view = g_new0(View, 1);
    view->query = query;
    view->profilers[SIDE_NOW] = now;
    view->profilers[SIDE_OLD] = old;
    view->measures = g_array_new(false, false, sizeof(Measure));
    view->names = g_string_chunk_new(1 << 16);
    view->total.label.role = ROLE_TOTAL;
    view->rest.label.role = ROLE_REST;
    return fill(view, error) ? g_steal_pointer(&view) : NULL;
}

void view_free(View *view) {
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_clear_pointer(&view->metrics[side], g_ptr_array_unref);
        aliases_clear(&view->aliases[side]);
        rows_clear(&view->grouped[side]);
    }
    g_array_unref(view->measures);
    g_string_chunk_free(view->names);
    g_free(view);
}

uint32_t *view_rows_by_node(const View *view, Side side) {
    const Graph *graph = &view->grouped[side].graph;
    uint32_t *rows = g_new(uint32_t, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        rows[node] = TALLY_ABSENT;
    /* A diff gives a row the label of one side only, but its figures still point into each side's graph. */
    for (uint32_t i = 0; i < view->rows->len; i++) {
        const int64_t *inclusive = row_at(view->rows, i)->sides[side].inclusive;
        if (inclusive)
            rows[(size_t)(inclusive - graph_inclusive(graph, 0)) / graph->nodes.width] = i;
    }
    return rows;
}

View *view_widen(const View *view, Query *query) {
    *query = *view->query;
    query->inclusive = true;
    query->rows = 0;
    return view_has(view, DETAIL_CALLS)
               ? view_new(query, view->profilers[SIDE_NOW], view->profilers[SIDE_OLD], NULL)
               : NULL;
}
