/* What libdw lacks for reading DIEs, the entries of DWARF's trees. Private to this folder. */
#ifndef CPROF_SYMBOLS_DIE_H
#define CPROF_SYMBOLS_DIE_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* Deeper DIEs are left out, so that a damaged file cannot overflow the stack. */
enum { DIE_DEPTH_LIMIT = 1024 };

/* Returns whether to visit the DIE's children too. */
typedef bool (*DieVisitor)(void *context, Dwarf_Die *die, int tag, unsigned depth);

/* Visits all below `root`, each parent before its children. The children of `root` have depth 1. */
void die_walk(Dwarf_Die *root, DieVisitor visit, void *context);

/* Whether the definition of a function can be among the descendants of such a DIE. */
bool die_is_scope(int tag);

/* Set `die`, and leave the rest zero. */
typedef struct {
    Dwarf_Die *die;
    ptrdiff_t offset;
    Dwarf_Addr base;
} DieRanges;

/* The next range of its code. Empty ones, and those that the linker discarded, are left out. */
bool die_next_range(DieRanges *ranges, uint64_t *low, uint64_t *high);

/* The start of its first range, which for a function is the entry. 0 if it has no code. */
uint64_t die_address(Dwarf_Die *die);

/* Replaces the DIE by the one that it is an instance of, if any, and so on. */
void die_to_origin(Dwarf_Die *die);

/* These look in the DIE's origin and declaration too. They give false, 0 or NULL for a missing attribute. */
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
uint64_t die_number(Dwarf_Die *die, unsigned attribute);
const char *die_string(Dwarf_Die *die, unsigned attribute);

#endif
