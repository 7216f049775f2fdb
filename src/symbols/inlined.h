/* The calls that the compiler inlined in one compilation unit. Other folders reach them by debug_info.h. */
#ifndef CPROF_SYMBOLS_INLINED_H
#define CPROF_SYMBOLS_INLINED_H

#include "symbols/die_names.h"
#include "symbols/line_table.h"

/* One inlined copy of a function. */
typedef struct InlinedCall {
    const char *name;      /* qualified and demangled, like that of a real function */
    const char *file;      /* where the function is defined, or NULL */
    const char *call_file; /* NULL, with line 0, if it is not known */
    unsigned call_line;
    const struct InlinedCall *outer; /* the copy that holds the call; NULL if the real function does */
} InlinedCall;

typedef struct InlinedTable InlinedTable;

InlinedTable *inlined_table_new(Dwarf_Die *unit, SourcePaths *paths, DieNames *names);
void inlined_table_free(InlinedTable *table);

/* The innermost call at the address, or NULL. `end` gets the first address above it with another answer. */
const InlinedCall *inlined_table_find(InlinedTable *table, uint64_t address, uint64_t *end);

#endif
