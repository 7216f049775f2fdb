#include "engine/assemble/expressions.h"

#include "engine/assemble/flags.h"
#include "engine/system/ir.h"

#include <pub_tool_guest.h>
#include <pub_tool_libcbase.h>

/* NOLINTBEGIN(misc-no-recursion): an expression is a tree, which VEX keeps small */

/* Valgrind leaves room for spills behind the program's registers and their two shadows. */
enum { FIRST_SPILL = 3 * sizeof(VexGuestArchState), SPILLS_END = FIRST_SPILL + LibVEX_N_SPILL_BYTES };

static struct {
    const IRTypeEnv *types;
    Value *values; /* each holds its registers once for every use that is still to come */
    uint16_t *uses;
    int next_spill;
} temporaries;

static uint64_t likely_operation;

void expressions_start_block(const IRTypeEnv *types, uint64_t likely_flags) {
    likely_operation = likely_flags;
    size_t count = (size_t)types->types_used;
    temporaries.types = types;
    temporaries.values = LibVEX_Alloc(count * sizeof(Value));
    temporaries.uses = VG_(memset)(LibVEX_Alloc(count * sizeof(uint16_t)), 0, count * sizeof(uint16_t));
    temporaries.next_spill = FIRST_SPILL;
}

void expression_survey(const IRExpr *expression, Effects *effects) {
    switch (expression->tag) {
    case Iex_RdTmp:
        temporaries.uses[expression->Iex.RdTmp.tmp]++;
        break;
    case Iex_Get:
        effects->words_read |= guest_word_bit(expression->Iex.Get.offset);
        break;
    case Iex_Load:
        effects->may_fault = true;
        expression_survey(expression->Iex.Load.addr, effects);
        break;
    case Iex_Unop:
        expression_survey(expression->Iex.Unop.arg, effects);
        break;
    case Iex_Binop:
        effects->may_fault |= operation_may_fault(expression->Iex.Binop.op);
        expression_survey(expression->Iex.Binop.arg1, effects);
        expression_survey(expression->Iex.Binop.arg2, effects);
        break;
    case Iex_Triop:
        /* The first argument is a rounding mode, which VEX ignores on vectors. */
        if (expression->Iex.Triop.details->arg1->tag != Iex_Const)
            assembly_fail();
        expression_survey(expression->Iex.Triop.details->arg2, effects);
        expression_survey(expression->Iex.Triop.details->arg3, effects);
        break;
    case Iex_ITE:
        expression_survey(expression->Iex.ITE.cond, effects);
        expression_survey(expression->Iex.ITE.iftrue, effects);
        expression_survey(expression->Iex.ITE.iffalse, effects);
        break;
    case Iex_CCall:
        for (IRExpr *const *argument = expression->Iex.CCall.args; *argument; argument++)
            expression_survey(*argument, effects);
        break;
    case Iex_Const:
    case Iex_GSPTR:
        break;
    default:
        assembly_fail();
    }
}

Operand expression_keep(Operand operand) {
    if (operand.kind == OPERAND_NONE || operand.kind == OPERAND_CONSTANT ||
        (operand.base == RBP && operand.number >= FIRST_SPILL))
        return operand;
    operand = operand_in_register(operand, 1);
    if (assembly.holders[operand.base] > 1 || !operands_are_scarce(operand.size))
        return operand;
    Operand spill = operand_guest(temporaries.next_spill, operand.size < 4 ? 4 : operand.size);
    temporaries.next_spill += VECTOR_SIZE;
    if (temporaries.next_spill > SPILLS_END)
        assembly_fail();
    encode_store(spill, operand);
    operand_release(operand);
    return operand_narrow(spill, operand.size);
}

void expression_assign(IRTemp temporary, Value value) {
    Value *kept = &temporaries.values[temporary];
    kept->low = expression_keep(value.low);
    kept->high = expression_keep(value.high);
    operand_hold(kept->low, temporaries.uses[temporary] - 1U);
    operand_hold(kept->high, temporaries.uses[temporary] - 1U);
}

static Operand evaluate(const IRExpr *expression) {
    return expression_value(expression).low;
}

/* Whether the expression applies the operation to a constant, which is then given. */
static bool matches(const IRExpr *expression, IROp operation, uint64_t *constant) {
    if (expression->tag != Iex_Binop || expression->Iex.Binop.op != operation ||
        expression->Iex.Binop.arg2->tag != Iex_Const)
        return false;
    *constant = ir_number(expression->Iex.Binop.arg2->Iex.Const.con);
    return true;
}

