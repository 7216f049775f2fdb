#include "view/limit.h"

#include "base/error.h"
#include "model/scope.h"
#include "view/selection.h"

#include <string.h>

static bool parse_bound(Limit *limit, const char *text) {
    /* "+2%", "-0.5%", "+1_000" or "5,000,000" */
    Pattern *bound = pattern_constant("^([-+])?(\\d+(?:[,_]\\d{3})*)(?:\\.(\\d{1,9}))?(%)?\\z");
    /* A percentage with no sign could be a cap on a rate or a relative bound. */
    if (!pattern_match(bound, text) || (pattern_at(bound, 4) && !pattern_at(bound, 1)))
        return false;
    limit->kind = pattern_at(bound, 4) ? BOUND_PERCENT : pattern_at(bound, 1) ? BOUND_CHANGE : BOUND_CAP;
    limit->denominator = limit->kind == BOUND_PERCENT ? 100 : 1;
    const char *fraction = pattern_at(bound, 3);
    for (const char *at = text; *at; at++) {
        if (!g_ascii_isdigit(*at))
            continue;
        if (__builtin_mul_overflow(limit->numerator, 10, &limit->numerator) ||
            __builtin_add_overflow(limit->numerator, *at - '0', &limit->numerator))
            return false;
        if (fraction && at >= fraction)
            limit->denominator *= 10;
    }
    if (*text == '-')
        limit->numerator = -limit->numerator;
    return true;
}

static const char *const cost_names[] = {
    [COST_SELF] = "self", [COST_INCLUSIVE] = "inclusive", [COST_DATA] = "data"};

/* Divides the text before the = at `event`, which is its start or follows a colon. */
static void divide_at(Limit *limit, const char *event) {
    g_free(limit->functions);
    g_free(limit->event);
    limit->functions = event > limit->text ? g_strndup(limit->text, (size_t)(event - limit->text) - 1) : NULL;
    limit->cost = COST_UNNAMED;
    for (CostKind cost = COST_SELF; cost <= COST_DATA && !limit->cost; cost++) {
        size_t length = strlen(cost_names[cost]);
        if (g_ascii_strncasecmp(event, cost_names[cost], length) == 0 && event[length] == '.') {
            limit->cost = cost;
            event += length + 1;
        }
    }
    limit->event = g_strndup(event, (size_t)(strrchr(event, '=') - event));
}

/* Chooses the longest ending that names one of the `metrics`, or else what follows the last colon. */
static void divide(Limit *limit, const GPtrArray *metrics) {
    const char *equals = strrchr(limit->text, '=');
    for (const char *event = limit->text;;) {
        divide_at(limit, event);
        const char *colon = memchr(event, ':', (size_t)(equals - event));
        if (!colon || (metrics && metrics_find(metrics, limit->event, NULL)))
            return;
        event = colon + 1;
    }
}

Limit *limit_new(const char *text, GError **error) {
    Limit *limit = g_new0(Limit, 1);
    limit->text = g_strdup(text);
    const char *equals = strrchr(text, '=');
    if (equals && parse_bound(limit, equals + 1))
        divide(limit, NULL);
    if (limit->event && *limit->event)
        return limit;
    (void)REFUSE(error, "'%s': write [FUNCTION_RE:]EVENT=BOUND, with a bound such as +2%%, +1000 or 5000000",
                 text);
    limit_free(limit);
    return NULL;
}

void limit_free(Limit *limit) {
    g_free(limit->functions);
    g_free(limit->text);
    g_free(limit->event);
    g_free(limit);
}

static bool find_measure(const Limit *limit, const View *view, Measure *measure, GError **error) {
    if (view_find_measure(view, limit->event, measure, limit->kind == BOUND_CAP ? NULL : error))
        return true;
    /* A cap needs nothing of the old profile. */
    return limit->kind == BOUND_CAP && metrics_find(view->metrics[SIDE_NOW], limit->event, error);
}

static bool is_of_regions(const View *view) {
    return view->profilers[SIDE_NOW]->kind == PROFILER_REGIONS;
}

static bool counted_differently(const View *view, const Metric *metric, unsigned traits) {
    const char *counting = profiler_counts_like(view->profilers[SIDE_OLD]);
    return metric->traits & traits &&
           (strcmp(counting, profiler_counts_like(view->profilers[SIDE_NOW])) != 0 ||
            strcmp(counting, SETTING_MIXED) == 0);
}

