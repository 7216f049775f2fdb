/* Names the functions in DWARF as their symbols would be demangled. Private to this folder. */
#ifndef CPROF_SYMBOLS_DIE_NAMES_H
#define CPROF_SYMBOLS_DIE_NAMES_H

#include "symbols/object_file.h"

/* Owns the names, each once. */
typedef struct DieNames DieNames;

DieNames *die_names_new(ObjectFile *object);
void die_names_free(DieNames *names);

/* Of a function or an inlined copy of one; "???" if it has none. */
const char *die_names_find(DieNames *names, Dwarf_Die *function);

#endif
