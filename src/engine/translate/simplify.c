#include "engine/translate/simplify.h"

#include "engine/assemble/expressions.h"
#include "engine/assemble/flags.h"
#include "engine/system/core.h"
#include "engine/system/ir.h"

/* NOLINTBEGIN(misc-no-recursion): an expression is a tree, which is no larger than one instruction */

/* The words of the program's registers that are followed: the integer ones, the flags and the address. */
enum { FOLLOWED_WORDS = offsetof(VexGuestArchState, guest_RIP) / 8 + 1 };
enum { STACK_POINTER = offsetof(VexGuestArchState, guest_RSP), MOST_SUMS = 256 };
#define WORD_OF(name) guest_word_bit(offsetof(VexGuestArchState, guest_##name))

/* A value as a constant distance from an atom. */
typedef struct {
    IRExpr *base;
    uint64_t offset;
} Sum;

typedef struct {
    IRSB *out;
    IRExpr **values;  /* by the block's own temporaries: a constant or a temporary */
    IRTemp first_new; /* the temporaries from here on are this pass's */
    IRExpr *words[FOLLOWED_WORDS];
    Sum *sums; /* by this pass's temporaries, up to MOST_SUMS */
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
    return expression_value(constant).low.number;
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
    static const IROp narrowings[] = {Iop_64to8, Iop_64to16, Iop_64to32};
    Int offset = get->Iex.Get.offset;
    IRType type = get->Iex.Get.ty;
    pass->has_failed |= !is_integer(type);
    if (pass->has_failed || offset % 8 != 0 || offset / 8 >= FOLLOWED_WORDS)
        return get;
    IRExpr **word = &pass->words[offset / 8];
    if (!*word) {
        *word = make_atom(pass, IRExpr_Get(offset, Ity_I64), Ity_I64);
        if (offset == STACK_POINTER)
            pass->stored_stack_pointer = (Sum){*word, 0};
    }
    if (type == Ity_I64)
        return *word;
    IROp narrowing = narrowings[type - Ity_I8];
    return fold(pass, IRExpr_Unop(narrowing, *word), narrowing, *word, *word);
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
    if (offset / 8 >= FOLLOWED_WORDS) {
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

/* How the statements after the current one use a temporary. */
typedef struct {
    IRExpr **place; /* of one use */
    Int statement;  /* that holds that */
    Int count;
} Uses;

/* Statements are given by their index, and there is one more for the block's end. */
typedef struct {
    Uses *uses;
    Int next_effect; /* a statement that no load may be moved past */
    Int next_puts[FOLLOWED_WORDS];
    uint64_t overwritten; /* a bit for each word that is put before anything can see it */
    bool resumes_after_faults;
} Pruning;

/* Fills in the places of an expression's parts, and gives their number. */
static unsigned find_parts(IRExpr *expression, IRExpr **parts[MOST_ARGUMENTS]) {
    unsigned count = 0;
    if (expression->tag == Iex_Load) {
        parts[count++] = &expression->Iex.Load.addr;
    } else if (expression->tag == Iex_Unop) {
        parts[count++] = &expression->Iex.Unop.arg;
    } else if (expression->tag == Iex_Binop) {
        parts[count++] = &expression->Iex.Binop.arg1;
        parts[count++] = &expression->Iex.Binop.arg2;
    } else if (expression->tag == Iex_ITE) {
        parts[count++] = &expression->Iex.ITE.cond;
        parts[count++] = &expression->Iex.ITE.iftrue;
        parts[count++] = &expression->Iex.ITE.iffalse;
    } else if (expression->tag == Iex_CCall) {
        for (; count < MOST_ARGUMENTS && expression->Iex.CCall.args[count]; count++)
            parts[count] = &expression->Iex.CCall.args[count];
    }
    return count;
}

static bool may_fault(const IRExpr *expression) {
    return expression->tag == Iex_Load ||
           (expression->tag == Iex_Binop && operation_of(expression->Iex.Binop.op)->form == FORM_DIVIDE);
}

/* Valgrind needs the stack pointer to grow the stack. */
static void note_fault(Pruning *pass) {
    pass->overwritten &= pass->resumes_after_faults ? 0 : ~WORD_OF(RSP);
}

static void note_uses(Pruning *pass, IRExpr **place, Int statement) {
    IRExpr *expression = *place;
    if (expression->tag == Iex_RdTmp) {
        Uses *uses = &pass->uses[expression->Iex.RdTmp.tmp];
        *uses = (Uses){place, statement, uses->count + 1};
    } else if (expression->tag == Iex_Get) {
        pass->overwritten &= ~guest_word_bit(expression->Iex.Get.offset);
    } else if (expression->tag != Iex_Const) {
        if (may_fault(expression))
            note_fault(pass);
        IRExpr **parts[MOST_ARGUMENTS];
        for (unsigned count = find_parts(expression, parts); count-- > 0;)
            note_uses(pass, parts[count], statement);
    }
}

static bool can_move(const Pruning *pass, IRExpr *expression, Int statement) {
    if (expression->tag == Iex_Get) {
        Int word = expression->Iex.Get.offset / 8;
        return statement <= (word < FOLLOWED_WORDS ? pass->next_puts[word] : pass->next_effect);
    }
    bool can = !may_fault(expression) || statement <= pass->next_effect;
    IRExpr **parts[MOST_ARGUMENTS];
    for (unsigned count = find_parts(expression, parts); can && count-- > 0;)
        can = can_move(pass, *parts[count], statement);
    return can;
}

static bool has_fault(IRExpr *expression) {
    bool has = may_fault(expression);
    IRExpr **parts[MOST_ARGUMENTS];
    for (unsigned count = find_parts(expression, parts); !has && count-- > 0;)
        has = has_fault(*parts[count]);
    return has;
}

/* These say whether the statement stays. */
static bool prune_assignment(Pruning *pass, IRStmt *assignment, Int index) {
    const Uses *uses = &pass->uses[assignment->Ist.WrTmp.tmp];
    if (uses->count == 0 && !has_fault(assignment->Ist.WrTmp.data))
        return false;
    bool moves = uses->count == 1 && can_move(pass, assignment->Ist.WrTmp.data, uses->statement);
    if (moves)
        *uses->place = assignment->Ist.WrTmp.data;
    note_uses(pass, moves ? uses->place : &assignment->Ist.WrTmp.data, moves ? uses->statement : index);
    return !moves;
}

static bool prune_put(Pruning *pass, IRStmt *put, bool is_whole_word, Int index) {
    uint64_t word = guest_word_bit(put->Ist.Put.offset);
    if (pass->overwritten & word)
        return false;
    if (put->Ist.Put.offset / 8 < FOLLOWED_WORDS)
        pass->next_puts[put->Ist.Put.offset / 8] = index;
    pass->overwritten |= is_whole_word ? word : 0;
    pass->next_effect = index;
    note_uses(pass, &put->Ist.Put.data, index);
    return true;
}

static bool prune_statement(Pruning *pass, const IRSB *block, Int index) {
    IRStmt *statement = block->stmts[index];
    switch (statement->tag) {
    case Ist_WrTmp:
        return prune_assignment(pass, statement, index);
    case Ist_Put:
        return prune_put(pass, statement, typeOfIRExpr(block->tyenv, statement->Ist.Put.data) == Ity_I64,
                         index);
    case Ist_Store:
        note_fault(pass);
        note_uses(pass, &statement->Ist.Store.addr, index);
        note_uses(pass, &statement->Ist.Store.data, index);
        pass->next_effect = index;
        return true;
    case Ist_Exit:
        pass->overwritten &= WORD_OF(RIP);
        note_uses(pass, &statement->Ist.Exit.guard, index);
        pass->next_effect = index;
        return true;
    default:
        return true;
    }
}

static void prune(IRSB *block, bool resumes_after_faults) {
    Int end = block->stmts_used;
    size_t size = (size_t)block->tyenv->types_used * sizeof(Uses);
    Pruning pass = {.uses = VG_(memset)(LibVEX_Alloc(size), 0, size),
                    .next_effect = end,
                    .overwritten = WORD_OF(RIP),
                    .resumes_after_faults = resumes_after_faults};
    for (size_t word = 0; word < FOLLOWED_WORDS; word++)
        pass.next_puts[word] = end;
    note_uses(&pass, &block->next, end);
    Int first_kept = end;
    for (Int i = end; i-- > 0;)
        if (prune_statement(&pass, block, i))
            block->stmts[--first_kept] = block->stmts[i];
    block->stmts += first_kept;
    block->stmts_size = block->stmts_used = end - first_kept;
}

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
    prune(pass.out, resumes_after_faults);
    return pass.out;
}

/* NOLINTEND(misc-no-recursion) */
