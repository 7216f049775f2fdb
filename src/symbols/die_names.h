/* Names the functions in DWARF as their symbols would be demangled, and its source files as Valgrind spells
 * them. Private to this folder. */
#ifndef CPROF_SYMBOLS_DIE_NAMES_H
#define CPROF_SYMBOLS_DIE_NAMES_H

#include "symbols/object_file.h"

/* Owns the names, each once. */
typedef struct DieNames DieNames;

DieNames *die_names_new(ObjectFile *object);
void die_names_free(DieNames *names);

/* Of a function or an inlined copy of one; "???" if it has none. */
const char *die_names_find(DieNames *names, Dwarf_Die *function);

/* Of an entry in the unit's table of files, and of the file that an attribute such as DW_AT_decl_file names.
 * NULL if there is none. */
const char *die_names_path(DieNames *names, Dwarf_Die *unit, Dwarf_Files *files, size_t index);
const char *die_names_file(DieNames *names, Dwarf_Die *die, unsigned attribute);

#endif