/* The first release's fast engine had Callgrind's totals, but left stubs out of their callers. */
static bool has_stubs_apart(const Profiler *profiler) {
    return profiler->kind == PROFILER_CACHEGRIND && profiler_find_event(profiler, "Dr") < 0 &&
           setup_engine_has(&profiler->setup, COUNTS_AS_STOCK);
}

static bool refuse_counting(const View *view, const char *what, GError **error) {
    return REFUSE(
        error, "%s, as the simulator was '%s' and is '%s', which count differently; record both alike", what,
        profiler_counts_like(view->profilers[SIDE_OLD]), profiler_counts_like(view->profilers[SIDE_NOW]));
}

static bool check_comparison(const Limit *limit, const View *view, const Metric *metric, GError **error) {
    const Profiler *now = view->profilers[SIDE_NOW];
    const Profiler *old = view->profilers[SIDE_OLD];
    if (!old)
        return REFUSE(
            error,
            "a change needs something to compare with; add --baseline FILE, or drop the sign for a cap");
    if (strcmp(setup_scope(&old->setup), setup_scope(&now->setup)) != 0)
        return REFUSE(error, "the old profile counted '%s' and the new one '%s'; record both alike",
                      setup_scope(&old->setup), setup_scope(&now->setup));
    if ((old->detail ^ now->detail) & DETAIL_REGIONS && !scope_is_of_regions(setup_scope(&now->setup)))
        return REFUSE(error,
                      "only the %s profile was recorded --by region, which leaves out libcprof's own "
                      "work; record both alike",
                      old->detail & DETAIL_REGIONS ? "old" : "new");
    g_autofree char *seeds = setup_seed_conflict(&old->setup, &now->setup);
    if (seeds)
        return REFUSE(error, "%s; record both alike", seeds);
    g_autofree char *conflict =
        metric->traits & EVENT_MISS ? setup_cache_conflict(&old->setup, &now->setup) : NULL;
    if (conflict)
        return REFUSE(error, "cache misses cannot be compared, as %s; record both alike", conflict);
    if (counted_differently(view, metric, EVENT_SIMULATED | EVENT_BRANCH))
        return refuse_counting(view, "memory accesses and branches cannot be compared", error);
    if (limit->functions && counted_differently(view, metric, EVENT_INSTRUCTIONS))
        return refuse_counting(view, "a function's instructions cannot be compared", error);
    if (limit->functions && has_stubs_apart(old) != has_stubs_apart(now))
        return REFUSE(error, "a function's instructions cannot be compared, as the fast engine of cprof "
                             "0.1.0 did not count calls into libraries for their caller; record both alike");
    return limit->cost != COST_INCLUSIVE || detail_require(old, DETAIL_CALLS, error) ||
           side_blame(SIDE_OLD, error);
}

static bool check_functions(const Limit *limit, const View *view, const Query *shown, GError **error) {
    const Profiler *now = view->profilers[SIDE_NOW];
    const Profiler *old = view->profilers[SIDE_OLD];
    g_autoptr(Pattern) names = pattern_new(limit->functions, error);
    if (!names)
        return false;
    if (now->unlisted || (old && old->unlisted && limit->kind != BOUND_CAP))
        return REFUSE(error,
                      "annotate text may lack these functions, cut by its threshold; use the raw profile");
    const char *bound = limit->text + strlen(limit->functions) + 1;
    if ((shown->inclusive || shown->by == BY_DATA) && !limit->cost)
        return REFUSE(error, "the rows show %s, so say which is meant: '%s:%s.%s' or '%s:self.%s'",
                      shown->inclusive ? "inclusive costs" : "data", limit->functions,
                      cost_names[shown->inclusive ? COST_INCLUSIVE : COST_DATA], bound, limit->functions,
                      bound);
    return limit->cost != COST_INCLUSIVE || detail_require(now, DETAIL_CALLS, error);
}

