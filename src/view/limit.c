#include "view/limit.h"

#include "base/error.h"

#include <string.h>

static bool parse_bound(Limit *limit, const char *text) {
    g_autoptr(Pattern) bound = pattern_fixed("^([-+])?(\\d+(?:[,_]\\d{3})*)(?:\\.(\\d{1,9}))?(%)?\\z");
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

static bool parse(Limit *limit, GError **error) {
    const char *equals = strrchr(limit->text, '=');
    const char *colon = equals ? memrchr(limit->text, ':', (size_t)(equals - limit->text)) : NULL;
    const char *event = colon ? colon + 1 : limit->text;
    if (!equals || event == equals || !parse_bound(limit, equals + 1))
        return REFUSE(error, "write [FUNCTION_RE:]EVENT=BOUND, with a bound such as +2%%, +1000 or 5000000");
    limit->event = g_strndup(event, (size_t)(equals - event));
    if (!colon)
        return true;
    g_autofree char *expression = g_strndup(limit->text, (size_t)(colon - limit->text));
    limit->functions = pattern_new(expression, error);
    return limit->functions != NULL;
}

Limit *limit_new(const char *text, GError **error) {
    Limit *limit = g_new0(Limit, 1);
    limit->text = g_strdup(text);
    if (parse(limit, error))
        return limit;
    g_prefix_error(error, "'%s': ", text);
    limit_free(limit);
    return NULL;
}

void limit_free(Limit *limit) {
    pattern_free(limit->functions);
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

static bool check(const Limit *limit, const View *view, GError **error) {
    const Profiler *now = view->profilers[SIDE_NOW];
    const Profiler *old = view->profilers[SIDE_OLD];
    Measure measure;
    if (!find_measure(limit, view, &measure, error))
        return false;
    if (measure.sides[SIDE_NOW]->per_row && !limit->functions)
        return REFUSE(error, "%s has no total; name a region, as in 'parse:%s'", limit->event, limit->text);
    if (limit->functions && (now->unlisted || (old && old->unlisted && limit->kind != BOUND_CAP)))
        return REFUSE(error,
                      "annotate text may lack these functions, cut by its threshold; use the raw profile");
    if (limit->kind == BOUND_CAP)
        return true;
    if (!old)
        return REFUSE(
            error,
            "a change needs something to compare with; add --baseline FILE, or drop the sign for a cap");
    if (strcmp(setup_scope(&old->setup), setup_scope(&now->setup)) != 0)
        return REFUSE(error, "the old profile counted '%s' and the new one '%s'; record both alike",
                      setup_scope(&old->setup), setup_scope(&now->setup));
    g_autofree char *conflict = metric_uses(measure.sides[SIDE_NOW], now, miss_events)
                                    ? setup_cache_conflict(&old->setup, &now->setup)
                                    : NULL;
    return !conflict || REFUSE(error, "cache misses cannot be compared, as %s; record both alike", conflict);
}

bool limit_check(const Limit *limit, const View *view, GError **error) {
    if (check(limit, view, error))
        return true;
    g_prefix_error(error, "--limit '%s': ", limit->text);
    return false;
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

static void accuse(Verdict *verdict, const Label *label, Value amount) {
    if (value_as_real(amount) <= 0)
        return;
    size_t at = verdict->culprit_count;
    verdict->culprit_count = MIN(at + 1, MAX_CULPRITS);
    for (; at > 0 && value_compare(amount, verdict->culprits[at - 1].amount) > 0; at--)
        if (at < MAX_CULPRITS)
            verdict->culprits[at] = verdict->culprits[at - 1];
    if (at < MAX_CULPRITS)
        verdict->culprits[at] = (Culprit){*label, amount};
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

/* Growth often shows in malloc or memcpy, when the change was to a function that calls them. */
static const char *find_cause(const View *view, const Measure *measure, const Verdict *verdict) {
    if (!verdict->culprit_count || !verdict->metric->additive || !view_has(view, DETAIL_CALLS))
        return NULL;
    double growth = value_as_real(value_apply(verdict->now, '-', verdict->old));
    const Row *innermost = NULL;
    for (size_t i = 0; growth > 0 && i < view->rows->len; i++) {
        const Row *row = row_at(view->rows, i);
        if (value_as_real(row_value(row, measure, ASPECT_DELTA, true)) >= 0.9 * growth &&
            (!innermost || value_compare(row_value(row, measure, ASPECT_NOW, true),
                                         row_value(innermost, measure, ASPECT_NOW, true)) < 0))
            innermost = row;
    }
    return innermost && innermost->label.function != verdict->culprits[0].label.function
               ? innermost->label.function
               : NULL;
}

static bool judge(const Limit *limit, const View *view, Verdict *verdict, GError **error) {
    Measure measure;
    if (!check(limit, view, error) || !find_measure(limit, view, &measure, error))
        return false;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    int64_t sums[SIDE_COUNT][MAX_EVENTS] = {0};
    size_t present = 0;
    for (size_t i = 0; i < view->rows->len; i++) {
        Row *row = row_at(view->rows, i);
        if (limit->functions && !pattern_match(limit->functions, row->label.function))
            continue;
        g_ptr_array_add(chosen, row);
        present += row_is_in(row, SIDE_NOW);
        for (Side side = 0; side < SIDE_COUNT; side++)
            if (row_is_in(row, side))
                counts_add(sums[side], row->sides[side].self, profiler_width(view->profilers[side]));
    }
    if (!pattern_check(limit->functions, error))
        return false;
    if (limit->functions && !present)
        return REFUSE(error, "no function%s matches '%s'; it may be renamed or inlined",
                      chosen->len ? " of the new profile" : "", pattern_text(limit->functions));
    if (measure.sides[SIDE_NOW]->per_row && present > 1)
        return REFUSE(error, "%s cannot be summed over the %zu regions that match", limit->event, present);

    Row sum =
        limit->functions ? (Row){.sides = {{.self = sums[SIDE_NOW]}, {.self = sums[SIDE_OLD]}}} : view->total;
    *verdict = (Verdict){.limit = limit,
                         .metric = measure.sides[SIDE_NOW],
                         .old = row_value(&sum, &measure, ASPECT_OLD, false),
                         .now = row_value(&sum, &measure, ASPECT_NOW, false)};
    if (!value_known(verdict->now) || (limit->kind != BOUND_CAP && !value_known(verdict->old)))
        return REFUSE(error, "%s has no value here: it divides by zero or overflows", limit->event);
    verdict->passed = within(limit, verdict->old, verdict->now);
    for (unsigned i = 0; !verdict->passed && i < chosen->len; i++) {
        const Row *row = g_ptr_array_index(chosen, i);
        accuse(verdict, &row->label, share_of(row, &sum, &measure, view, limit->kind == BOUND_CAP));
    }
    if (limit->kind != BOUND_CAP && !limit->functions)
        verdict->under = find_cause(view, &measure, verdict);
    return true;
}

bool limit_judge(const Limit *limit, const View *functions, Verdict *verdict, GError **error) {
    if (judge(limit, functions, verdict, error))
        return true;
    g_prefix_error(error, "--limit '%s': ", limit->text);
    return false;
}
