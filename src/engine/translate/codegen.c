#include "engine/translate/codegen.h"

#include "engine/count/calls.h"
#include "engine/options.h"
#include "engine/simulate/trace.h"
#include "engine/system/core.h"
#include "engine/system/ir.h"
#include "engine/system/x86.h"
#include "engine/translate/shortcuts.h"

#include <pub_tool_guest.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_machine.h>

/* A placeholder writes to a register far beyond the real ones. */
enum {
    WORD_SIZE = sizeof(uint64_t),
    PLACEHOLDER_MACHINE_CODE = 1 << 16,
    PLACEHOLDER_COMMIT = PLACEHOLDER_MACHINE_CODE + WORD_SIZE,
    PLACEHOLDER_FIRST_WORD = PLACEHOLDER_COMMIT + WORD_SIZE,
};

enum {
    CURSOR_REGISTER = sizeof(VexGuestArchState) + offsetof(TraceWindow, cursor),
    LIMIT_REGISTER = sizeof(VexGuestArchState) + offsetof(TraceWindow, limit),
};

typedef struct {
    IRSB *out;
    IRExpr *first_word; /* the cursor as the block found it, once loaded */
} Expansion;

/* What the block's placeholders for machine code stand for, by the value that each writes. */
typedef struct {
    const Segment *segment;
    const uint64_t *variable; /* to add `amount` to, in place of a segment */
    UInt amount;
    bool is_ending;
} Insert;

enum { MOST_INSERTS = 512 };
static Insert inserts[MOST_INSERTS];
static UInt insert_count;

IRExpr *codegen_constant(ULong value) {
    return IRExpr_Const(IRConst_U64(value));
}

void codegen_start_block(void) {
    insert_count = 0;
}

static IRStmt *insert(Insert code) {
    tl_assert(insert_count < MOST_INSERTS);
    inserts[insert_count] = code;
    return IRStmt_Put(PLACEHOLDER_MACHINE_CODE, codegen_constant(insert_count++));
}

IRStmt *codegen_count(const Segment *segment) {
    return insert((Insert){.segment = segment});
}

IRStmt *codegen_ending(const Segment *segment) {
    return insert((Insert){.segment = segment, .is_ending = true});
}

IRStmt *codegen_add(const uint64_t *variable, UInt amount) {
    tl_assert(amount <= INT8_MAX);
    return insert((Insert){.variable = variable, .amount = amount});
}

IRStmt *codegen_record(UInt word, IRExpr *value) {
    return IRStmt_Put(PLACEHOLDER_FIRST_WORD + (Int)word * WORD_SIZE, value);
}

IRStmt *codegen_commit(UInt words) {
    return IRStmt_Put(PLACEHOLDER_COMMIT, codegen_constant((ULong)words * WORD_SIZE));
}

/* At the start of a block no register is live, so the call costs no spills. */
static IRStmt *make_room(void) {
    void *helper = VG_(fnptr_to_fnentry)((void *)(Addr)trace_advance);
    IRDirty *call = unsafeIRDirty_0_N(0, "trace_advance", helper, mkIRExprVec_0());
    call->guard =
        IRExpr_Binop(Iop_CmpLE64U, IRExpr_Get(LIMIT_REGISTER, Ity_I64), IRExpr_Get(CURSOR_REGISTER, Ity_I64));
    return IRStmt_Dirty(call);
}

static IRExpr *trace_address(Expansion *expansion, IRExpr *bytes) {
    if (!expansion->first_word)
        expansion->first_word = ir_assign(expansion->out, Ity_I64, IRExpr_Get(CURSOR_REGISTER, Ity_I64));
    return IRExpr_Binop(Iop_Add64, expansion->first_word, bytes);
}

static IRStmt *expand(Expansion *expansion, IRStmt *statement) {
    if (statement->tag != Ist_Put || statement->Ist.Put.offset < PLACEHOLDER_COMMIT)
        return statement;
    IRExpr *value = statement->Ist.Put.data;
    if (statement->Ist.Put.offset == PLACEHOLDER_COMMIT)
        return IRStmt_Put(CURSOR_REGISTER, trace_address(expansion, value));
    IRExpr *bytes = codegen_constant((ULong)(statement->Ist.Put.offset - PLACEHOLDER_FIRST_WORD));
    return IRStmt_Store(Iend_LE, trace_address(expansion, bytes), value);
}

IRSB *codegen_expand(IRSB *block) {
    shortcuts_skip_optimiser = false;
    if (!options.simulates)
        return block;
    IRSB *out = ir_empty_block_like(block);
    addStmtToIRSB(out, make_room());
    Expansion expansion = {.out = out};
    for (Int i = 0; i < block->stmts_used; i++)
        addStmtToIRSB(out, expand(&expansion, block->stmts[i]));
    return out;
}

