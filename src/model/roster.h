/* What pictures need of a view by function: they are drawn from its call graph, and not from rows alone. */
#ifndef CPROF_MODEL_ROSTER_H
#define CPROF_MODEL_ROSTER_H

#include "model/view.h"

/* Whether every profile in the view has all of this Detail. */
bool roster_has(const View *view, unsigned detail);

/* For each node of the side's graph, its index in the view's rows, or TALLY_ABSENT. The caller frees it. */
uint32_t *roster_rows(const View *view, Side side);

/* The measure that sizes a picture, whose parts must add up: the one sorted by if it does, or else the first
 * such one shown, or else the first event. */
Measure roster_weight(const View *view);

/* A view of every function that passes the filters, with those that only call others. It borrows `query`,
 * which this fills. NULL for a profile without calls, or where an inclusive figure overflows. */
View *roster_widen(const View *view, Query *query);

#endif
