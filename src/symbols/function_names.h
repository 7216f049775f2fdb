/* Names the functions in DWARF as their symbols would be demangled. Private to this folder. */
#ifndef CPROF_SYMBOLS_FUNCTION_NAMES_H
#define CPROF_SYMBOLS_FUNCTION_NAMES_H

#include "symbols/object_file.h"

/* Owns the names, each once. */
typedef struct FunctionNames FunctionNames;

FunctionNames *function_names_new(ObjectFile *object);
void function_names_free(FunctionNames *names);

/* Of a function or an inlined copy of one; "???" if it has none. */
const char *function_names_find(FunctionNames *names, Dwarf_Die *function);

#endif
