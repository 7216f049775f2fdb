/* The symbols of an object file, as objdump lists them. */
#ifndef CPROF_RUN_SYMBOLS_H
#define CPROF_RUN_SYMBOLS_H

#include "run/objdump.h"

typedef struct Symbols Symbols;

/* They can be used after objdump_finish. */
Symbols *symbols_new(Objdump *objdump, const char *path);
void symbols_free(Symbols *symbols);

/* Where the function with this name, which has no signature, begins. 0 if there is none, or several. */
uint64_t symbols_find_function(Symbols *symbols, const char *name);

/* Appends the address, and " <symbol+0x10>" if it lies within a symbol. */
void symbols_append_target(Symbols *symbols, uint64_t address, GString *out);

#endif
