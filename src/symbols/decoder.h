/* An object file's instructions as text, through Capstone. Private to this folder. */
#ifndef CPROF_SYMBOLS_DECODER_H
#define CPROF_SYMBOLS_DECODER_H

#include "symbols/object_file.h"

typedef enum {
    TARGET_NONE,
    TARGET_OPERAND, /* the last operand is an address, as that of a jump is */
    TARGET_MEMORY,  /* an operand is in memory at a distance from the instruction */
} TargetKind;

/* Instructions with the same bytes may share one. */
typedef struct {
    const char *operation; /* the mnemonic and the operands, without a TARGET_OPERAND */
    int64_t distance;      /* from the instruction to its target */
    TargetKind target;
    uint32_t length;
    uint32_t number; /* a decoder numbers them from 0 */
} Decoding;

typedef struct Decoder Decoder;

/* `strings` gets the operations. NULL if Capstone does not know the file's processor. */
Decoder *decoder_new(ObjectFile *object, GStringChunk *strings);
void decoder_free(Decoder *decoder);

/* False if there is no instruction at the address. A right `likely_length` saves most of the time, and a
 * wrong one does no harm. */
bool decoder_decode(Decoder *decoder, uint64_t address, uint64_t likely_length, Decoding *decoding);

/* Appends "1149 <parse+0x9>", or only the address if no symbol holds it. */
void decoder_append_target(Decoder *decoder, uint64_t address, GString *out);

#endif