static bool is_sum(const IRExpr *expression) {
    return expression->tag == Iex_Binop && expression->Iex.Binop.op == Iop_Add64;
}

/* A constant address goes into a register too: a processor passes a store on to a later load several times
 * sooner if the two have a base register. */
Operand expression_memory(const IRExpr *address, unsigned size) {
    Operand memory = operand_guest(0, size);
    uint64_t constant;
    for (; matches(address, Iop_Add64, &constant) || matches(address, Iop_Sub64, &constant);
         address = address->Iex.Binop.arg1) {
        uint64_t displacement = is_sum(address) ? memory.number + constant : memory.number - constant;
        if (!fits_32_bits(displacement))
            break;
        memory.number = displacement;
    }
    memory.base = operand_in_register(evaluate(is_sum(address) ? address->Iex.Binop.arg1 : address), 8).base;
    if (!is_sum(address))
        return memory;
    const IRExpr *index = address->Iex.Binop.arg2;
    if (matches(index, Iop_Shl64, &constant) && constant <= 3) {
        memory.scale_bits = (uint8_t)constant;
        index = index->Iex.Binop.arg1;
    }
    memory.index = operand_in_register(evaluate(index), 8).base;
    return memory;
}

static Operand add_words(const IRExpr *sum, unsigned size) {
    Operand address = expression_memory(sum, 8);
    operand_release(address);
    Operand result = operand_new(size);
    encode(size, 0x8d, result.base, address); /* lea */
    return result;
}

static Value read_memory(Operand memory, IRType type) {
    if (type == Ity_V256) {
        Value halves = {memory, memory};
        halves.low.size = halves.high.size = VECTOR_SIZE;
        halves.high.number += VECTOR_SIZE;
        operand_hold(memory, 1);
        return fits_32_bits(halves.high.number) ? halves : (Value){.low = assembly_fail()};
    }
    bool is_known = type == Ity_V128 || type == Ity_F64 || (type >= Ity_I8 && type <= Ity_I64);
    memory.size = is_known ? (uint8_t)sizeofIRType(type) : assembly_fail().size;
    return (Value){.low = memory};
}

/* A vector's constant has a bit for each byte. */
static Operand vector_constant(uint16_t bytes) {
    return bytes == 0 || bytes == UINT16_MAX ? operation_fill_vector(bytes) : assembly_fail();
}

static Value read_constant(const IRConst *constant) {
    switch (constant->tag) {
    case Ico_V128:
        return (Value){.low = vector_constant(constant->Ico.V128)};
    case Ico_V256:
        return (Value){vector_constant((uint16_t)constant->Ico.V256),
                       vector_constant((uint16_t)(constant->Ico.V256 >> 16))};
    default:
        return (Value){.low = constant->tag <= Ico_U64 ? operand_constant(ir_number(constant))
                                                       : assembly_fail()};
    }
}

/* Tests the lowest bit, which VEX often has shifted there from a sign. */
static Condition test_bit(const IRExpr *expression) {
    if (flags_are_tested(expression)) {
        Operand arguments[MOST_ARGUMENTS];
        expression_arguments(expression->Iex.CCall.args, arguments);
        return flags_test(expression->Iex.CCall.cee->addr, arguments, likely_operation);
    }
    uint64_t constant;
    uint64_t bit = 0;
    if (matches(expression, Iop_And64, &constant) && constant == 1)
        expression = expression->Iex.Binop.arg1;
    if (matches(expression, Iop_Shr64, &constant) && constant < 64) {
        bit = constant;
        expression = expression->Iex.Binop.arg1;
    }
    Operand tested = operand_in_register(evaluate(expression), (unsigned)bit / 8 + 1);
    encode(8, 0x0fba, 4, tested); /* bt */
    put_number(&assembly.at, bit, 1);
    operand_release(tested);
    return CONDITION_BELOW;
}

static const Operation *operation_in(const IRExpr *expression) {
    return operation_of(expression->tag == Iex_Unop    ? expression->Iex.Unop.op
                        : expression->tag == Iex_Binop ? expression->Iex.Binop.op
                        : expression->tag == Iex_Triop ? expression->Iex.Triop.details->op
                                                       : Iop_INVALID);
}

