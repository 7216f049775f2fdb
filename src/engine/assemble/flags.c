#include "engine/assemble/flags.h"

#include <pub_tool_libcbase.h>

/* The helper's arguments are the condition and the thunk. */
enum { CONDITION, OPERATION, FIRST, SECOND, ARGUMENT_COUNT = 1 + THUNK_WORDS };

/* VEX numbers its operations from 1, with four sizes of each kind. The last two here keep their result in the
 * thunk's first operand, as do all between them. */
enum { KIND_ADD, KIND_SUBTRACT, KIND_LOGIC = 4, KIND_SHIFT_RIGHT = 8 };

/* Operation 0, which holds the flags themselves, is of no kind above. */
static uint64_t kind_of(uint64_t operation) {
    return (operation - 1) / 4;
}

static bool can_repeat(uint64_t condition, uint64_t operation) {
    uint64_t kind = kind_of(operation);
    bool needs_only_result = condition / 2 == CONDITION_EQUAL / 2 || condition / 2 == CONDITION_SIGN / 2;
    return condition < CONDITION_ALWAYS &&
           (kind <= KIND_SUBTRACT || kind == KIND_LOGIC ||
            (needs_only_result && kind > KIND_LOGIC && kind <= KIND_SHIFT_RIGHT));
}

int flags_count_words(Operand operation) {
    uint64_t kind = kind_of(operation.kind == OPERAND_CONSTANT ? operation.number : 0);
    return kind == KIND_LOGIC ? 2 : kind <= KIND_SUBTRACT ? 3 : THUNK_WORDS;
}

bool flags_are_tested(const IRExpr *expression) {
    return expression->tag == Iex_CCall &&
           VG_(strcmp)(expression->Iex.CCall.cee->name, "amd64g_calculate_condition") == 0 &&
           expression->Iex.CCall.args[CONDITION]->tag == Iex_Const;
}

bool flags_are_direct(const IRExpr *expression) {
    IRExpr *const *arguments = expression->Iex.CCall.args;
    return flags_are_tested(expression) && arguments[OPERATION]->tag == Iex_Const &&
           can_repeat(arguments[CONDITION]->Iex.Const.con->Ico.U64,
                      arguments[OPERATION]->Iex.Const.con->Ico.U64);
}

/* Sets the processor's flags as the operation did. It takes no new register, because the helper's arguments
 * are already released and may still be needed. */
static void repeat(uint64_t operation, Operand first, Operand second) {
    uint64_t kind = kind_of(operation);
    unsigned width = 1U << (operation - 1) % 4;
    if (kind == KIND_ADD || !operand_is_in_register(first, width)) {
        encode_load(RAX, first);
        first = operand_register(RAX, 8);
    }
    encode_alu(width, kind == KIND_ADD ? ALU_ADD : ALU_COMPARE, first,
               kind <= KIND_SUBTRACT ? second : operand_constant(0));
}

Condition flags_test(const void *helper, Operand arguments[MOST_ARGUMENTS], uint64_t likely) {
    Condition condition = (Condition)arguments[CONDITION].number;
    bool is_certain = arguments[OPERATION].kind == OPERAND_CONSTANT;
    uint64_t operation = is_certain ? arguments[OPERATION].number : likely;
    bool repeats = can_repeat(condition, operation);
    for (unsigned i = 0; i < ARGUMENT_COUNT; i++)
        operand_release(arguments[i]);
    if (repeats)
        repeat(operation, arguments[FIRST], arguments[SECOND]);
    if (repeats && is_certain)
        return condition;
    Cursor skip_end = NULL;
    if (repeats) {
        encode(4, 0x0f90 | condition, 0, operand_register(RAX, 1)); /* setcc */
        encode_load(RDX, arguments[OPERATION]);
        encode_alu(4, ALU_COMPARE, operand_register(RDX, 4), operand_constant(likely));
        skip_end = encode_jump(CONDITION_EQUAL);
    }
    encode_call(helper, arguments, ARGUMENT_COUNT, operands_held());
    if (skip_end)
        aim(skip_end, assembly.at);
    put(&assembly.at, "\xa8", 1, 1); /* test al, 1 */
    return CONDITION_UNEQUAL;
}
