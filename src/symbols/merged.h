/* Functions whose code the compiler or the linker has merged, because it was the same. */
#ifndef CPROF_SYMBOLS_MERGED_H
#define CPROF_SYMBOLS_MERGED_H

#include "symbols/die_names.h"

/* The function `name` runs as the code at `address`, which is also that of `other`. */
typedef struct {
    uint64_t address;
    const char *name;
    const char *other;
    /* False where gcc merged them, which leaves only this trace: `name` is defined but has no code, and
     * `other` has the same types of result, parameters and variables. There can be several such others. */
    bool certain;
} MergedPair;

/* A new array with the MergedPairs in these units, which are Dwarf_Dies. Other folders use debug_info.h. */
GArray *merged_find(const GArray *units, DieNames *names);

#endif
