/* Names the addresses that an object file's instructions refer to. Private to this folder. */
#ifndef CPROF_SYMBOLS_TARGETS_H
#define CPROF_SYMBOLS_TARGETS_H

#include "symbols/decoder.h"

typedef struct Targets Targets;

Targets *targets_new(ObjectFile *object, Decoder *decoder);
void targets_free(Targets *targets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Targets, targets_free)

/* Appends "1149 <parse+0x9>", or only the address if no symbol holds it. */
void targets_append(Targets *targets, uint64_t address, GString *out);

#endif
