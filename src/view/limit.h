/* --limit: bounds on a metric, for the whole program or for the functions that match a pattern. */
#ifndef CPROF_VIEW_LIMIT_H
#define CPROF_VIEW_LIMIT_H

#include "view/view.h"

typedef enum { BOUND_CAP, BOUND_CHANGE, BOUND_PERCENT } BoundKind;

/* Which cost of its functions a limit names. Unnamed means self. With the last, its expression is for data.
 */
typedef enum { COST_UNNAMED, COST_SELF, COST_INCLUSIVE, COST_DATA } CostKind;

typedef struct {
    char *text;
    /* An event's name may hold colons, so these three follow the last colon until limit_check has seen the
     * profile's events. */
    char *functions; /* an expression; NULL for the total */
    CostKind cost;
    char *event;
    BoundKind kind;
    /* The bound is numerator / denominator, so that +0.1% is met exactly. */
    int64_t numerator;
    int64_t denominator;
} Limit;

Limit *limit_new(const char *text, GError **error);
void limit_free(Limit *limit);

/* Whether it is judged in the profiles of derive_data. */
static inline bool limit_is_of_data(const Limit *limit) {
    return limit->cost == COST_DATA || event_is_of_data(limit->event);
}

enum { MAX_CULPRITS = 5 };

typedef struct {
    const Row *row;
    Value amount; /* its growth, or for a cap its cost */
} Culprit;

typedef struct {
    const Limit *limit;
    const Metric *metric;
    const char *cost; /* "self", "inclusive" or "data"; NULL for the total and for regions */
    Value old;
    Value now;
    bool passed;
    bool unsure; /* the measurement cannot be trusted, so it has not passed whatever its figures */
    Culprit culprits[MAX_CULPRITS]; /* of a limit that was exceeded, largest first */
    size_t culprit_count;
    const char *under; /* the function whose calls lead to nearly all the growth, or NULL */
} Verdict;

/* Refuses a limit that these profiles could only pass by accident. It looks at events and set-ups alone,
 * so it also serves before a run. `shown` is the query of the report. */
bool limit_check(Limit *limit, const View *view, const Query *shown, GError **error);

/* For a limit that limit_check has accepted. `functions` is an unfiltered view of all rows by function or by
 * data, which the verdict points into. */
bool limit_judge(const Limit *limit, const View *functions, Verdict *verdict, GError **error);

#endif