static bool check(Limit *limit, const View *view, const Query *shown, GError **error) {
    divide(limit, view->metrics[SIDE_NOW]);
    Measure measure;
    if (!find_measure(limit, view, &measure, error))
        return false;
    if (measure.sides[SIDE_NOW]->per_row && !limit->functions)
        return REFUSE(error, "%s has no total; name a region, as in 'parse:%s'", limit->event, limit->text);
    if (limit->cost && is_of_regions(view))
        return REFUSE(error,
                      "a region's times are told apart by their events, total_ns and self_ns; drop '%s.'",
                      cost_names[limit->cost]);
    if (limit->cost == COST_DATA && !limit->functions)
        return REFUSE(error, "name the data, as in '^table$:%s'", limit->text);
    if (limit->cost && !limit->functions)
        return REFUSE(error, "a total has no %s cost; name a function, as in '^parse$:%s'",
                      cost_names[limit->cost], limit->text);
    return (!limit->functions || check_functions(limit, view, shown, error)) &&
           (limit->kind == BOUND_CAP || check_comparison(limit, view, measure.sides[SIDE_NOW], error));
}

bool limit_check(Limit *limit, const View *view, const Query *shown, GError **error) {
    return check(limit, view, shown, error) || PREFIX_ERROR(error, "--limit '%s': ", limit->text);
}

static bool within(const Limit *limit, Value old, Value now) {
    if (limit->kind == BOUND_CAP)
        old = value_count(0);
    if (old.kind == VALUE_COUNT && now.kind == VALUE_COUNT) {
        __extension__ __int128 before = old.count;
        return (now.count - before) * limit->denominator <=
               limit->numerator * (limit->kind == BOUND_PERCENT ? ABS(before) : 1);
    }
    double before = value_as_real(old);
    double allowed = (double)limit->numerator / (double)limit->denominator *
                     (limit->kind == BOUND_PERCENT ? ABS(before) : 1);
    /* Equality passes, also where the two sides round differently. */
    return value_as_real(now) - before <= allowed + 4 * DBL_EPSILON * MAX(ABS(before), ABS(allowed));
}

/* Whether an error of a hundredth, which two ways of counting instructions can make, might flip the verdict.
 */
static bool is_close(const Limit *limit, Value old, Value now) {
    Value margin = {.kind = VALUE_REAL, .real = MAX(ABS(value_as_real(old)), ABS(value_as_real(now))) / 100};
    return within(limit, old, value_apply(now, '+', margin)) !=
           within(limit, old, value_apply(now, '-', margin));
}

static int largest_first(const void *one, const void *other) {
    return value_compare(((const Culprit *)other)->amount, ((const Culprit *)one)->amount);
}

/* A function with under a hundredth of the first one's amount explains nothing, and would only distract. */
static void choose_culprits(Verdict *verdict, GArray *all) {
    g_array_sort(all, largest_first);
    FOR_EACH (const Culprit, culprit, all) {
        double amount = value_as_real(culprit->amount);
        if (verdict->culprit_count < MAX_CULPRITS && amount > 0 &&
            amount >= value_as_real(verdict->culprits[0].amount) / 100)
            verdict->culprits[verdict->culprit_count++] = *culprit;
    }
}

/* A rate is not the sum of its rows, so a row is charged with how far the rate would fall without the
 * row's change, or for a cap without the row. */
static Value share_of(const Row *row, const Row *sum, const Measure *measure, const View *view, bool cap) {
    const Metric *metric = measure->sides[SIDE_NOW];
    if (metric->additive || metric->per_row)
        return row_value(row, measure, cap ? ASPECT_NOW : ASPECT_DELTA, false);
    const Profiler *now = view->profilers[SIDE_NOW];
    int64_t without[MAX_EVENTS];
    for (size_t i = 0; i < profiler_width(now); i++) {
        const int64_t *before = cap ? NULL : row->sides[SIDE_OLD].self;
        int column =
            before ? profiler_find_event(view->profilers[SIDE_OLD], profiler_event(now, i)->name) : -1;
        without[i] =
            sum->sides[SIDE_NOW].self[i] - (row->sides[SIDE_NOW].self ? row->sides[SIDE_NOW].self[i] : 0);
        if (column >= 0 && __builtin_add_overflow(without[i], before[column], &without[i]))
            return NO_VALUE;
    }
    return value_apply(row_value(sum, measure, ASPECT_NOW, false), '-', metric_value(metric, without));
}

