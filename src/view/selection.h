/* The part of a profile that lies inside the functions of one pattern, with their inlined copies: what a
 * function's limit measures, and what --only keeps. */
#ifndef CPROF_VIEW_SELECTION_H
#define CPROF_VIEW_SELECTION_H

#include "base/pattern.h"
#include "model/graph.h"

typedef struct {
    const Profiler *profiler;
    bool *functions; /* for each function, whether it matches */
    bool *copies;    /* for each inlined copy, whether it or a copy around it matches */
    bool *frames;    /* for each frame, whether the calls that it makes are made from inside the selection */
    bool has_copies;
} Selection;

/* Names are matched under their aliases. Inlined copies are left out unless `with_copies`. */
void selection_init(Selection *selection, const Profiler *profiler, Pattern *names, const Aliases *aliases,
                    bool with_copies);
void selection_clear(Selection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

/* Whether the site is code of a matching function, or was called from such code. */
bool selection_has_stack(const Selection *selection, const Site *site);

/* The selection's cost, as a new matrix with a row for each of the profile's functions. The inclusive cost
 * counts nested and recursive calls once, and is NULL where the profile does not determine it. */
int64_t *selection_self_costs(const Selection *selection);
int64_t *selection_inclusive_costs(const Selection *selection);

#endif
