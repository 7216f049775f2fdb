/* The code that the linker puts around .text: .init, .fini and the stubs of .plt.got and .plt.sec.
 *
 * Callgrind gives such code no object, and the address at which it was loaded. Loading keeps the offsets
 * within a page, so it is found again by those. Private to this folder. */
#ifndef CPROF_SYMBOLS_LINKER_CODE_H
#define CPROF_SYMBOLS_LINKER_CODE_H

#include "symbols/decoder.h"

typedef struct LinkerCode LinkerCode;

LinkerCode *linker_code_new(void);
void linker_code_free(LinkerCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkerCode, linker_code_free)

void linker_code_add(LinkerCode *code, ObjectFile *object, Decoder *decoder);

/* `addresses` are those that ran in one function, in ascending order. Returns a new array with `count`
 * Decodings for each place, in any object, where such a function could be. */
GArray *linker_code_find(const LinkerCode *code, const uint64_t *addresses, size_t count);

#endif
