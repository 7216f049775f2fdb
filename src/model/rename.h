/* Gives a profile's functions other names, and joins those that then have the same. */
#ifndef CPROF_MODEL_RENAME_H
#define CPROF_MODEL_RENAME_H

#include "model/profiler.h"

typedef struct {
    Function function; /* with FORM_FOLDED, its code loses its files, lines and addresses */
    bool piece;        /* the compiler split it off from the function that now has its name */
} Renamed;

/* It is also asked about the frames and inlined copies that have only a name. Names are interned. */
typedef Renamed RenameRule(Profiler *profiler, Function function, const void *context);

/* Calls between the pieces of a function, or the members of a fold, are dropped. The numbers of functions,
 * frames, inlined copies, sites and calls change. It fails only on overflow. */
bool profiler_rename(Profiler *profiler, RenameRule *rule, const void *context, GError **error);

#endif
