/* What pictures need of a view by function: they are drawn from its call graph, and not from rows alone. */
#ifndef CPROF_VIEW_ROSTER_H
#define CPROF_VIEW_ROSTER_H

#include "view/view.h"

/* For each node of the side's graph, its index in the view's rows, or TALLY_ABSENT. The caller frees it. */
uint32_t *roster_rows(const View *view, Side side);

/* A view of every function that passes the filters, with those that only call others. It borrows `query`,
 * which this fills. NULL for a profile without calls, or where an inclusive figure overflows. */
View *roster_widen(const View *view, Query *query);

#endif
