/* --runs: how far repeated runs of one program differ, and in which functions. */
#ifndef CPROF_VIEW_VARIATION_H
#define CPROF_VIEW_VARIATION_H

#include "model/profiler.h"

typedef struct {
    const char *name; /* of an event, or of a function */
    const char *file;
    const char *event;
    int64_t least;
    int64_t most;
} Range;

typedef struct {
    unsigned runs;
    unsigned median;   /* the run with the middle total of the first event; the lower of two */
    GArray *totals;    /* of Range, one per event */
    GArray *functions; /* of Range: each function that varies, in the first event that does; widest first */
    GStringChunk *names;
} Variation;

/* `runs` is a list of Profiler with the same events. */
Variation *variation_new(const GPtrArray *runs);
void variation_free(Variation *variation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Variation, variation_free)

#endif
