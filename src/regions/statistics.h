/* Merges records and works out their statistics, for the library and for the cprof command alike. */
#ifndef CPROF_REGIONS_STATISTICS_H
#define CPROF_REGIONS_STATISTICS_H

#include "record.h"

/* Starts as all zeros. */
struct cprof_statistics {
    struct cprof_stats stats; /* the fields that merge directly */
    uint64_t last_ended;
    uint64_t sums[CPROF_BUCKETS];
    cprof_uint128 squares[CPROF_BUCKETS];
};

/* The record's thread may be running, but no reset may be asked for meanwhile. */
void cprof_statistics_add(struct cprof_statistics *merged, const struct cprof_record *record);

void cprof_statistics_summarise(const struct cprof_statistics *merged, struct cprof_stats *stats);

#endif