/* For each node of the new graph, the growth of the culprits that it is or leads to. */
static double *growth_below(const Graph *graph, const Verdict *verdict) {
    double *growth = g_new0(double, graph->nodes.count);
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const Row *row = verdict->culprits[i].row;
        g_autofree bool *culprit = g_new0(bool, graph->nodes.count);
        if (row_is_in(row, SIDE_NOW))
            culprit[row->sides[SIDE_NOW].node] = true;
        g_autofree uint32_t *callers = graph_reach(graph, culprit, true);
        for (uint32_t node = 0; node < graph->nodes.count; node++)
            if (culprit[node] || callers[node] != TALLY_ABSENT)
                growth[node] += value_as_real(verdict->culprits[i].amount);
    }
    return growth;
}

/* Growth often shows in malloc or memcpy, when the change was to a function that calls them. This is the
 * innermost function that leads to the culprits and grew with them, from the user's own code if possible. */
static const char *find_cause(const View *view, const Measure *measure, const Verdict *verdict) {
    static const double nearly_all = 0.9;
    double growth = value_as_real(value_apply(verdict->now, '-', verdict->old));
    if (!verdict->culprit_count || growth <= 0 || !verdict->metric->additive ||
        !view_has(view, DETAIL_CALLS) || view->query->by == BY_DATA)
        return NULL;
    const Graph *graph = &view->grouped[SIDE_NOW].graph;
    g_autofree double *below = growth_below(graph, verdict);
    double of_culprits = 0;
    for (size_t i = 0; i < verdict->culprit_count; i++)
        of_culprits += value_as_real(verdict->culprits[i].amount);
    const Row *best = NULL;
    bool best_is_own = false;
    FOR_EACH (const Row, row, view->rows) {
        if (!row_is_in(row, SIDE_NOW) || below[row->sides[SIDE_NOW].node] < nearly_all * of_culprits ||
            value_as_real(row_value(row, measure, ASPECT_DELTA, true)) < nearly_all * growth)
            continue;
        bool own = row_is_own(row);
        if (!best || own > best_is_own ||
            (own == best_is_own && value_compare(row_value(row, measure, ASPECT_NOW, true),
                                                 row_value(best, measure, ASPECT_NOW, true)) < 0)) {
            best = row;
            best_is_own = own;
        }
    }
    return best && best != verdict->culprits[0].row ? best->label.function : NULL;
}

/* What a limit covers of each of the view's rows. */
typedef struct {
    Row *rows;                  /* parallel to the view's, with just their self figures */
    int64_t *costs[SIDE_COUNT]; /* that those point into */
    size_t matches;             /* in the new profile */
} Coverage;

