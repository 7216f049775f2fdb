/* Puts rows in the order of a report: by role, then the heaviest first, then by label. */
#ifndef CPROF_MODEL_RANKING_H
#define CPROF_MODEL_RANKING_H

#include "model/rows.h"
#include "model/value.h"

typedef struct {
    const GArray *rows; /* of Row, borrowed */
    size_t count;
    struct Ranked *entries;
} Ranking;

void ranking_init(Ranking *ranking, const GArray *rows);
void ranking_clear(Ranking *ranking);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ranking, ranking_clear)

/* Enters a row, once at most. Weights are not negative, and those that are known are of one kind. */
void ranking_add(Ranking *ranking, uint32_t row, Value weight);

/* Fills `sorted` with copies of the first `most` rows. For fewer than all, they must have one role. */
void ranking_take(Ranking *ranking, size_t most, GArray *sorted);

#endif
