#include "engine/translate/simplify.h"

#include "engine/assemble/flags.h"
#include "engine/system/core.h"
#include "engine/system/ir.h"
#include "engine/translate/prune.h"

/* NOLINTBEGIN(misc-no-recursion): an expression is a tree, which is no larger than one instruction */

enum { STACK_POINTER = offsetof(VexGuestArchState, guest_RSP), MOST_SUMS = 256 };

/* A value as a constant distance from an atom. */
typedef struct {
    IRExpr *base;
    uint64_t offset;
} Sum;

typedef struct {
    IRSB *out;
    IRExpr **values;              /* by the block's own temporaries: a constant or a temporary */
    IRTemp first_new;             /* the temporaries from here on are this pass's */
    IRExpr *words[INTEGER_WORDS]; /* an atom for each of the program's registers, where one is known */
    Sum *sums;                    /* by this pass's temporaries, up to MOST_SUMS */
    Sum stored_stack_pointer;
    bool owes_stack_pointer; /* it has changed since */
    bool resumes_after_faults;
    bool has_failed;
} Forwarding;

static bool is_integer(IRType type) {
    return type >= Ity_I1 && type <= Ity_I128;
}

static IRExpr *make_constant(IRType type, uint64_t number) {
    return IRExpr_Const(type == Ity_I1    ? IRConst_U1(number & 1)
                        : type == Ity_I8  ? IRConst_U8((UChar)number)
                        : type == Ity_I16 ? IRConst_U16((UShort)number)
                        : type == Ity_I32 ? IRConst_U32((UInt)number)
                                          : IRConst_U64(number));
}

static uint64_t number_of(const IRExpr *constant) {
    return ir_number(constant->Iex.Const.con);
}

static Sum sum_of(const Forwarding *pass, IRExpr *value) {
    if (value->tag == Iex_RdTmp && value->Iex.RdTmp.tmp - pass->first_new < MOST_SUMS)
        return pass->sums[value->Iex.RdTmp.tmp - pass->first_new];
    if (value->tag != Iex_Binop || !isIRAtom(value->Iex.Binop.arg1) ||
        value->Iex.Binop.arg2->tag != Iex_Const ||
        (value->Iex.Binop.op != Iop_Add64 && value->Iex.Binop.op != Iop_Sub64))
        return (Sum){value, 0};
    uint64_t step = number_of(value->Iex.Binop.arg2);
    IRExpr *from = value->Iex.Binop.arg1;
    Sum sum = sum_of(pass, from);
    return (Sum){sum.base, value->Iex.Binop.op == Iop_Add64 ? sum.offset + step : sum.offset - step};
}

/* The steps of a pointer then need no instructions, where they are only used as addresses. */
static IRExpr *from_base(const Forwarding *pass, IRExpr *value) {
    Sum sum = sum_of(pass, value);
    return sum.offset ? IRExpr_Binop(Iop_Add64, sum.base, make_constant(Ity_I64, sum.offset)) : sum.base;
}

static IRExpr *make_atom(Forwarding *pass, IRExpr *value, IRType type) {
    if (isIRAtom(value))
        return value;
    Sum sum = sum_of(pass, value);
    IRExpr *atom = ir_assign(pass->out, type, from_base(pass, value));
    if (atom->Iex.RdTmp.tmp - pass->first_new < MOST_SUMS)
        pass->sums[atom->Iex.RdTmp.tmp - pass->first_new] = sum.base == value ? (Sum){atom, 0} : sum;
    return atom;
}

static void store_stack_pointer(Forwarding *pass) {
    if (!pass->owes_stack_pointer)
        return;
    addStmtToIRSB(pass->out, IRStmt_Put(STACK_POINTER, pass->words[STACK_POINTER / 8]));
    pass->stored_stack_pointer = sum_of(pass, pass->words[STACK_POINTER / 8]);
    pass->owes_stack_pointer = false;
}

/* Whether the sum is known to be at most `slack` below the lowest. */
static bool is_within(Sum sum, Sum lowest, uint64_t slack) {
    return sum.base == lowest.base && (int64_t)(sum.offset - lowest.offset + slack) >= 0;
}