static void coverage_clear(Coverage *coverage) {
    g_free(coverage->rows);
    g_free(coverage->costs[SIDE_NOW]);
    g_free(coverage->costs[SIDE_OLD]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Coverage, coverage_clear)

static bool cover_functions(Coverage *coverage, const Limit *limit, Pattern *names, const View *view,
                            Side side, GError **error) {
    const Profiler *profiler = view->profilers[side];
    const Graph *graph = &view->grouped[side].graph;
    bool with_copies =
        limit->kind == BOUND_CAP ? profiler->detail & DETAIL_INLINED : view_has(view, DETAIL_INLINED);
    g_auto(Selection) selection;
    selection_init(&selection, profiler, names, &view->aliases[side], with_copies);
    g_autofree int64_t *costs = limit->cost == COST_INCLUSIVE ? selection_inclusive_costs(&selection)
                                                              : selection_self_costs(&selection);
    if (!costs)
        return REFUSE(
            error,
            "these functions recurse or call one another through others, and the %s's calls give only an "
            "upper bound on their cost; record it with --stacks",
            side == SIDE_OLD ? "old profile" : "profile");
    int64_t *by_node = coverage->costs[side] = g_new0(int64_t, graph->nodes.count * graph->width);
    for (uint32_t i = 0; i < profiler->functions.count; i++)
        counts_add(by_node + graph->node_of[i] * graph->width, costs + i * graph->width, graph->width);
    for (size_t i = 0; i < view->rows->len; i++)
        if (row_is_in(row_at(view->rows, i), side))
            coverage->rows[i].sides[side].self =
                by_node + row_at(view->rows, i)->sides[side].node * graph->width;
    coverage->matches += side == SIDE_NOW && selection.has_copies;
    return true;
}

static bool cover(Coverage *coverage, const Limit *limit, const View *view, GError **error) {
    g_autoptr(Pattern) names = limit->functions ? pattern_fixed(limit->functions) : NULL;
    bool of_functions = names && !is_of_regions(view) && limit->cost != COST_DATA;
    bool vanished = false;
    coverage->rows = g_new0(Row, view->rows->len);
    for (size_t i = 0; i < view->rows->len; i++) {
        const Row *row = row_at(view->rows, i);
        if (names && !pattern_match(names, row_name(row)))
            continue;
        coverage->matches += row_is_in(row, SIDE_NOW);
        vanished |= !row_is_in(row, SIDE_NOW);
        coverage->rows[i] = *row;
    }
    if (of_functions && !cover_functions(coverage, limit, names, view, SIDE_NOW, error))
        return false;
    /* A cap only shows the old figure, and does not need it. */
    bool cap = limit->kind == BOUND_CAP;
    if (of_functions && view_is_diff(view) &&
        !cover_functions(coverage, limit, names, view, SIDE_OLD, cap ? NULL : error) && !cap)
        return false;
    if (!pattern_check(names, error))
        return false;
    if (names && !coverage->matches && limit->cost == COST_DATA)
        return REFUSE(error, "no data that the %sprogram touched matches '%s'; --by data lists the names",
                      vanished ? "new " : "", limit->functions);
    return !names || coverage->matches ||
           REFUSE(error, "no function%s matches '%s'; it may be renamed or inlined",
                  vanished ? " of the new profile" : "", limit->functions);
}

static bool judge(const Limit *limit, const View *view, Verdict *verdict, GError **error) {
    Measure measure;
    g_auto(Coverage) coverage = {0};
    if (!find_measure(limit, view, &measure, error) || !cover(&coverage, limit, view, error))
        return false;
    const Metric *metric = measure.sides[SIDE_NOW];
    bool cap = limit->kind == BOUND_CAP;
    if (metric->per_row && coverage.matches > 1)
        return REFUSE(error, "%s cannot be summed over the %zu regions that match", limit->event,
                      coverage.matches);
    int64_t sums[SIDE_COUNT][MAX_EVENTS] = {0};
    for (size_t i = 0; i < view->rows->len; i++)
        for (Side side = 0; side < SIDE_COUNT; side++)
            if (row_is_in(&coverage.rows[i], side))
                counts_add(sums[side], coverage.rows[i].sides[side].self,
                           profiler_width(view->profilers[side]));
    Row sum =
        limit->functions ? (Row){.sides = {{.self = sums[SIDE_NOW]}, {.self = sums[SIDE_OLD]}}} : view->total;
    *verdict = (Verdict){
        .limit = limit,
        .metric = metric,
        .cost = limit->functions && !is_of_regions(view) ? cost_names[MAX(limit->cost, COST_SELF)] : NULL,
        .old = coverage.costs[SIDE_NOW] && !coverage.costs[SIDE_OLD]
                   ? NO_VALUE
                   : row_value(&sum, &measure, ASPECT_OLD, false),
        .now = row_value(&sum, &measure, ASPECT_NOW, false)};
    if (!value_known(verdict->now) || (!cap && !value_known(verdict->old)))
        return REFUSE(error, "%s has no value here: it divides by zero or overflows", limit->event);
    if (!cap && counted_differently(view, metric, EVENT_INSTRUCTIONS) &&
        is_close(limit, verdict->old, verdict->now))
        return refuse_counting(view, "the change is too near the bound to judge", error);
    verdict->passed = within(limit, verdict->old, verdict->now);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Culprit));
    for (size_t i = 0; !verdict->passed && i < view->rows->len; i++)
        if (row_is_in(&coverage.rows[i], SIDE_NOW) || row_is_in(&coverage.rows[i], SIDE_OLD))
            g_array_append_vals(
                all,
                &(Culprit){row_at(view->rows, i), share_of(&coverage.rows[i], &sum, &measure, view, cap)}, 1);
    choose_culprits(verdict, all);
    if (!cap && !limit->functions)
        verdict->under = find_cause(view, &measure, verdict);
    return true;
}

bool limit_judge(const Limit *limit, const View *functions, Verdict *verdict, GError **error) {
    return judge(limit, functions, verdict, error) || PREFIX_ERROR(error, "--limit '%s': ", limit->text);
}
