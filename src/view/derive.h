/* Profiles that are made from another, so that every view and format can show them. A derived profile borrows
 * the names of its source, which must outlive it. */
#ifndef CPROF_VIEW_DERIVE_H
#define CPROF_VIEW_DERIVE_H

#include "base/pattern.h"
#include "model/profiler.h"

/* --inlined: the copies of each inlined function become a function, which the code around them calls. */
Profiler *derive_inlined(const Profiler *source);

/* Finds the inlined copies of a Callgrind profile that has the LOCATING_DETAIL, in the object files that ran.
 * Callgrind's calls and stacks do not say where in a function they start, so the result has none. */
#define LOCATING_DETAIL (DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_ADDRESSES)
Profiler *derive_located(const Profiler *source, bool keep_addresses, GError **error);

typedef struct {
    const char *name;
    Pattern *functions;
} Fold;

/* --fold: the functions of each Fold become one. The first that matches takes a function. */
Profiler *derive_folded(const Profiler *source, const GArray *folds, GError **error);

/* --only: the costs of the stacks that hold a matching function, or with `with_copies` an inlined copy of
 * one. Refuses a profile whose stacks do not tell, or in which no such function ran. */
Profiler *derive_only(const Profiler *source, Pattern *functions, bool with_copies, GError **error);

/* --by data and --data: a profile of the source's accesses to the data whose names match, or with NULL to
 * all. Its events are those of a DataColumn. It has calls only if the source has stacks. */
Profiler *derive_data(const Profiler *source, Pattern *names, GError **error);

#endif
