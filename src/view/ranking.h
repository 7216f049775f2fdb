/* Puts rows in the order of a report: by role, then the heaviest first, then by label. A row is entered as a
 * number, and is made only if it may be shown. */
#ifndef CPROF_VIEW_RANKING_H
#define CPROF_VIEW_RANKING_H

#include "model/value.h"
#include "view/rows.h"

typedef struct {
    size_t most;
    GArray *entries;   /* for the rows that may be among the first `most` */
    uint64_t lightest; /* that can still be */
    size_t next_cut;
    Tally names; /* a set of their functions */
} Ranking;

/* Of the first `most` rows, or with 0 of all. For fewer than all, they must have one role. */
void ranking_init(Ranking *ranking, size_t most);
void ranking_clear(Ranking *ranking);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ranking, ranking_clear)

/* The weight's sign is ignored, and one that overflows ranks first. Known weights are all of one kind. */
void ranking_add(Ranking *ranking, uint32_t row, Value weight, const char *function);

typedef void (*RowMaker)(const void *context, uint32_t number, Row *row);

/* Fills the empty `sorted`. */
void ranking_fill(Ranking *ranking, RowMaker make, const void *context, GArray *sorted);

#endif
