/* The instructions that are wanted from one object file, and what is known of them so far. */
#ifndef CPROF_SYMBOLS_CODE_H
#define CPROF_SYMBOLS_CODE_H

#include "symbols/binutils.h"

#include <gelf.h>

#define UNDECODED UINT32_MAX

typedef struct {
    uint64_t address; /* as objdump has it */
    uint32_t site;
    uint32_t decoding; /* or UNDECODED */
    int32_t further;   /* what it adds to the decoding's reach */
} Wanted;

/* Instructions with the same bytes may share one. */
typedef struct {
    const char
        *operation; /* the mnemonic and operands, without the address that they lead to; NULL if unknown */
    const char *ending; /* the rest of its text */
    int64_t reach;      /* if `relative`, the ending goes on with the address at this distance */
    bool relative;
} Decoding;

typedef struct {
    const char *path;
    Elf *elf;              /* NULL if it cannot be read */
    GArray *wanted;        /* of Wanted */
    GArray *decodings;     /* of Decoding */
    GStringChunk *strings; /* borrowed, for their text */
    GPtrArray *jobs;       /* what objdump's readers need, freed with g_free */
    GHashTable *functions; /* their addresses, for a profile from perf */
    bool newer;            /* than the profile */
} Code;

static inline Wanted *code_wanted(const Code *code, size_t index) {
    return &g_array_index(code->wanted, Wanted, index);
}

/* NULL if the instruction is unknown. */
static inline const Decoding *code_decoding(const Code *code, const Wanted *wanted) {
    const Decoding *decoding =
        wanted->decoding == UNDECODED ? NULL : &g_array_index(code->decodings, Decoding, wanted->decoding);
    return decoding && decoding->operation ? decoding : NULL;
}

/* Two ways to decode the wanted instructions that are still unknown. Both are done after binutils_finish.
 * Where objdump falls out of step a few stay unknown, unless they are taken `apart`, which is slower. */

/* Gives objdump each distinct instruction once. It is for x86-64, and gives false for other files. */
bool code_decode_packed(Code *code, Binutils *binutils, bool apart);

/* Has objdump go through the stretches of the file that they lie in. */
void code_decode_in_place(Code *code, Binutils *binutils, bool apart);

#endif