/* Valgrind grows the stack at a fault that is at most a red zone below the stored stack pointer. So a run of
 * pushes or pops need not store it each time. */
static IRExpr *forward_address(Forwarding *pass, IRExpr *address) {
    enum { RED_ZONE = 128 };
    Sum stored = pass->stored_stack_pointer;
    if (pass->owes_stack_pointer && !is_within(sum_of(pass, address), stored, RED_ZONE) &&
        !is_within(sum_of(pass, pass->words[STACK_POINTER / 8]), stored, 0))
        store_stack_pointer(pass);
    return from_base(pass, address);
}

static IRExpr *fold(const Forwarding *pass, IRExpr *whole, IROp name, const IRExpr *left,
                    const IRExpr *right) {
    uint64_t result;
    bool is_constant = left->tag == Iex_Const && right->tag == Iex_Const &&
                       operation_compute(operation_of(name), number_of(left), number_of(right), &result);
    return is_constant ? make_constant(typeOfIRExpr(pass->out->tyenv, whole), result) : whole;
}

static IRExpr *forward_get(Forwarding *pass, IRExpr *get) {
    Int offset = get->Iex.Get.offset;
    pass->has_failed |= !is_integer(get->Iex.Get.ty);
    if (get->Iex.Get.ty != Ity_I64 || offset / 8 >= INTEGER_WORDS) {
        if (offset == STACK_POINTER)
            store_stack_pointer(pass);
        return get;
    }
    IRExpr **word = &pass->words[offset / 8];
    if (!*word) {
        *word = make_atom(pass, IRExpr_Get(offset, Ity_I64), Ity_I64);
        if (offset == STACK_POINTER)
            pass->stored_stack_pointer = (Sum){*word, 0};
    }
    return *word;
}

static IRExpr *forward(Forwarding *pass, IRExpr *expression);

static IRExpr *forward_call(Forwarding *pass, const IRExpr *call) {
    IRExpr **arguments = shallowCopyIRExprVec(call->Iex.CCall.args);
    for (IRExpr **argument = arguments; *argument; argument++)
        *argument = make_atom(pass, forward(pass, *argument), Ity_I64);
    IRExpr *plain = IRExpr_CCall(call->Iex.CCall.cee, call->Iex.CCall.retty, arguments);
    IRExpr *special = flags_are_direct(plain)
                          ? NULL
                          : guest_amd64_spechelper(call->Iex.CCall.cee->name, arguments, NULL, 0);
    return special ? forward(pass, special) : plain;
}

/* Builds a new tree, as VEX may have put one in two places. */
static IRExpr *forward(Forwarding *pass, IRExpr *expression) {
    switch (expression->tag) {
    case Iex_Const:
        pass->has_failed |= expression->Iex.Const.con->tag > Ico_U64;
        return expression;
    case Iex_RdTmp: {
        IRTemp temporary = expression->Iex.RdTmp.tmp;
        return temporary < pass->first_new ? pass->values[temporary] : expression;
    }
    case Iex_Get:
        return forward_get(pass, expression);
    case Iex_Load:
        pass->has_failed |= !is_integer(expression->Iex.Load.ty);
        return IRExpr_Load(Iend_LE, expression->Iex.Load.ty,
                           forward_address(pass, forward(pass, expression->Iex.Load.addr)));
    case Iex_Unop: {
        IROp name = expression->Iex.Unop.op;
        IRExpr *argument = forward(pass, expression->Iex.Unop.arg);
        return pass->has_failed ? expression
                                : fold(pass, IRExpr_Unop(name, argument), name, argument, argument);
    }
    case Iex_Binop: {
        IROp name = expression->Iex.Binop.op;
        IRExpr *left = forward(pass, expression->Iex.Binop.arg1);
        IRExpr *right = forward(pass, expression->Iex.Binop.arg2);
        return pass->has_failed ? expression : fold(pass, IRExpr_Binop(name, left, right), name, left, right);
    }
    case Iex_ITE: {
        IRExpr *condition = forward(pass, expression->Iex.ITE.cond);
        if (condition->tag == Iex_Const)
            return forward(pass,
                           number_of(condition) ? expression->Iex.ITE.iftrue : expression->Iex.ITE.iffalse);
        IRExpr *if_true = forward(pass, expression->Iex.ITE.iftrue);
        return IRExpr_ITE(condition, if_true, forward(pass, expression->Iex.ITE.iffalse));
    }
    case Iex_CCall:
        return forward_call(pass, expression);
    default:
        pass->has_failed = true;
        return expression;
    }
}

