/* The data that a program touches, and after which code a heap block is named. */
#ifndef CPROF_MODEL_DATA_H
#define CPROF_MODEL_DATA_H

#include "base/pattern.h"
#include "model/profiler.h"

/* By DatumKind. Saved files and reports hold these words. */
extern const char *const datum_kind_names[DATUM_KINDS];

/* The number of a datum, whose size grows by these. A global is the same in every process, so its size is the
 * largest that it is given. False on overflow. */
bool profiler_add_datum(Profiler *profiler, const Datum *datum, const int64_t size[SIZE_COLUMNS],
                        uint32_t *number);

/* Adds a count for each DataColumn. It fails on overflow. */
bool profiler_add_accesses(Profiler *profiler, const Site *site, const int64_t *counts, GError **error);

/* Whether a function seems only to allocate for its caller, going by its name: xmalloc, Pool::Alloc,
 * Vector::grow. `more` has the user's own choice, and may be NULL. */
bool function_is_wrapper(const char *name, Pattern *more);

#endif
