/* The answer to a query: sorted rows of one profile, or of two side by side. */
#ifndef CPROF_VIEW_VIEW_H
#define CPROF_VIEW_VIEW_H

#include "model/metric.h"
#include "symbols/disassemble.h"
#include "view/rows.h"

/* One metric, as each profile computes it: their columns may differ. SIDE_OLD is NULL without a diff. */
typedef struct {
    const Metric *sides[SIDE_COUNT];
} Measure;

/* Which figure of a row is meant. The first two are the sides. */
typedef enum { ASPECT_NOW, ASPECT_OLD, ASPECT_DELTA } Aspect;

typedef struct {
    const Query *query;
    const Profiler *profilers[SIDE_COUNT]; /* as the query derives them; SIDE_OLD is NULL without a diff */
    bool complete[SIDE_COUNT];             /* the profile is, and it determines all that the view shows */
    GPtrArray *metrics[SIDE_COUNT];
    GArray *measures; /* of Measure: those shown */
    Measure sort;

    GArray *rows; /* of Row: those shown, in order */
    Row total;
    Row rest;      /* what the rows shown leave of the total */
    size_t hidden; /* the rows in the rest, not counting what filters removed */

    GArray *notes; /* of Note: the new profile's, then those about this view */

    Pattern *scope; /* the functions of --only, if no calls but theirs were counted; else NULL */
    GStringChunk *names;
    GPtrArray *derived; /* the profiles that it made */
    Disassembly *code[SIDE_COUNT];
    Aliases aliases[SIDE_COUNT];
    Rows grouped[SIDE_COUNT]; /* joined in SIDE_NOW */
    Tally tree;               /* the costs of a tree's nodes */
    int64_t rest_costs[SIDE_COUNT][MAX_EVENTS];
} View;

/* `old` may be NULL. The view copies the query, and borrows what that points to, and the profiles. */
View *view_new(const Query *query, const Profiler *now, const Profiler *old, GError **error);
void view_free(View *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

/* `side` is SIDE_NOW, and in a diff then SIDE_OLD, of anything that has `profilers`. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): `side` is a name
#define FOR_EACH_SIDE(side, of) for (Side side = 0; side < SIDE_COUNT && (of)->profilers[side]; side++)

static inline bool view_is_diff(const View *view) {
    return view->profilers[SIDE_OLD] != NULL;
}

/* Whether every profile of the view has this Detail. */
static inline bool view_has(const View *view, unsigned detail) {
    return !(detail & ~view->profilers[SIDE_NOW]->detail) &&
           !(view_is_diff(view) && detail & ~view->profilers[SIDE_OLD]->detail);
}

/* Samples and stacks have the costs of calls, but not their number. */
static inline bool view_counts_calls(const View *view) {
    bool counts = !view->query->tree;
    FOR_EACH_SIDE (side, view)
        counts &= !profiler_is_sampled(view->profilers[side]) && !view->profilers[side]->uncounted_calls;
    return counts;
}

/* The same for one row. No call to a function of --only is outside it, so Callgrind counts those rightly. */
static inline bool view_counts_calls_of(const View *view, const Row *row) {
    return view_counts_calls(view) || (!row_is_call(row) && pattern_match(view->scope, row->label.function) &&
                                       row->sides[SIDE_NOW].calls && *row->sides[SIDE_NOW].calls);
}

/* Finds a metric that both profiles have. */
bool view_find_measure(const View *view, const char *name, Measure *measure, GError **error);

/* For each node of the side's graph, its index in the view's rows, or TALLY_ABSENT. The caller frees it. */
uint32_t *view_rows_by_node(const View *view, Side side);

/* Works out the total and the remainder, once the rows are chosen. */
void view_sum_rest(View *view);

#define view_note(view, problem, ...) notes_add((view)->notes, (view)->names, UINT_MAX, problem, __VA_ARGS__)

Value row_value(const Row *row, const Measure *measure, Aspect aspect, bool inclusive);
Value row_calls(const Row *row, Aspect aspect);

#endif
