#include "engine/assemble/operations.h"

#include <valgrind.h>

/* The fields that tell these instructions apart. */
enum { SHL = 4, SHR = 5, SAR = 7, MUL = 4, IMUL = 5, DIV = 6, IDIV = 7, BSF = 0x0fbc, BSR = 0x0fbd };

#define ROW(name, ...) [Iop_##name - Iop_INVALID] = {__VA_ARGS__}
#define ALL_SIZES(name, form, code)                                                                          \
    ROW(name##8, form, 1, code), ROW(name##16, form, 2, code), ROW(name##32, form, 4, code),                 \
        ROW(name##64, form, 8, code)
#define ORDER(name, if_signed, if_unsigned)                                                                  \
    ROW(name##32S, FORM_COMPARE, 4, if_signed), ROW(name##64S, FORM_COMPARE, 8, if_signed),                  \
        ROW(name##32U, FORM_COMPARE, 4, if_unsigned), ROW(name##64U, FORM_COMPARE, 8, if_unsigned)
#define WIDTHS(narrow, wide)                                                                                 \
    ROW(narrow##Uto##wide, FORM_NARROW, (narrow) / 8, 0),                                                    \
        ROW(wide##to##narrow, FORM_NARROW, (narrow) / 8, 0),                                                 \
        ROW(narrow##Sto##wide, FORM_EXTEND_SIGN, (narrow) / 8, (wide) / 8)
#define HALVES(half, whole)                                                                                  \
    ROW(half##HLto##whole, FORM_JOIN_HALVES, (half) / 8, 0),                                                 \
        ROW(whole##HIto##half, FORM_HIGH_HALF, (half) / 8, 0)

/* An instruction on vectors of integers; the same on each half of a longer one; and one on floating point,
 * for one lane or all. */
#define PACKED(name, form, opcode) ROW(name, form, VECTOR_SIZE, 0x66000f00 | (opcode))
#define LANES(name, longer, opcode) PACKED(name, FORM_VECTOR, opcode), PACKED(longer, FORM_VECTOR, opcode)
#define FLOATING(name, opcode)                                                                               \
    ROW(name##32F0x4, FORM_VECTOR, VECTOR_SIZE, 0xf3000f00 | (opcode)),                                      \
        ROW(name##64F0x2, FORM_VECTOR, VECTOR_SIZE, 0xf2000f00 | (opcode)),                                  \
        ROW(name##32Fx4, FORM_VECTOR, VECTOR_SIZE, 0x0f00 | (opcode)),                                       \
        ROW(name##32Fx8, FORM_VECTOR, VECTOR_SIZE, 0x0f00 | (opcode)),                                       \
        LANES(name##64Fx2, name##64Fx4, opcode)

static const Operation operations[] = {
    ALL_SIZES(CmpEQ, FORM_COMPARE, CONDITION_EQUAL),
    ALL_SIZES(CmpNE, FORM_COMPARE, CONDITION_UNEQUAL),
    ALL_SIZES(CasCmpNE, FORM_COMPARE, CONDITION_UNEQUAL),
    ALL_SIZES(ExpCmpNE, FORM_COMPARE, CONDITION_UNEQUAL),
    ORDER(CmpLT, CONDITION_LESS, CONDITION_BELOW),
    ORDER(CmpLE, CONDITION_LESS_OR_EQUAL, CONDITION_BELOW_OR_EQUAL),
    ROW(Not1, FORM_NEGATE, 1, 0),
    ROW(32to1, FORM_LOWEST_BIT, 1, 0),
    ROW(64to1, FORM_LOWEST_BIT, 1, 0),
    ROW(And1, FORM_ALU, 1, ALU_AND),
    ROW(Or1, FORM_ALU, 1, ALU_OR),
    ROW(1Uto8, FORM_NARROW, 1, 0),
    ROW(1Uto32, FORM_NARROW, 1, 0),
    ROW(1Uto64, FORM_NARROW, 1, 0),

    WIDTHS(8, 16),
    WIDTHS(8, 32),
    WIDTHS(8, 64),
    WIDTHS(16, 32),
    WIDTHS(16, 64),
    WIDTHS(32, 64),
    HALVES(8, 16),
    HALVES(16, 32),
    HALVES(32, 64),

    ALL_SIZES(Add, FORM_ALU, ALU_ADD),
    ALL_SIZES(Sub, FORM_ALU, ALU_SUB),
    ALL_SIZES(And, FORM_ALU, ALU_AND),
    ALL_SIZES(Or, FORM_ALU, ALU_OR),
    ALL_SIZES(Xor, FORM_ALU, ALU_XOR),
    ALL_SIZES(Not, FORM_COMPLEMENT, 0),
    ALL_SIZES(Shl, FORM_SHIFT, SHL),
    ALL_SIZES(Shr, FORM_SHIFT, SHR),
    ALL_SIZES(Sar, FORM_SHIFT, SAR),
    ALL_SIZES(Mul, FORM_MULTIPLY, 0),
    ROW(MullU32, FORM_MULTIPLY_WIDE, 4, MUL),
    ROW(MullS32, FORM_MULTIPLY_WIDE, 4, IMUL),
    ROW(MullU64, FORM_MULTIPLY_WIDE, 8, MUL),
    ROW(MullS64, FORM_MULTIPLY_WIDE, 8, IMUL),
    ROW(DivModU64to32, FORM_DIVIDE, 4, DIV),
    ROW(DivModS64to32, FORM_DIVIDE, 4, IDIV),
    ROW(DivModU128to64, FORM_DIVIDE, 8, DIV),
    ROW(DivModS128to64, FORM_DIVIDE, 8, IDIV),
    ROW(CtzNat64, FORM_COUNT_ZEROS, 8, BSF),
    ROW(ClzNat64, FORM_COUNT_ZEROS, 8, BSR),
#if __VALGRIND_MAJOR__ == 3 && __VALGRIND_MINOR__ < 25
    ROW(Ctz64, FORM_COUNT_ZEROS, 8, BSF),
    ROW(Clz64, FORM_COUNT_ZEROS, 8, BSR),
#endif

    ROW(128to64, FORM_LOW_OF_PAIR, 8, 0),
    ROW(128HIto64, FORM_HIGH_OF_PAIR, 8, 0),
    ROW(64HLto128, FORM_MAKE_PAIR, 8, 0),
    ROW(V256toV128_0, FORM_LOW_OF_PAIR, VECTOR_SIZE, 0),
    ROW(V256toV128_1, FORM_HIGH_OF_PAIR, VECTOR_SIZE, 0),
    ROW(V128HLtoV256, FORM_MAKE_PAIR, VECTOR_SIZE, 0),

    ROW(32UtoV128, FORM_TO_VECTOR, 4, 0),
    ROW(64UtoV128, FORM_TO_VECTOR, 8, 0),
    ROW(V128to32, FORM_FROM_VECTOR, 4, 0),
    ROW(V128to64, FORM_FROM_VECTOR, 8, 0),
    ROW(V128HIto64, FORM_HIGH_FROM_VECTOR, 8, 0),
    ROW(64HLtoV128, FORM_JOIN_TO_VECTOR, 8, 0),
    ROW(GetMSBs8x16, FORM_SIGNS_OF_VECTOR, 2, 0),
    ROW(NotV128, FORM_COMPLEMENT_VECTOR, VECTOR_SIZE, 0),
    ROW(NotV256, FORM_COMPLEMENT_VECTOR, VECTOR_SIZE, 0),
    LANES(AndV128, AndV256, 0xdb),
    LANES(OrV128, OrV256, 0xeb),
    LANES(XorV128, XorV256, 0xef),
    LANES(Add8x16, Add8x32, 0xfc),
    LANES(Add16x8, Add16x16, 0xfd),
    LANES(Add32x4, Add32x8, 0xfe),
    LANES(Add64x2, Add64x4, 0xd4),
    LANES(Sub8x16, Sub8x32, 0xf8),
    LANES(Sub16x8, Sub16x16, 0xf9),
    LANES(Sub32x4, Sub32x8, 0xfa),
    LANES(Sub64x2, Sub64x4, 0xfb),
    LANES(CmpEQ8x16, CmpEQ8x32, 0x74),
    LANES(CmpEQ16x8, CmpEQ16x16, 0x75),
    LANES(CmpEQ32x4, CmpEQ32x8, 0x76),
    LANES(CmpGT8Sx16, CmpGT8Sx32, 0x64),
    LANES(CmpGT32Sx4, CmpGT32Sx8, 0x66),
    LANES(Min8Ux16, Min8Ux32, 0xda),
    LANES(Max8Ux16, Max8Ux32, 0xde),
    PACKED(InterleaveLO8x16, FORM_VECTOR_SWAPPED, 0x60),
    PACKED(InterleaveLO16x8, FORM_VECTOR_SWAPPED, 0x61),
    PACKED(InterleaveLO32x4, FORM_VECTOR_SWAPPED, 0x62),
    PACKED(InterleaveLO64x2, FORM_VECTOR_SWAPPED, 0x6c),
    PACKED(InterleaveHI64x2, FORM_VECTOR_SWAPPED, 0x6d),
    ROW(PermOrZero8x16, FORM_VECTOR, VECTOR_SIZE, 0x660f3800),
    ROW(CmpF64, FORM_COMPARE_DOUBLES, 8, 0),
    FLOATING(Add, 0x58),
    FLOATING(Mul, 0x59),
    FLOATING(Sub, 0x5c),
    FLOATING(Min, 0x5d),
    FLOATING(Div, 0x5e),
    FLOATING(Max, 0x5f),
};

const Operation *operation_of(IROp name) {
    size_t row = name - Iop_INVALID;
    return &operations[row < sizeof operations / sizeof *operations ? row : 0];
}

bool operation_may_fault(IROp name) {
    return operation_of(name)->form == FORM_DIVIDE;
}

bool operation_compute(const Operation *operation, uint64_t left, uint64_t right, uint64_t *result) {
    uint32_t code = operation->code;
    unsigned unused_bits = 64 - 8U * operation->size;
    switch (operation->form) {
    case FORM_NARROW:
        *result = left << unused_bits >> unused_bits;
        return true;
    case FORM_EXTEND_SIGN:
        *result = (uint64_t)((int64_t)(left << unused_bits) >> unused_bits);
        return true;
    case FORM_ALU:
        *result = code == ALU_ADD   ? left + right
                  : code == ALU_SUB ? left - right
                  : code == ALU_AND ? left & right
                  : code == ALU_OR  ? left | right
                                    : left ^ right;
        return true;
    case FORM_COMPARE:
        *result = (left == right) == (code == CONDITION_EQUAL);
        return code == CONDITION_EQUAL || code == CONDITION_UNEQUAL;
    default:
        return false;
    }
}

Operand operation_take(Register from, unsigned size) {
    Operand result = operand_new(size);
    encode_load(result.base, operand_register(from, size == 8 ? 8 : 4));
    return result;
}

/* Bytes and words are computed in 32 bits, which leaves the rest of their register undefined. */
static unsigned width_for(unsigned size) {
    return size == 8 ? 8 : 4;
}

/* Without a sign, the narrowest comparison that covers both sides gives the same. */
Condition operation_compare(const Operation *operation, Operand left, Operand right) {
    unsigned size = operation->code >= CONDITION_LESS ? operation->size
                    : left.size > right.size          ? left.size
                                                      : right.size;
    unsigned width = size == 1 ? 1 : width_for(size);
    left = operand_readable(left, width);
    encode_alu(width, ALU_COMPARE, left, right);
    operand_release(left);
    operand_release(right);
    return operation->code;
}

static Operand extend_sign(Operand operand, unsigned from, unsigned to) {
    operand = operand_readable(operand, from);
    operand.size = (uint8_t)from;
    operand_release(operand);
    Operand result = operand_new(to);
    encode(width_for(to), from == 4 ? 0x63 : 0x0fbd + from, result.base, operand); /* movsx */
    return result;
}

static Operand combine(AluOperation operation, unsigned size, Operand left, Operand right) {
    uint64_t mask = operation == ALU_AND && right.kind == OPERAND_CONSTANT ? right.number : 0;
    if (mask == UINT8_MAX || mask == UINT16_MAX || mask == UINT32_MAX)
        return operand_narrow(left, mask == UINT8_MAX ? 1 : mask == UINT16_MAX ? 2 : 4);
    if (operation == ALU_AND && left.kind == OPERAND_REGISTER && right.kind == OPERAND_REGISTER &&
        left.base == right.base && left.size == right.size) {
        operand_release(right);
        return left;
    }
    if (operation == ALU_AND && right.size <= 4 && size > 4)
        left = operand_narrow(left, size = 4);
    left = operand_writable(left, size);
    /* What lies above a narrow source in its register only reaches the undefined part of the result. */
    Operand source = right;
    source.is_extended |= right.kind == OPERAND_REGISTER && right.size >= size;
    encode_alu(width_for(size), operation, left, source);
    operand_release(right);
    return operand_register(left.base, size);
}

/* VEX's own assembler shifts in 64 bits, and its front end relies on that for counts past the size. */
static Operand shift(unsigned direction, unsigned size, Operand operand, Operand count) {
    bool is_constant = count.kind == OPERAND_CONSTANT;
    if (is_constant && count.number == 0)
        return operand;
    if (direction == SHR && operand.size <= 4 && size > 4)
        size = 4;
    unsigned width = is_constant && count.number < 32 ? width_for(size) : 8;
    operand = direction == SAR && size < width ? extend_sign(operand, size, width)
                                               : operand_writable(operand, direction == SHL ? size : width);
    if (!is_constant)
        encode_load(RCX, count);
    encode(width, is_constant ? 0xc1 : 0xd3, direction, operand);
    put_number(&assembly.at, count.number, is_constant);
    operand_release(count);
    Operand result = operand_narrow(operand_register(operand.base, width), size);
    result.is_extended |= direction == SHR;
    return result;
}

static Operand join_halves(Operand high, Operand low, unsigned half) {
    return combine(ALU_OR, 2 * half, shift(SHL, 2 * half, high, operand_constant((uint64_t)8 * half)), low);
}

static Operand multiply(unsigned size, Operand left, Operand right) {
    left = operand_writable(left, size);
    right = operand_readable(right, width_for(size));
    encode(width_for(size), 0x0faf, left.base, right); /* imul */
    operand_release(right);
    return operand_register(left.base, size);
}

/* The instruction works on rdx and rax, which VEX takes for the high and the low half of one value. */
static Value apply_wide(const Operation *operation, Value left, Operand right) {
    unsigned size = operation->size;
    right = operand_readable(right, size);
    encode_load(RAX, left.low);
    if (operation->form == FORM_DIVIDE)
        encode_load(RDX, size == 8 ? left.high : operand_register(RAX, 8));
    if (operation->form == FORM_DIVIDE && size == 4)
        put_bytes(&assembly.at, "\x48\xc1\xea\x20"); /* shr rdx, 32 */
    encode(size, 0xf7, operation->code, right);
    operand_release(left.low);
    operand_release(left.high);
    operand_release(right);
    Value result = {operation_take(RAX, size), operation_take(RDX, size)};
    return size == 8 ? result : (Value){.low = join_halves(result.high, result.low, size)};
}

/* The instruction gives the place of the lowest or highest bit, and nothing for 0. */
static Operand count_zeros(uint32_t opcode, Operand operand) {
    operand = operand_writable(operand, 8);
    encode_load(RAX, operand_constant(opcode == BSF ? 64 : 64 ^ 63));
    encode(8, opcode, operand.base, operand);
    encode(4, 0x0f40 | CONDITION_EQUAL, operand.base, operand_register(RAX, 4)); /* cmovz */
    if (opcode == BSR)
        encode_alu(4, ALU_XOR, operand, operand_constant(63));
    return operand_register(operand.base, 4);
}

/* An instruction on vectors faults if its memory is not aligned, so both are in registers. */
static Operand combine_vectors(uint32_t opcode, Operand left, Operand right) {
    if (left.kind == OPERAND_NONE)
        return left;
    left = operand_writable(left, VECTOR_SIZE);
    right = operand_in_register(right, VECTOR_SIZE);
    encode(4, opcode, left.base, right);
    operand_release(right);
    return left;
}

Operand operation_fill_vector(bool with_ones) {
    Operand result = operand_new(VECTOR_SIZE);
    encode(4, with_ones ? 0x66000f76 : 0x0f57, result.base, result); /* pcmpeqd or xorps */
    return result;
}

static Operand complement_vector(Operand vector) {
    return vector.kind == OPERAND_NONE
               ? vector
               : combine_vectors(operation_of(Iop_XorV128)->code, operation_fill_vector(true), vector);
}

static Operand to_vector(Operand operand, unsigned size) {
    operand = operand_readable(operand, size);
    operand_release(operand);
    Operand result = operand_new(VECTOR_SIZE);
    encode(size, 0x66000f6e, result.base, operand); /* movd */
    return result;
}

static Operand from_vector(const Operation *operation, Operand vector) {
    vector = operand_in_register(vector, VECTOR_SIZE);
    operand_release(vector);
    Operand result = operand_new(operation->size);
    bool is_high = operation->form == FORM_HIGH_FROM_VECTOR;
    if (is_high)
        encode(4, 0x0f12, XMM0, vector); /* movhlps */
    if (operation->form == FORM_SIGNS_OF_VECTOR)
        encode(4, 0x66000fd7, result.base, vector); /* pmovmskb */
    else
        encode(operation->size, 0x66000f7e, is_high ? XMM0 : vector.base, result); /* movd */
    result.is_extended = true;
    return result;
}

/* VEX's result is the processor's flags for zero, parity and carry, each in its own place. */
static Operand compare_doubles(Operand left, Operand right) {
    left = to_vector(left, 8);
    right = to_vector(right, 8);
    encode(4, 0x66000f2e, left.base, right); /* ucomisd */
    operand_release(left);
    operand_release(right);
    put_bytes(&assembly.at, "\x9c\x58\x83\xe0\x45"); /* pushf; pop rax; and eax, N */
    return operation_take(RAX, 4);
}

static Operand apply_single(const Operation *operation, Operand left, Operand right) {
    unsigned size = operation->size;
    switch (operation->form) {
    case FORM_NARROW:
        return operand_narrow(left, size);
    case FORM_EXTEND_SIGN:
        return extend_sign(left, size, operation->code);
    case FORM_HIGH_HALF:
        return operand_narrow(shift(SHR, 2 * size, left, operand_constant((uint64_t)8 * size)), size);
    case FORM_JOIN_HALVES:
        return join_halves(left, right, size);
    case FORM_ALU:
        return combine(operation->code, size, left, right);
    case FORM_COMPLEMENT:
        return combine(ALU_XOR, size, left, operand_narrow(operand_constant(UINT64_MAX), size));
    case FORM_SHIFT:
        return shift(operation->code, size, left, right);
    case FORM_MULTIPLY:
        return multiply(size, left, right);
    case FORM_COUNT_ZEROS:
        return count_zeros(operation->code, left);
    case FORM_COMPARE_DOUBLES:
        return compare_doubles(left, right);
    case FORM_VECTOR_SWAPPED:
        return combine_vectors(operation->code, right, left);
    case FORM_TO_VECTOR:
        return to_vector(left, size);
    case FORM_JOIN_TO_VECTOR:
        left = to_vector(left, size);
        return combine_vectors(operation_of(Iop_InterleaveLO64x2)->code, to_vector(right, size), left);
    case FORM_FROM_VECTOR:
    case FORM_HIGH_FROM_VECTOR:
    case FORM_SIGNS_OF_VECTOR:
        return from_vector(operation, left);
    default:
        return assembly_fail();
    }
}

Value operation_apply(const Operation *operation, Value left, Value right) {
    switch (operation->form) {
    case FORM_MULTIPLY_WIDE:
    case FORM_DIVIDE:
        return apply_wide(operation, left, right.low);
    case FORM_LOW_OF_PAIR:
        operand_release(operand_read_whole(left.high));
        return (Value){.low = left.low};
    case FORM_HIGH_OF_PAIR:
        operand_release(operand_read_whole(left.low));
        return (Value){.low = left.high};
    case FORM_MAKE_PAIR:
        return (Value){right.low, left.low};
    case FORM_COMPLEMENT_VECTOR:
        return (Value){complement_vector(left.low), complement_vector(left.high)};
    case FORM_VECTOR:
        left.low = combine_vectors(operation->code, left.low, right.low);
        left.high = combine_vectors(operation->code, left.high, right.high);
        return left;
    default:
        return (Value){.low = apply_single(operation, left.low, right.low)};
    }
}