static IRStmt *forward_put(Forwarding *pass, Int offset, IRExpr *data) {
    IRType type = typeOfIRExpr(pass->out->tyenv, data);
    data = forward(pass, data);
    if (offset / 8 >= INTEGER_WORDS) {
        pass->has_failed |= !is_integer(type);
        return IRStmt_Put(offset, data);
    }
    IRExpr **word = &pass->words[offset / 8];
    if (type != Ity_I64) {
        store_stack_pointer(pass);
        *word = NULL;
        return IRStmt_Put(offset, data);
    }
    *word = make_atom(pass, data, type);
    if (offset != STACK_POINTER || pass->resumes_after_faults)
        return IRStmt_Put(offset, *word);
    pass->owes_stack_pointer = true;
    return NULL;
}

/* NULL if nothing is left of it. */
static IRStmt *forward_statement(Forwarding *pass, IRStmt *statement) {
    switch (statement->tag) {
    case Ist_NoOp:
    case Ist_AbiHint:
        return NULL;
    case Ist_IMark:
        return statement;
    case Ist_WrTmp: {
        IRType type = typeOfIRTemp(pass->out->tyenv, statement->Ist.WrTmp.tmp);
        pass->has_failed |= !is_integer(type);
        IRExpr *value = make_atom(pass, forward(pass, statement->Ist.WrTmp.data), type);
        pass->values[statement->Ist.WrTmp.tmp] = value;
        return NULL;
    }
    case Ist_Put:
        return forward_put(pass, statement->Ist.Put.offset, statement->Ist.Put.data);
    case Ist_Store: {
        IRExpr *address = forward_address(pass, forward(pass, statement->Ist.Store.addr));
        return IRStmt_Store(Iend_LE, address, forward(pass, statement->Ist.Store.data));
    }
    case Ist_Exit: {
        IRExpr *guard = forward(pass, statement->Ist.Exit.guard);
        store_stack_pointer(pass);
        return IRStmt_Exit(guard, statement->Ist.Exit.jk, statement->Ist.Exit.dst,
                           statement->Ist.Exit.offsIP);
    }
    default:
        pass->has_failed = true;
        return NULL;
    }
}

/* Whether the last instruction may go to the address. */
static bool jumps_to(const IRSB *block, Addr address) {
    const IRStmt *last = block->stmts[block->stmts_used - 1];
    for (Int i = block->stmts_used; last->tag != Ist_Exit && last->tag != Ist_IMark;)
        last = block->stmts[--i];
    return (block->next->tag == Iex_Const && number_of(block->next) == address) ||
           (last->tag == Ist_Exit && last->Ist.Exit.dst->Ico.U64 == address);
}

IRSB *simplify_block(const IRSB *block, Addr address, bool resumes_after_faults) {
    size_t size = (size_t)block->tyenv->types_used * sizeof(IRExpr *);
    Forwarding pass = {.out = ir_empty_block_like(block),
                       .values = LibVEX_Alloc(size),
                       .sums = LibVEX_Alloc(MOST_SUMS * sizeof(Sum)),
                       .resumes_after_faults = resumes_after_faults,
                       .first_new = (IRTemp)block->tyenv->types_used};
    pass.out->stmts_size = 2 * block->stmts_used;
    pass.out->stmts = LibVEX_Alloc((size_t)pass.out->stmts_size * sizeof(IRStmt *));
    for (Int i = 0; i < block->stmts_used; i++) {
        IRStmt *statement = forward_statement(&pass, block->stmts[i]);
        if (pass.has_failed)
            return NULL;
        if (statement)
            addStmtToIRSB(pass.out, statement);
    }
    pass.out->next = forward(&pass, block->next);
    store_stack_pointer(&pass);
    if (pass.has_failed || jumps_to(pass.out, address))
        return NULL;
    prune_block(pass.out, resumes_after_faults);
    return pass.out;
}

/* NOLINTEND(misc-no-recursion) */
