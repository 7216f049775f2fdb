#include "engine/assemble/assemble.h"

#include "engine/assemble/exits.h"
#include "engine/assemble/expressions.h"

/* A call of a helper that seldom happens, and so lies behind the block. */
typedef struct {
    Cursor jump_end;
    const void *function;
    Operand arguments[MOST_ARGUMENTS];
    unsigned count;
    uint32_t held;
} GuardedCall;

enum { MOST_GUARDED_CALLS = 4 };

/* Bits for the words of the program's registers, as in Effects. A block that replaces the thunk's leading
 * words, which are all but the last, has made the last meaningless too. */
static const uint64_t thunk_words = THUNK_WORD_BITS;
static const uint64_t leading_thunk_words = thunk_words & thunk_words >> 1;
static const uint64_t deferred_words = thunk_words | (uint64_t)1 << (FIRST_DEFERRED / 8 + DEFERRED_ADDRESS);

typedef struct {
    const BlockToAssemble *block;
    Deferred deferred;
    uint64_t words_written; /* of the deferred ones */
    bool needs_thunk;       /* something can see the thunk that the block starts with */
    GuardedCall calls[MOST_GUARDED_CALLS];
    unsigned call_count;
} Pass;

static Effects survey(const IRStmt *statement) {
    Effects effects = {0};
    switch (statement->tag) {
    case Ist_Put:
        expression_survey(statement->Ist.Put.data, &effects);
        break;
    case Ist_WrTmp:
        expression_survey(statement->Ist.WrTmp.data, &effects);
        break;
    case Ist_Store:
        effects.may_fault = true;
        expression_survey(statement->Ist.Store.addr, &effects);
        expression_survey(statement->Ist.Store.data, &effects);
        break;
    case Ist_CAS:
        effects.may_fault = true;
        expression_survey(statement->Ist.CAS.details->addr, &effects);
        expression_survey(statement->Ist.CAS.details->expdLo, &effects);
        expression_survey(statement->Ist.CAS.details->dataLo, &effects);
        break;
    case Ist_Exit:
        expression_survey(statement->Ist.Exit.guard, &effects);
        break;
    case Ist_Dirty: {
        const IRDirty *call = statement->Ist.Dirty.details;
        effects = (Effects){call->mFx != Ifx_None, call->nFxState ? deferred_words : 0};
        expression_survey(call->guard, &effects);
        for (IRExpr *const *argument = call->args; *argument; argument++)
            expression_survey(*argument, &effects);
        break;
    }
    case Ist_IMark:
    case Ist_NoOp:
        break;
    default:
        assembly_fail();
    }
    return effects;
}

static void note_reading(Pass *pass, uint64_t words) {
    pass->needs_thunk |= (words & thunk_words & ~pass->words_written) != 0;
}

/* A helper, a fault's handler or the statement itself may look at the deferred words. */
static void store_deferred_if_seen(Pass *pass, Effects effects) {
    bool may_resume = effects.may_fault && pass->block->resumes_after_faults;
    note_reading(pass, effects.words_read | (may_resume ? leading_thunk_words : 0));
    if (!may_resume && !(effects.words_read & deferred_words))
        return;
    deferred_store(&pass->deferred);
    for (int i = 0; i < DEFERRED_WORDS; i++)
        operand_release(pass->deferred.words[i]);
    pass->deferred = (Deferred){0};
}

static void store(Operand memory, Value value) {
    /* The low half may be stored where the high half still has to be read from. */
    if (value.high.kind == OPERAND_MEMORY)
        value.high = operand_in_register(value.high, VECTOR_SIZE);
    encode_store(memory, value.low);
    memory.number += VECTOR_SIZE;
    if (value.high.kind != OPERAND_NONE)
        encode_store(fits_32_bits(memory.number) ? memory : assembly_fail(), value.high);
    operand_release(value.low);
    operand_release(value.high);
    operand_release(memory);
}

static unsigned size_of(const Pass *pass, const IRExpr *expression) {
    IRType type = typeOfIRExpr(pass->block->code->tyenv, expression);
    return type == Ity_V256 ? VECTOR_SIZE : (unsigned)sizeofIRType(type);
}

/* A processor stalls on loading a word that it has just stored a part of, so the whole is stored. */
static void put_part(int offset, unsigned size, Operand part) {
    part = operand_readable(part, size);
    encode_load(RAX, operand_guest(offset, 8));
    encode(size, 0x8b, RAX, part); /* mov */
    encode_store(operand_guest(offset, 8), operand_register(RAX, 8));
    operand_release(part);
}

/* Says whether the data is the word itself plus a constant, which one instruction then adds. */
static bool add_in_place(int offset, const IRExpr *data) {
    if (offset >= FIRST_DEFERRED || data->tag != Iex_Binop || data->Iex.Binop.op != Iop_Add64)
        return false;
    const IRExpr *left = data->Iex.Binop.arg1;
    const IRExpr *right = data->Iex.Binop.arg2;
    if (left->tag != Iex_Get || left->Iex.Get.offset != offset || right->tag != Iex_Const)
        return false;
    encode_alu(8, ALU_ADD, operand_guest(offset, 8), expression_value(right).low);
    return true;
}

