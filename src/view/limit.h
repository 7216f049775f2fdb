/* --limit: bounds on a metric, for the whole program or for the functions that match a pattern. */
#ifndef CPROF_VIEW_LIMIT_H
#define CPROF_VIEW_LIMIT_H

#include "view/view.h"

typedef enum { BOUND_CAP, BOUND_CHANGE, BOUND_PERCENT } BoundKind;

typedef struct {
    char *text;
    Pattern *functions; /* NULL for the total */
    char *event;
    BoundKind kind;
    /* The bound is numerator / denominator, so that +0.1% is met exactly. */
    int64_t numerator;
    int64_t denominator;
} Limit;

Limit *limit_new(const char *text, GError **error);
void limit_free(Limit *limit);

enum { MAX_CULPRITS = 5 };

typedef struct {
    Label label;
    Value amount; /* its growth, or for a cap its cost */
} Culprit;

typedef struct {
    const Limit *limit;
    const Metric *metric;
    Value old;
    Value now;
    bool passed;
    bool unsure; /* the measurement cannot be trusted, so it has not passed whatever its figures */
    Culprit culprits[MAX_CULPRITS]; /* of a limit that was exceeded, largest first */
    size_t culprit_count;
    const char *under; /* the innermost caller whose calls account for nearly all the growth, or NULL */
} Verdict;

/* Refuses a limit that these profiles could only pass by accident. It looks at events and set-ups alone,
 * so it also serves before a run. */
bool limit_check(const Limit *limit, const View *view, GError **error);

/* `functions` is an unfiltered view of all rows by function, which the verdict points into. */
bool limit_judge(const Limit *limit, const View *functions, Verdict *verdict, GError **error);

#endif
