/* One compilation unit: its lines, as Valgrind's own tools give them, and the calls that were inlined in it.
 * Each table is read when it is first asked about. Other folders reach them by debug_info.h. */
#ifndef CPROF_SYMBOLS_UNIT_H
#define CPROF_SYMBOLS_UNIT_H

#include "symbols/die_names.h"

/* One inlined copy of a function. */
typedef struct InlinedCall {
    const char *name;      /* qualified and demangled, like that of a real function */
    const char *file;      /* where the function is defined, or NULL */
    const char *call_file; /* NULL, with line 0, if it is not known */
    unsigned call_line;
    const struct InlinedCall *outer; /* the copy that holds the call; NULL if the real function does */
} InlinedCall;

/* The caller sets the members above the gap, and leaves the rest zero. */
typedef struct {
    Dwarf_Die die;
    DieNames *names;
    uint64_t low, high; /* around all of its code */
    Dwarf_Die *before;  /* the unit before it, if that ends at `low` */

    GArray *lines, *pieces; /* both start at address 0 */
    size_t recent_line, recent_piece;
    GPtrArray *copies;
} Unit;

void unit_free(Unit *unit);

/* The DIE that has its functions. With split DWARF that is in a .dwo file, and only the lines are not. */
Dwarf_Die unit_tree(const Unit *unit);

/* The path, or NULL with line 0. */
const char *unit_line(Unit *unit, uint64_t address, unsigned *line);

/* The innermost call at the address, or NULL. `end` gets the first address above it with another answer. */
const InlinedCall *unit_inlined(Unit *unit, uint64_t address, uint64_t *end);

#endif
