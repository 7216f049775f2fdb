#include "engine/assemble/operands.h"

#define BIT(number) (1U << (number))

/* The vector registers are xmm1 to xmm15. */
static const uint32_t kept_by_calls = BIT(RBX) | BIT(R12) | BIT(R13) | BIT(R14);
static const uint32_t integer_registers =
    kept_by_calls | BIT(RSI) | BIT(RDI) | BIT(R8) | BIT(R9) | BIT(R10) | BIT(R11);
static const uint32_t vector_registers = UINT32_MAX << (XMM0 + 1);

Assembly assembly;

void assembly_start(Cursor start, size_t room) {
    /* More than is ever written between two checks of the limit. */
    enum { MARGIN = 1024 };
    assembly = (Assembly){.limit = start + room - MARGIN};
    assembly.at = assembly.start = start;
}

Operand assembly_fail(void) {
    assembly.has_failed = true;
    return operand_register(RAX, 8);
}

Operand operand_constant(uint64_t number) {
    uint8_t size = number > UINT32_MAX ? 8 : number > UINT8_MAX ? 4 : 1;
    return (Operand){number, OPERAND_CONSTANT, NO_REGISTER, NO_REGISTER, 0, size, true};
}

Operand operand_register(Register number, unsigned size) {
    return (Operand){0, OPERAND_REGISTER, (uint8_t)number, NO_REGISTER, 0, (uint8_t)size, size >= 4};
}

Operand operand_memory(Register base, int offset, unsigned size) {
    return (Operand){(uint64_t)offset, OPERAND_MEMORY, (uint8_t)base, NO_REGISTER, 0, (uint8_t)size, false};
}

Operand operand_guest(int offset, unsigned size) {
    return operand_memory(RBP, offset, size);
}

Operand operand_read_whole(Operand operand) {
    return operand.kind == OPERAND_MEMORY && operand.base != RBP ? operand_in_register(operand, 1) : operand;
}

Operand operand_narrow(Operand operand, unsigned width) {
    if (operand.size <= width)
        return operand;
    operand = operand_read_whole(operand);
    if (operand.kind == OPERAND_CONSTANT)
        return operand_constant(operand.number & (((uint64_t)1 << 8 * width) - 1));
    operand.size = (uint8_t)width;
    operand.is_extended = false;
    return operand;
}

static uint32_t registers_for(unsigned size) {
    return size == VECTOR_SIZE ? vector_registers : integer_registers;
}

Operand operand_new(unsigned size) {
    for (uint32_t rest = registers_for(size); rest; rest &= rest - 1) {
        Register number = (Register)__builtin_ctz(rest);
        if (assembly.holders[number] == 0) {
            assembly.holders[number] = 1;
            return operand_register(number, size);
        }
    }
    return assembly_fail();
}

void operand_hold(Operand operand, unsigned times) {
    assembly.holders[operand.base] += (uint16_t)times;
    assembly.holders[operand.index] += (uint16_t)times;
}

void operand_release(Operand operand) {
    assembly.holders[operand.base]--;
    assembly.holders[operand.index]--;
}

bool operands_are_scarce(unsigned size) {
    enum { ENOUGH_FOR_AN_EXPRESSION = 3 };
    unsigned free = 0;
    for (uint32_t rest = registers_for(size); rest; rest &= rest - 1)
        free += assembly.holders[__builtin_ctz(rest)] == 0;
    return free < ENOUGH_FOR_AN_EXPRESSION;
}

uint32_t operands_held(void) {
    uint32_t held = 0;
    for (Register number = RAX; number < NO_REGISTER; number++)
        held |= assembly.holders[number] ? BIT(number) : 0;
    return held & (integer_registers | vector_registers);
}

bool operand_is_in_register(Operand operand, unsigned width) {
    return operand.kind == OPERAND_REGISTER && (operand.size >= width || operand.is_extended);
}

static Operand copy(Operand operand) {
    operand_release(operand);
    Operand result = operand_new(operand.size);
    encode_load(result.base, operand);
    result.is_extended = true;
    return result;
}

/* A processor passes a stored word on at once to a load of four or eight bytes, but not of fewer. */
static bool is_part_of_word(Operand operand) {
    return operand.kind == OPERAND_MEMORY && operand.base == RBP && operand.size < 4 &&
           operand.number % 8 == 0;
}

Operand operand_readable(Operand operand, unsigned width) {
    return operand.kind == OPERAND_MEMORY && operand.size >= width && !is_part_of_word(operand)
               ? operand
               : operand_in_register(operand, width);
}

Operand operand_in_register(Operand operand, unsigned width) {
    return operand_is_in_register(operand, width) ? operand : copy(operand);
}

Operand operand_writable(Operand operand, unsigned width) {
    return operand_is_in_register(operand, width) && assembly.holders[operand.base] == 1 ? operand
                                                                                         : copy(operand);
}

static void encode_address(Cursor *at, unsigned field, Operand memory) {
    enum { HAS_INDEX_BYTE = 4, NO_INDEX = 4 };
    unsigned base = memory.base % 8;
    size_t displacement_size = memory.number == 0 && base != RBP                 ? 0
                               : (int64_t)memory.number == (int8_t)memory.number ? 1
                                                                                 : 4;
    unsigned mode = displacement_size == 4 ? 2 : (unsigned)displacement_size;
    bool has_index = memory.index != NO_REGISTER;
    if (has_index || base == RSP) {
        put_number(at, mode << 6 | field << 3 | HAS_INDEX_BYTE, 1);
        put_number(
            at, (unsigned)memory.scale_bits << 6 | (has_index ? memory.index % 8U : NO_INDEX) << 3 | base, 1);
    } else {
        put_number(at, mode << 6 | field << 3 | base, 1);
    }
    put_number(at, memory.number, displacement_size);
}

