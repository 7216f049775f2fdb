/* Tests of the program's flags.
 *
 * VEX keeps the flags as a thunk: the last operation that set them, and its operands. It has a helper compute
 * a condition from that. For the usual operations it is much quicker to let the processor do them again. */
#ifndef CPROF_ENGINE_ASSEMBLE_FLAGS_H
#define CPROF_ENGINE_ASSEMBLE_FLAGS_H

#include "engine/assemble/operations.h"

#include <pub_tool_guest.h>

enum { THUNK_AT = offsetof(VexGuestArchState, guest_CC_OP), THUNK_WORDS = 4 };

/* A bit for the word of the program's registers that holds this offset, if it is among the first 64. */
static inline uint64_t guest_word_bit(int offset) {
    return offset < 64 * 8 ? (uint64_t)1 << offset / 8 : 0;
}

#define THUNK_WORD_BITS ((((uint64_t)1 << THUNK_WORDS) - 1) << THUNK_AT / 8)

/* How many of the thunk's words mean something after this operation. */
int flags_count_words(Operand operation);

/* Whether it is a call of the helper for a constant condition, and whether flags_test then needs no call. */
bool flags_are_tested(const IRExpr *expression);
bool flags_are_direct(const IRExpr *expression);

/* Takes over the arguments of such a call. If the operation is not constant, it is probably `likely`. */
Condition flags_test(const void *helper, Operand arguments[MOST_ARGUMENTS], uint64_t likely);

#endif
