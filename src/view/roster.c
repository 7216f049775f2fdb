#include "view/roster.h"

uint32_t *roster_rows(const View *view, Side side) {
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

View *roster_widen(const View *view, Query *query) {
    *query = *view->query;
    query->inclusive = true;
    query->rows = 0;
    return view_has(view, DETAIL_CALLS)
               ? view_new(query, view->profilers[SIDE_NOW], view->profilers[SIDE_OLD], NULL)
               : NULL;
}