/* Calls calls_enter for the segment in r11, from the middle of a block. VEX keeps nothing in rax, rcx, rdx or
 * r11 between two statements. */
void enter_within(void);
__asm__(".pushsection .text\n"
        "enter_within:\n"
        "    push %rsi; push %rdi; push %r8; push %r9; push %r10; push %r11\n"
        "    sub $264, %rsp\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movups %xmm\\n, 16 * \\n(%rsp)\n"
        "    .endr\n"
        "    mov %r11, %rdi\n"
        "    call calls_enter\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movups 16 * \\n(%rsp), %xmm\\n\n"
        "    .endr\n"
        "    add $264, %rsp\n"
        "    pop %r11; pop %r10; pop %r9; pop %r8; pop %rdi; pop %rsi\n"
        "    ret\n"
        ".popsection");

/* An instruction whose operand is one of the engine's variables, which all lie in the first 2 GiB. */
static void put_variable(Cursor *at, const char *opcode, const void *variable) {
    put_bytes(at, opcode);
    put(at, "\x25", (Addr)variable, 4);
}

static void put_addition(Cursor *at, const uint64_t *variable, uint64_t amount) {
    put_variable(at, "\x48\x83\x04", variable); /* add qword [N], N */
    put_number(at, amount, 1);
}

/* As running_interrupt. */
static void put_interruption(Cursor *at) {
    put_bytes(at, "\x31\xc0");                          /* xor eax, eax */
    put_variable(at, "\x48\x89\x04", &running.context); /* mov [N], rax */
    put_variable(at, "\x89\x04", &running.lump);        /* mov [N], eax */
}

/* No register is in use at the start of a block, so there the segment is in rbx, which outlasts a call. The
 * prefix of an instruction chooses between that and r11. */
static void put_on_segment(Cursor *at, bool starts_block, const char *opcode, uint64_t operand, size_t size) {
    put_number(at, starts_block ? 0x48 : 0x49, 1);
    put(at, opcode, operand, size);
}

static void put_enter(Cursor *at, const Segment *segment, bool starts_block) {
    static void (*const within)(void) = enter_within;
    static void (*const at_start)(Segment *) = calls_enter;
    if (starts_block && segment->lump)
        put(at, "\x48\xbf", (Addr)segment, 8); /* mov rdi, N */
    else if (starts_block)
        put_bytes(at, "\x48\x89\xdf"); /* mov rdi, rbx */
    else if (segment->lump)
        put(at, "\x49\xbb", (Addr)segment, 8); /* mov r11, N */
    put_variable(at, "\xff\x14",
                 starts_block ? (const void *)&at_start : (const void *)&within); /* call [N] */
}

/* The block's first segment, if its call of calls_enter is to go after the block, and the end of the jump
 * there. The usual run then takes no branch. */
static const Segment *detoured;
static Int detour_from, block_length;

static void put_count(Cursor *at, const Segment *segment, bool starts_block) {
    const uint8_t *start = *at;
    uint32_t count = segment_count(segment, COLUMN_INSTRUCTIONS);
    if (segment->function->traits & FUNCTION_IS_STUB) {
        put_addition(at, &running.stub_instructions, count);
        put_interruption(at);
        return;
    }
    if (segment->lump) {
        put_variable(at, "\x81\x3c", &running.lump); /* cmp dword [N], */
        put_number(at, segment->lump, 4);            /* N */
    } else {
        put_on_segment(at, starts_block, "\xbb", (Addr)segment, 8); /* mov SEGMENT, N */
        put_variable(at, "\x48\x8b\x04", &running.context);         /* mov rax, [N] */
        put_on_segment(at, starts_block, "\x3b\x43", offsetof(Segment, context),
                       1); /* cmp rax, [SEGMENT + N] */
    }
    /* A block is translated as it is first reached. One that a call or a return reaches will mostly be so. */
    if (starts_block && running.context) {
        put(at, "\x0f\x85", 0, 4); /* jne */
        detoured = segment;
        detour_from = block_length + (Int)(*at - start);
    } else {
        put(at, "\x74", 0, 1); /* je over the call */
        Cursor jump_end = *at;
        put_enter(at, segment, starts_block);
        jump_end[-1] = (uint8_t)(*at - jump_end);
    }
    if (!segment->lump)
        put_on_segment(at, starts_block, "\xff\x43", offsetof(Segment, runs),
                       1); /* inc qword [SEGMENT + N] */
    if (segment->lump || options.keeps_totals)
        put_addition(at, segment->lump ? &running.lumped : &running.totals[COLUMN_INSTRUCTIONS], count);
}

