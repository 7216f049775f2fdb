/* Writes x86-64 machine code. An opcode is a string of bytes, none of them zero. No library is needed. */
#ifndef CPROF_ENGINE_SYSTEM_X86_H
#define CPROF_ENGINE_SYSTEM_X86_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where the next byte of code goes. */
typedef uint8_t *Cursor;

static inline void put_number(Cursor *at, uint64_t value, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        *(*at)++ = (uint8_t)(value >> 8 * i);
}

static inline void put_bytes(Cursor *at, const char *bytes) {
    while (*bytes)
        *(*at)++ = (uint8_t)*bytes++;
}

/* An instruction that ends in a number. */
static inline void put(Cursor *at, const char *opcode, uint64_t operand, size_t operand_bytes) {
    put_bytes(at, opcode);
    put_number(at, operand, operand_bytes);
}

/* Makes the jump that ends at `jump_end` go to `target`. */
static inline void aim(Cursor jump_end, const uint8_t *target) {
    Cursor operand = jump_end - 4;
    put_number(&operand, (uint64_t)(target - jump_end), 4);
}

static inline bool fits_32_bits(uint64_t value) {
    return (int64_t)value == (int32_t)value;
}

/* The same, for one that has a form with a one-byte operand and a form with four. */
static inline void put_shortest(Cursor *at, const char *short_opcode, const char *long_opcode,
                                uint64_t operand) {
    bool is_short = (int64_t)operand == (int8_t)operand;
    put(at, is_short ? short_opcode : long_opcode, operand, is_short ? 1 : 4);
}

#endif