void encode(unsigned width, uint32_t opcode, unsigned field, Operand operand) {
    if (assembly.at > assembly.limit) {
        assembly_fail();
        assembly.at = assembly.start;
    }
    Cursor at = assembly.at;
    if (width == 2 || opcode >> 24)
        put_number(&at, width == 2 ? 0x66 : opcode >> 24, 1);
    unsigned rex =
        (width == 8 ? 8 : 0) | (field & 8) >> 1 | (operand.index & 8U) >> 2 | (operand.base & 8U) >> 3;
    /* Without the prefix, the low bytes of rsi and rdi would be taken for dh and bh. */
    if (rex || width == 1 || (operand.kind == OPERAND_REGISTER && operand.size == 1))
        put_number(&at, 0x40 | rex, 1);
    for (unsigned shift = 16; shift > 0; shift -= 8)
        if (opcode >> shift & 0xff)
            put_number(&at, opcode >> shift, 1);
    put_number(&at, width == 1 ? opcode - 1 : opcode, 1);
    if (operand.kind == OPERAND_REGISTER)
        put_number(&at, 0xc0 | field % 8 << 3 | operand.base % 8U, 1);
    else
        encode_address(&at, field % 8, operand);
    assembly.at = at;
}

static bool is_immediate(Operand operand, unsigned width) {
    return operand.kind == OPERAND_CONSTANT && (width < 8 || fits_32_bits(operand.number));
}

void encode_alu(unsigned width, AluOperation operation, Operand destination, Operand source) {
    if (is_immediate(source, width)) {
        bool is_short = width == 1 || (int32_t)source.number == (int8_t)source.number;
        encode(width, is_short && width > 1 ? 0x83 : 0x81, operation, destination);
        put_number(&assembly.at, source.number, is_short ? 1 : width == 2 ? 2 : 4);
    } else if (operand_is_in_register(source, width)) {
        encode(width, 8 * operation + 1, source.base, destination);
    } else if (destination.kind == OPERAND_REGISTER && source.kind == OPERAND_MEMORY &&
               source.size >= width) {
        encode(width, 8 * operation + 3, destination.base, source);
    } else {
        encode_load(RCX, source);
        encode(width, 8 * operation + 1, RCX, destination);
    }
}

void encode_load(Register destination, Operand source) {
    if (is_part_of_word(source)) {
        encode(4, 0x8b, destination, source); /* mov */
        source = operand_register(destination, source.size);
    }
    if (source.size == VECTOR_SIZE) {
        encode(4, 0x0f10, destination, source); /* movups */
    } else if (source.kind != OPERAND_CONSTANT) {
        unsigned size = source.is_extended && source.size < 4 ? 4 : source.size;
        encode(size == 8 ? 8 : 4, size >= 4 ? 0x8b : 0x0fb5 + size, destination, source); /* mov or movzx */
    } else if (source.size == 8 && fits_32_bits(source.number)) {
        encode(8, 0xc7, 0, operand_register(destination, 8)); /* mov */
        put_number(&assembly.at, source.number, 4);
    } else {
        if (source.size == 8 || destination >= R8)
            put_number(&assembly.at, (source.size == 8 ? 0x48 : 0x40) | destination >> 3, 1);
        put_number(&assembly.at, 0xb8 | destination % 8, 1); /* mov */
        put_number(&assembly.at, source.number, source.size == 8 ? 8 : 4);
    }
}

void encode_store(Operand destination, Operand source) {
    unsigned width = destination.size;
    if (is_immediate(source, width)) {
        encode(width, 0xc7, 0, destination); /* mov */
        put_number(&assembly.at, source.number, width < 4 ? width : 4);
        return;
    }
    bool is_vector = width == VECTOR_SIZE;
    Register from = operand_is_in_register(source, width) ? source.base : is_vector ? XMM0 : RCX;
    if (!operand_is_in_register(source, width))
        encode_load(from, source);
    encode(is_vector ? 4 : width, is_vector ? 0x0f11 : 0x89, from, destination); /* movups or mov */
}

Cursor encode_jump(Condition condition) {
    if (condition == CONDITION_ALWAYS)
        put_bytes(&assembly.at, "\xe9"); /* jmp */
    else
        put(&assembly.at, "\x0f", 0x80 | condition, 1); /* jcc */
    put_number(&assembly.at, 0, 4);
    return assembly.at;
}

enum { PUSH = 0x50, POP = 0x58 };

static void encode_on_stack(unsigned opcode, Register number) {
    if (number >= R8)
        put_number(&assembly.at, 0x41, 1);
    put_number(&assembly.at, opcode | number % 8, 1);
}

void encode_call(const void *function, const Operand *arguments, unsigned count, uint32_t held) {
    static const Register places[MOST_ARGUMENTS] = {RDI, RSI, RDX, RCX, R8, R9};
    if (held & vector_registers)
        assembly_fail();
    uint32_t saved = held & integer_registers & ~kept_by_calls;
    /* The stack stays aligned for vectors. */
    saved |= __builtin_parity(saved) ? BIT(RDX) : 0;
    for (Register number = RAX; number < XMM0; number++)
        if (saved & BIT(number))
            encode_on_stack(PUSH, number);
    /* One argument may lie where another belongs, so they pass through the stack. */
    for (unsigned i = 0; i < count; i++) {
        encode_load(RAX, arguments[i]);
        encode_on_stack(PUSH, RAX);
    }
    while (count-- > 0)
        encode_on_stack(POP, places[count]);
    encode_load(RAX, operand_constant((uintptr_t)function));
    encode(4, 0xff, 2, operand_register(RAX, 8)); /* call */
    for (Register number = XMM0; number-- > RAX;)
        if (saved & BIT(number))
            encode_on_stack(POP, number);
}