Condition expression_test(const IRExpr *expression) {
    const Operation *operation = operation_in(expression);
    if (operation->form == FORM_NEGATE)
        return expression_test(expression->Iex.Unop.arg) ^ 1;
    if (operation->form != FORM_COMPARE)
        return test_bit(operation->form == FORM_LOWEST_BIT ? expression->Iex.Unop.arg : expression);
    Operand left = evaluate(expression->Iex.Binop.arg1);
    return operation_compare(operation, left, evaluate(expression->Iex.Binop.arg2));
}

static Operand truth_of(const IRExpr *expression) {
    Condition condition = expression_test(expression);
    Operand result = operand_new(1);
    encode(4, 0x0f90 | condition, 0, result); /* setcc */
    return result;
}

static Operand choose(const IRExpr *choice) {
    IRType type = typeOfIRExpr(temporaries.types, choice);
    if (type < Ity_I8 || type > Ity_I64)
        return assembly_fail();
    unsigned size = (unsigned)sizeofIRType(type);
    Operand if_true = operand_in_register(evaluate(choice->Iex.ITE.iftrue), size);
    Operand result = operand_writable(evaluate(choice->Iex.ITE.iffalse), size);
    encode(size == 8 ? 8 : 4, 0x0f40 | expression_test(choice->Iex.ITE.cond), result.base,
           if_true); /* cmovcc */
    operand_release(if_true);
    return operand_register(result.base, size);
}

unsigned expression_arguments(IRExpr *const *expressions, Operand arguments[MOST_ARGUMENTS]) {
    unsigned count = 0;
    for (; expressions[count] && count < MOST_ARGUMENTS; count++)
        arguments[count] = evaluate(expressions[count]);
    if (expressions[count])
        assembly_fail();
    return count;
}

static Operand call(const IRExpr *expression) {
    Operand arguments[MOST_ARGUMENTS];
    unsigned count = expression_arguments(expression->Iex.CCall.args, arguments);
    for (unsigned i = 0; i < count; i++)
        operand_release(arguments[i]);
    encode_call(expression->Iex.CCall.cee->addr, arguments, count, operands_held());
    return operation_take(RAX, (unsigned)sizeofIRType(expression->Iex.CCall.retty));
}

/* VEX adds and shifts in 64 bits, also where the program does not. */
static Operand low_half_of(const IRExpr *word) {
    uint64_t count;
    if (is_sum(word))
        return add_words(word, 4);
    if (!matches(word, Iop_Shl64, &count) || count >= 32)
        return operand_narrow(evaluate(word), 4);
    Value shifted = {.low = operand_narrow(evaluate(word->Iex.Binop.arg1), 4)};
    return operation_apply(operation_of(Iop_Shl32), shifted, (Value){.low = operand_constant(count)}).low;
}

static Value apply(const IRExpr *expression) {
    const Operation *operation = operation_in(expression);
    if (operation->form == FORM_COMPARE || operation->form == FORM_NEGATE ||
        operation->form == FORM_LOWEST_BIT)
        return (Value){.low = truth_of(expression)};
    if (operation == operation_of(Iop_64to32))
        return (Value){.low = low_half_of(expression->Iex.Unop.arg)};
    if (expression->tag == Iex_Unop)
        return operation_apply(operation, expression_value(expression->Iex.Unop.arg), (Value){0});
    if (is_sum(expression))
        return (Value){.low = add_words(expression, 8)};
    bool is_binary = expression->tag == Iex_Binop;
    Value left =
        expression_value(is_binary ? expression->Iex.Binop.arg1 : expression->Iex.Triop.details->arg2);
    return operation_apply(
        operation, left,
        expression_value(is_binary ? expression->Iex.Binop.arg2 : expression->Iex.Triop.details->arg3));
}

Value expression_value(const IRExpr *expression) {
    switch (expression->tag) {
    case Iex_RdTmp:
        return temporaries.values[expression->Iex.RdTmp.tmp];
    case Iex_Const:
        return read_constant(expression->Iex.Const.con);
    case Iex_Get:
        return read_memory(operand_guest(expression->Iex.Get.offset, 0), expression->Iex.Get.ty);
    case Iex_Load:
        return read_memory(expression_memory(expression->Iex.Load.addr, 0), expression->Iex.Load.ty);
    case Iex_ITE:
        return (Value){.low = choose(expression)};
    case Iex_CCall:
        return (Value){.low = call(expression)};
    case Iex_GSPTR:
        return (Value){.low = operand_register(RBP, 8)};
    default:
        return apply(expression);
    }
}

/* NOLINTEND(misc-no-recursion) */
