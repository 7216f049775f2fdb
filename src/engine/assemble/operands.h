/* The operands of x86-64 instructions, the registers that hold them, and the encoding of instructions.
 *
 * An operand stands for the first `size` bytes of a constant, a register or memory, extended with zeros. So
 * most of VEX's conversions between widths cost no instruction. An operand holds its registers until it is
 * released, and a register with several holders never changes. */
#ifndef CPROF_ENGINE_ASSEMBLE_OPERANDS_H
#define CPROF_ENGINE_ASSEMBLE_OPERANDS_H

#include "engine/system/x86.h"

/* No operand ever holds rax, rcx, rdx or xmm0, so any step may use those. rbp points to the program's
 * registers, and r15 to the engine's own variables. */
typedef enum {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    XMM0,
    NO_REGISTER = XMM0 + 16,
} Register;

enum { VECTOR_SIZE = 16 };

/* The low four bits of a conditional jump's opcode. Flipping the lowest gives the opposite. */
typedef unsigned Condition;
enum {
    CONDITION_BELOW = 2,
    CONDITION_EQUAL = 4,
    CONDITION_UNEQUAL = 5,
    CONDITION_BELOW_OR_EQUAL = 6,
    CONDITION_SIGN = 8,
    CONDITION_LESS = 12,
    CONDITION_LESS_OR_EQUAL = 14,
    CONDITION_ALWAYS = 16,
};

typedef enum { OPERAND_NONE, OPERAND_CONSTANT, OPERAND_REGISTER, OPERAND_MEMORY } OperandKind;

typedef struct {
    uint64_t number; /* the constant, or the displacement */
    uint8_t kind;    /* OperandKind */
    uint8_t base;    /* the register, or that of the address */
    uint8_t index, scale_bits;
    uint8_t size;
    bool is_extended; /* its register has the zeros above `size` already */
} Operand;

/* The code of the block that is being translated. */
typedef struct {
    Cursor at;
    Cursor start, limit;
    bool has_failed; /* the block needs something that is missing here, and its code is of no use */
    uint16_t holders[NO_REGISTER + 1]; /* meaningful only for the registers that operand_new gives out */
} Assembly;

extern Assembly assembly;

void assembly_start(Cursor start, size_t room);

/* Gives up on the block. The result lets the caller go on until the end of the statement. */
Operand assembly_fail(void);

Operand operand_constant(uint64_t number);
Operand operand_register(Register number, unsigned size);
Operand operand_memory(Register base, int offset, unsigned size);

/* The part of the program's registers at that offset. */
Operand operand_guest(int offset, unsigned size);

/* Whether the first `width` bytes of a register have its value. */
bool operand_is_in_register(Operand operand, unsigned width);

/* Each of these takes over the operand's hold. The first loads it if it is in the program's memory, where
 * even a byte that is not used may fault. The second keeps only its first `width` bytes. */
Operand operand_read_whole(Operand operand);
Operand operand_narrow(Operand operand, unsigned width);

/* Holds a free register for an operand of that size, which the caller fills. */
Operand operand_new(unsigned size);
void operand_hold(Operand operand, unsigned times);
void operand_release(Operand operand);

/* Whether so few registers of that size are free that a value should be spilled to memory. */
bool operands_are_scarce(unsigned size);

/* A bit for each register that is held. */
uint32_t operands_held(void);

/* Each of these takes over the operand's hold, and gives one with the same value in its first `width` bytes:
 * in a register or memory; in a register; and in a register that the caller may overwrite. */
Operand operand_readable(Operand operand, unsigned width);
Operand operand_in_register(Operand operand, unsigned width);
Operand operand_writable(Operand operand, unsigned width);

/* An instruction with a ModRM byte. The opcode is that for words, with up to two escape bytes, and any
 * mandatory prefix in its top byte. `width` is that of its operands, and 4 for vectors. `field` is a register
 * or a part of the opcode. */
void encode(unsigned width, uint32_t opcode, unsigned field, Operand operand);

/* As encode, for add, cmp and their like, with any source. It may overwrite rcx. */
typedef enum { ALU_ADD, ALU_OR, ALU_AND = 4, ALU_SUB, ALU_XOR, ALU_COMPARE } AluOperation;
void encode_alu(unsigned width, AluOperation operation, Operand destination, Operand source);

/* These keep the processor's flags and all holds. The second may overwrite rcx or xmm0. */
void encode_load(Register destination, Operand source);
void encode_store(Operand destination, Operand source);

/* Gives the end of the jump, which the caller must aim. */
Cursor encode_jump(Condition condition);

/* Calls a C function, and keeps the registers in `held`. The result is in rax. */
enum { MOST_ARGUMENTS = 6 };
void encode_call(const void *function, const Operand *arguments, unsigned count, uint32_t held);

#endif
