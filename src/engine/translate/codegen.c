#include "engine/translate/codegen.h"

#include "engine/assemble/assemble.h"
#include "engine/assemble/exits.h"
#include "engine/count/calls.h"
#include "engine/options.h"
#include "engine/simulate/trace.h"
#include "engine/system/core.h"
#include "engine/system/ir.h"
#include "engine/system/x86.h"
#include "engine/translate/faults.h"
#include "engine/translate/shortcuts.h"

#include <pub_tool_guest.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_machine.h>

/* A placeholder writes to a register far beyond the real ones. */
enum {
    WORD_SIZE = sizeof(uint64_t),
    PLACEHOLDER_MACHINE_CODE = ASSEMBLE_INSERT,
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
    Int detour_from; /* the end of its jump to a call of calls_enter, in the block's code; 0 without one */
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

/* Calls calls_enter for the segment in rdx, from the middle of a block. Neither assembler keeps anything in
 * rax, rcx or rdx between two statements. */
void enter_within(void);
__asm__(".pushsection .text\n"
        "enter_within:\n"
        "    push %rsi; push %rdi; push %r8; push %r9; push %r10; push %r11\n"
        "    sub $264, %rsp\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movups %xmm\\n, 16 * \\n(%rsp)\n"
        "    .endr\n"
        "    mov %rdx, %rdi\n"
        "    call calls_enter\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movups 16 * \\n(%rsp), %xmm\\n\n"
        "    .endr\n"
        "    add $264, %rsp\n"
        "    pop %r11; pop %r10; pop %r9; pop %r8; pop %rdi; pop %rsi\n"
        "    ret\n"
        ".popsection");

/* The block that is being translated, and whether the engine's own assembler is doing it. */
static const VexTranslateArgs *translation;
static bool is_assembled;

/* The engine's variables lie in the first 2 GiB, but a processor passes a store on to a later load several
 * times sooner if the two have a base register. VEX's code may have anything in r15, and nothing in r11. */
static Operand variable(const void *address) {
    return operand_memory(is_assembled ? R15 : R11, (int)((const char *)address - (const char *)&running), 8);
}

static void put_base(void) {
    if (!is_assembled)
        encode_load(R11, operand_constant((Addr)&running));
}

static void put_addition(const uint64_t *count, uint64_t amount) {
    encode_alu(8, ALU_ADD, variable(count), operand_constant(amount));
}

static void put_interruption(void) {
    encode_store(variable(&running.context), operand_constant(0));
}

/* No register is in use at the start of a block. */
static void put_enter(const Segment *segment, bool starts_block) {
    Addr function = starts_block ? (Addr)calls_choose_entry(segment) : (Addr)enter_within;
    encode_load(starts_block ? RDI : RDX, operand_constant((Addr)segment));
    encode_load(RAX, operand_constant(function));
    put_bytes(&assembly.at, "\xff\xd0"); /* call rax */
    put_base();
    if (!segment->lump)
        encode_load(RDX, operand_constant((Addr)segment));
}

static void put_count(Insert *insert, bool starts_block) {
    const Segment *segment = insert->segment;
    const uint8_t *start = assembly.at;
    uint32_t count = segment_count(segment, COLUMN_INSTRUCTIONS);
    if (segment->function->traits & FUNCTION_IS_STUB) {
        put_addition(&running.stub_instructions, count);
        put_interruption();
        exits_know(0, NULL);
        return;
    }
    if (!segment->lump)
        encode_load(RDX, operand_constant((Addr)segment));
    encode_alu(8, ALU_COMPARE, variable(&running.context),
               segment->lump ? operand_constant(segment->lump)
                             : operand_memory(RDX, offsetof(Segment, context), 8));
    if (starts_block && calls_choose_entry(segment) != calls_enter) {
        put(&assembly.at, "\x74", 0, 1); /* je over the call */
        Cursor jump_end = assembly.at;
        put_enter(segment, starts_block);
        jump_end[-1] = (uint8_t)(assembly.at - jump_end);
    } else {
        insert->detour_from = (Int)(encode_jump(CONDITION_UNEQUAL) - assembly.start);
    }
    exits_know(segment->lump, start);
    if (!segment->lump)
        encode(8, 0xff, 0, operand_memory(RDX, offsetof(Segment, runs), 8)); /* inc */
    if (segment->slot) {
        encode_load(RDX, variable(&running.slots));
        encode(8, 0xff, 0, operand_memory(RDX, (int)segment->slot * WORD_SIZE, 8)); /* inc */
    }
    put_addition(&running.totals[COLUMN_INSTRUCTIONS], count);
}

static void put_ending(const Segment *segment) {
    encode_store(variable(&running.from), operand_constant((Addr)segment));
    if (segment->ending >= ENDING_INDIRECT_JUMP)
        encode_store(variable(&running.stack_pointer),
                     operand_guest(offsetof(VexGuestArchState, guest_RSP), 8));
    /* A jump that stays in its lump would not be noticed, and one that moves the stack may end frames. */
    if (segment->ending >= ENDING_CALL ||
        (segment->ending == ENDING_INDIRECT_JUMP && segment->lump && segment->moves_stack)) {
        put_interruption();
        exits_know(0, NULL);
    }
}

static void put_insert(UInt number) {
    Insert *insert = &inserts[number];
    put_base();
    if (insert->variable)
        put_addition(insert->variable, insert->amount);
    else if (insert->is_ending)
        put_ending(insert->segment);
    else
        put_count(insert, number == 0);
}

/* The calls of calls_enter go behind the block, so that the usual run takes no branch. */
static void put_detours(void) {
    for (UInt number = 0; number < insert_count; number++) {
        if (!inserts[number].detour_from)
            continue;
        Cursor jump_end = assembly.start + inserts[number].detour_from;
        aim(jump_end, assembly.at);
        put_enter(inserts[number].segment, number == 0);
        aim(encode_jump(CONDITION_ALWAYS), jump_end);
    }
}

/* These two leave VEX no instructions, if the engine's own assembler can do the block. */
static const UWord no_instructions[8];

const void *__wrap_iselSB_AMD64(const IRSB *code, UWord host, UWord features, UWord abi, UWord counter,
                                UWord on_timeout, Bool may_chain, Bool is_profiled, Addr highest) {
    const VgCallbackClosure *closure = translation->callback_opaque;
    BlockToAssemble block = {.code = code,
                             .first = closure->nraddr,
                             .highest = highest,
                             .resumes_after_faults = faults_are_handled,
                             .variables = &running,
                             .insert = put_insert};
    VG_(get_shadow_regs_area)
    (closure->tid, (UChar *)&block.likely_flags, 0, THUNK_AT, sizeof block.likely_flags);
    is_assembled = options.assembles && may_chain && !is_profiled && closure->nraddr == closure->readdr;
    if (is_assembled && assemble_block(&block))
        return no_instructions;
    is_assembled = false;
    assembly_start(translation->host_bytes, (size_t)translation->host_bytes_size);
    return __real_iselSB_AMD64(code, host, features, abi, counter, on_timeout, may_chain, is_profiled,
                               highest);
}

const void *__wrap_doRegisterAllocation_v3(const void *instructions, const void *control) {
    return is_assembled ? instructions : __real_doRegisterAllocation_v3(instructions, control);
}

/* VEX's instructions join the same assembly, so it is told that each is empty. */
/* NOLINTNEXTLINE(readability-non-const-parameter): Valgrind fixes the type. */
Int __wrap_emit_AMD64Instr(Bool *is_counter, UChar *code, Int room, UWord instruction, UWord is_64_bit,
                           UWord host, UWord slow_chain, UWord fast_chain, UWord indirect, UWord assisted) {
    /* mov qword [rbp + PLACEHOLDER_MACHINE_CODE], N */
    static const UChar placeholder[] = {0x48, 0xc7, 0x85, 0, 0, PLACEHOLDER_MACHINE_CODE >> 16, 0};
    (void)code;
    tl_assert(assembly.at <= assembly.limit);
    Int length = __real_emit_AMD64Instr(is_counter, assembly.at, room, instruction, is_64_bit, host,
                                        slow_chain, fast_chain, indirect, assisted);
    UInt number;
    if (length == sizeof placeholder + sizeof number &&
        VG_(memcmp)(assembly.at, placeholder, sizeof placeholder) == 0) {
        __builtin_memcpy(&number, assembly.at + sizeof placeholder, sizeof number);
        put_insert(number);
    } else {
        exits_adapt((size_t)length);
    }
    return 0;
}

VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs *block) {
    translation = block;
    assembly_start(block->host_bytes, (size_t)block->host_bytes_size);
    VexTranslateResult result = __real_LibVEX_Translate(block);
    put_detours();
    /* The running context may have no room for the new slots. */
    if (options.lumps)
        running.context = NULL;
    tl_assert(!assembly.has_failed);
    *block->host_bytes_used = (Int)(assembly.at - assembly.start);
    return result;
}
