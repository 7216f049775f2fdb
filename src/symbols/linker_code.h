/* The code that the linker puts around .text: .init, .fini and the stubs of .plt, .plt.got and .plt.sec.
 *
 * Callgrind gives such code no object, and the address at which it was loaded. Loading keeps the offsets
 * within a page, so it is found again by those. Private to this folder. */
#ifndef CPROF_SYMBOLS_LINKER_CODE_H
#define CPROF_SYMBOLS_LINKER_CODE_H

#include "symbols/decoder.h"

enum { SMALLEST_PAGE = 4096 };

/* An instruction. Those of a function follow one another in the array. */
typedef struct {
    uint64_t address;
    Decoding decoding;
    bool is_last; /* of its function */
} LinkerStep;

/* Appends the LinkerSteps of the file. */
void linker_code_add(GArray *steps, ObjectFile *object, Decoder *decoder);

/* `addresses` are those that ran in one function, in ascending order. Returns a new array with `count`
 * Decodings for each place, in any object, where such a function could be. */
GArray *linker_code_find(const GArray *steps, const uint64_t *addresses, size_t count);

#endif
