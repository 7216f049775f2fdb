/* Names the addresses that x86-64 instructions lead to. A large object has hundreds of thousands of symbols,
 * so they are gone through once, and only those that are needed are demangled. */
#ifndef CPROF_SYMBOLS_TARGETS_H
#define CPROF_SYMBOLS_TARGETS_H

#include "symbols/symbols.h"

typedef struct Targets Targets;

Targets *targets_new(void);
void targets_free(Targets *targets);

void targets_add(Targets *targets, uint64_t address);

/* Finds their names, which are ready after binutils_finish, and borrow from `elf`. */
void targets_name(Targets *targets, Elf *elf, Binutils *binutils);

/* Appends an address that was added, and " <symbol+0x10>" if it lies within a symbol. */
void targets_append(const Targets *targets, uint64_t address, GString *out);

#endif