static void put_register(Pass *pass, int offset, const IRExpr *data) {
    if (add_in_place(offset, data))
        return;
    Value value = expression_value(data);
    unsigned size = size_of(pass, data);
    uint64_t word = guest_word_bit(offset);
    if (offset == ASSEMBLE_INSERT) {
        pass->block->insert((UInt)value.low.number);
    } else if (word & deferred_words) {
        Operand *deferred = &pass->deferred.words[(offset - FIRST_DEFERRED) / 8];
        operand_release(*deferred);
        *deferred = size == 8 ? expression_keep(value.low) : assembly_fail();
        pass->words_written |= word;
    } else if (offset < FIRST_DEFERRED && offset % 8 == 0 && size < 4) {
        put_part(offset, size, value.low);
    } else {
        store(operand_guest(offset, size), value);
    }
}

static void call_helper(Pass *pass, const IRDirty *helper) {
    exits_know(0, NULL);
    GuardedCall call = {.function = helper->cee->addr};
    call.count = expression_arguments(helper->args, call.arguments);
    bool is_guarded = helper->guard->tag != Iex_Const || !helper->guard->Iex.Const.con->Ico.U1;
    if (is_guarded)
        call.jump_end = encode_jump(expression_test(helper->guard));
    for (unsigned i = 0; i < call.count; i++)
        operand_release(call.arguments[i]);
    call.held = operands_held();
    if (!is_guarded)
        encode_call(call.function, call.arguments, call.count, call.held);
    else if (helper->tmp == IRTemp_INVALID && pass->call_count < MOST_GUARDED_CALLS)
        pass->calls[pass->call_count++] = call;
    else
        assembly_fail();
    if (helper->tmp == IRTemp_INVALID)
        return;
    if (typeOfIRTemp(pass->block->code->tyenv, helper->tmp) != Ity_I64)
        assembly_fail();
    expression_assign(helper->tmp, (Value){.low = operation_take(RAX, 8)});
}

static void compare_and_swap(const Pass *pass, const IRCAS *swap) {
    if (swap->dataHi)
        assembly_fail();
    unsigned size = size_of(pass, swap->dataLo);
    Operand data = operand_in_register(expression_value(swap->dataLo).low, size);
    Operand memory = expression_memory(swap->addr, size);
    Operand expected = expression_value(swap->expdLo).low;
    encode_load(RAX, expected);
    put_bytes(&assembly.at, "\xf0");         /* lock */
    encode(size, 0x0fb1, data.base, memory); /* cmpxchg */
    operand_release(data);
    operand_release(memory);
    operand_release(expected);
    expression_assign(swap->oldLo, (Value){.low = operation_take(RAX, size)});
}

static void assemble_statement(Pass *pass, const IRStmt *statement) {
    switch (statement->tag) {
    case Ist_Put:
        put_register(pass, statement->Ist.Put.offset, statement->Ist.Put.data);
        break;
    case Ist_WrTmp:
        expression_assign(statement->Ist.WrTmp.tmp, expression_value(statement->Ist.WrTmp.data));
        break;
    case Ist_Store: {
        Value value = expression_value(statement->Ist.Store.data);
        store(expression_memory(statement->Ist.Store.addr, size_of(pass, statement->Ist.Store.data)), value);
        break;
    }
    case Ist_CAS:
        compare_and_swap(pass, statement->Ist.CAS.details);
        break;
    case Ist_Exit:
        note_reading(pass, leading_thunk_words);
        exits_add(expression_test(statement->Ist.Exit.guard), statement->Ist.Exit.jk,
                  statement->Ist.Exit.dst->Ico.U64, &pass->deferred);
        break;
    case Ist_Dirty:
        call_helper(pass, statement->Ist.Dirty.details);
        break;
    default:
        break;
    }
}

static void end_block(Pass *pass) {
    const IRSB *code = pass->block->code;
    note_reading(pass, leading_thunk_words);
    if (code->next->tag == Iex_Const)
        exits_add(CONDITION_ALWAYS, code->jumpkind, code->next->Iex.Const.con->Ico.U64, &pass->deferred);
    else if (code->jumpkind == Ijk_Boring || code->jumpkind == Ijk_Call || code->jumpkind == Ijk_Ret)
        exits_add_indirect(expression_value(code->next).low, &pass->deferred);
    else
        assembly_fail();
    for (const GuardedCall *call = pass->calls; call < pass->calls + pass->call_count; call++) {
        aim(call->jump_end, assembly.at);
        encode_call(call->function, call->arguments, call->count, call->held);
        aim(encode_jump(CONDITION_ALWAYS), call->jump_end);
    }
    exits_end_block(pass->needs_thunk);
}

bool assemble_block(const BlockToAssemble *block) {
    const IRSB *code = block->code;
    expressions_start_block(code->tyenv, block->likely_flags);
    Effects *effects = LibVEX_Alloc(((size_t)code->stmts_used + 1) * sizeof *effects);
    for (Int i = 0; i < code->stmts_used; i++)
        effects[i] = survey(code->stmts[i]);
    Effects last = {0};
    expression_survey(code->next, &last);

    Pass pass = {.block = block};
    pass.deferred.words[DEFERRED_ADDRESS] = operand_constant(block->first);
    exits_start_block(block->first, block->highest, block->variables);
    for (Int i = 0; i < code->stmts_used && !assembly.has_failed; i++) {
        store_deferred_if_seen(&pass, effects[i]);
        assemble_statement(&pass, code->stmts[i]);
    }
    if (assembly.has_failed)
        return false;
    store_deferred_if_seen(&pass, last);
    end_block(&pass);
    return !assembly.has_failed;
}
