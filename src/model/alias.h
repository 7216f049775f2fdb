/* Gives the functions and paths of two builds common names, so that a diff can match them. */
#ifndef CPROF_MODEL_ALIAS_H
#define CPROF_MODEL_ALIAS_H

#include "model/profiler.h"

/* From one profile's interned names to the common ones. All zeros leaves every name as it is. */
typedef struct {
    GHashTable *functions;
    GHashTable *paths;
    bool by_name; /* one side cannot tell namesakes apart, so neither does */
} Aliases;

/* Function names lose compiler suffixes and Rust hashes, and are interned in `names`. An old path becomes
 * the new profile's path with the longest common ending. `old` may be NULL. */
void aliases_init(Aliases *of_old, Aliases *of_now, const Profiler *old, const Profiler *now,
                  GStringChunk *names);
void aliases_clear(Aliases *aliases);

const char *alias_function(const Aliases *aliases, const char *name);
const char *alias_path(const Aliases *aliases, const char *path);

#endif
