/* Names the data of the fast engine's dumps, and tells the engine beforehand which code they are named after.
 */
#ifndef CPROF_READ_DATUM_NAMES_H
#define CPROF_READ_DATUM_NAMES_H

#include "base/pattern.h"
#include "engine/protocol.h"
#include "model/profiler.h"
#include "symbols/debug_info.h"

/* These append the sorted CodeRanges of the answers to ASK_VARIABLES and ASK_OWN_CODE. `wrappers` is the
 * pattern of --wrapper, or NULL. */
void datum_list_variables(GArray *ranges, ObjectFile *file);
void datum_list_own_code(GArray *ranges, const char *path, ObjectFile *file, DebugInfo *debug,
                         Pattern *wrappers);

/* An instruction that made a call. Its names are interned in the profile. */
typedef struct {
    const char *function; /* the real one; NULL without a symbol */
    const char *object;
    DebugInfo *debug; /* may be NULL */
    uint64_t address; /* the file's own */
} CallSite;

/* For ORIGIN_HEAP and ORIGIN_MAPPED, whose `calls` are CallSites, the innermost first. */
Datum datum_of_calls(Profiler *profiler, DatumOrigin origin, const GArray *calls, Pattern *wrappers);

/* `file` may be NULL. `size` gets the variable's, or 0. */
Datum datum_of_variable(Profiler *profiler, const char *path, ObjectFile *file, uint64_t address,
                        int64_t *size);

/* For the other origins. `path` is that of ORIGIN_FILE. */
Datum datum_of_memory(Profiler *profiler, DatumOrigin origin, const char *path);

#endif
