/* An object file's symbols. */
#ifndef CPROF_SYMBOLS_SYMBOLS_H
#define CPROF_SYMBOLS_SYMBOLS_H

#include "symbols/binutils.h"

#include <gelf.h>

typedef void (*SymbolVisitor)(void *context, const GElf_Sym *symbol, const char *name);

/* Visits those that name code or data of the object itself. `elf` may be NULL. */
void symbols_visit(Elf *elf, SymbolVisitor visit, void *context);

/* From a function's name without its signature to its address, which is 0 where several have that name. */
GHashTable *symbols_functions(Elf *elf, Binutils *binutils);

typedef struct {
    GPtrArray *names; /* borrowed */
    GStringChunk *demangled;
} Names;

void names_init(Names *names);
void names_clear(Names *names);

/* Replaces C++ and Rust names, by the end of binutils_finish. They stay as they are if c++filt fails. */
void names_demangle(Names *names, Binutils *binutils);

#endif