static void put_ending(Cursor *at, const Segment *segment) {
    put(at, "\x48\xb8", (Addr)segment, 8);           /* mov rax, N */
    put_variable(at, "\x48\x89\x04", &running.from); /* mov [N], rax */
    if (segment->ending >= ENDING_INDIRECT_JUMP) {
        put(at, "\x48\x8b\x45", offsetof(VexGuestArchState, guest_RSP), 1); /* mov rax, [rbp + N] */
        put_variable(at, "\x48\x89\x04", &running.stack_pointer);           /* mov [N], rax */
    }
    /* A jump that stays in its lump would not be noticed, and one that moves the stack may end frames. */
    if (segment->ending >= ENDING_CALL ||
        (segment->ending == ENDING_INDIRECT_JUMP && segment->lump && segment->moves_stack))
        put_interruption(at);
}

/* VEX's code for an indirect jump stores its target, and goes to the dispatcher. With the first try in the
 * cache in between, the processor predicts each of the program's jumps and returns apart. */
static Int shorten_indirect_jump(UChar *code, Int length) {
    enum { STORE_LENGTH = 7, SET_COUNT_BITS = 13, SET_SIZE_BITS = 6 };
    UChar dispatch[16];
    Cursor at = dispatch;
    put(&at, "\x49\xc7\xc3", (Addr)VG_(disp_cp_xindir), 4); /* mov r11, N */
    put_bytes(&at, "\x41\xff\xe3");                         /* jmp r11 */
    Int dispatch_length = (Int)(at - dispatch);
    if (length != STORE_LENGTH + dispatch_length ||
        VG_(memcmp)(code + STORE_LENGTH, dispatch, (SizeT)dispatch_length) != 0)
        return length;
    at = code + STORE_LENGTH;
    put_number(&at, code[0], 1); /* mov rax, the register that was stored */
    put(&at, "\x89", 0xc0 | (code[2] & 0x38), 1);
    put_bytes(&at, "\x89\xc1");                                 /* mov ecx, eax */
    put(&at, "\xc1\xe9", SET_COUNT_BITS, 1);                    /* shr ecx, N */
    put_bytes(&at, "\x31\xc1");                                 /* xor ecx, eax */
    put(&at, "\x81\xe1", (1 << SET_COUNT_BITS) - 1, 4);         /* and ecx, N */
    put(&at, "\xc1\xe1", SET_SIZE_BITS, 1);                     /* shl ecx, N */
    put(&at, "\x48\x3b\x81", (Addr)VG_(tt_fast), 4);            /* cmp rax, [rcx + N] */
    put(&at, "\x75", 6, 1);                                     /* jne over the next */
    put(&at, "\xff\xa1", (Addr)VG_(tt_fast) + sizeof(Addr), 4); /* jmp [rcx + N] */
    VG_(memcpy)(at, dispatch, (SizeT)dispatch_length);
    return (Int)(at - code) + dispatch_length;
}

static Int replace_placeholder(UChar *code, Int length) {
    /* mov qword [rbp + PLACEHOLDER_MACHINE_CODE], N */
    static const UChar placeholder[] = {0x48, 0xc7, 0x85, 0, 0, PLACEHOLDER_MACHINE_CODE >> 16, 0};
    if (length != sizeof placeholder + sizeof(UInt) ||
        VG_(memcmp)(code, placeholder, sizeof placeholder) != 0)
        return length;
    UInt number;
    __builtin_memcpy(&number, code + sizeof placeholder, sizeof number);
    Cursor at = code;
    if (inserts[number].variable)
        put_addition(&at, inserts[number].variable, inserts[number].amount);
    else if (inserts[number].is_ending)
        put_ending(&at, inserts[number].segment);
    else
        put_count(&at, inserts[number].segment, number == 0);
    return (Int)(at - code);
}

Int __wrap_emit_AMD64Instr(Bool *is_counter, UChar *code, Int room, UWord instruction, UWord is_64_bit,
                           UWord host, UWord slow_chain, UWord fast_chain, UWord indirect, UWord assisted) {
    Int length = __real_emit_AMD64Instr(is_counter, code, room, instruction, is_64_bit, host, slow_chain,
                                        fast_chain, indirect, assisted);
    length = replace_placeholder(code, shorten_indirect_jump(code, length));
    block_length += length;
    return length;
}

VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs *block) {
    enum { DETOUR_ROOM = 32 };
    detoured = NULL;
    block_length = 0;
    block->host_bytes_size -= DETOUR_ROOM;
    VexTranslateResult result = __real_LibVEX_Translate(block);
    if (!detoured || result.status != VexTransOK)
        return result;
    tl_assert(block_length == *block->host_bytes_used);
    Cursor at = block->host_bytes + block_length;
    aim(block->host_bytes + detour_from, at);
    put_enter(&at, detoured, true);
    put(&at, "\xe9", 0, 4); /* jmp */
    aim(at, block->host_bytes + detour_from);
    *block->host_bytes_used = (Int)(at - block->host_bytes);
    return result;
}
