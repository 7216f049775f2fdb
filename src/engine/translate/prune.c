#include "engine/translate/prune.h"

#include "engine/assemble/flags.h"
#include "engine/translate/faults.h"

#include <pub_tool_libcbase.h>

/* NOLINTBEGIN(misc-no-recursion): an expression is a tree, which is no larger than its block */

#define WORD_OF(name) guest_word_bit(offsetof(VexGuestArchState, guest_##name))

/* How the statements after the current one use a temporary. */
typedef struct {
    IRExpr **place; /* of one use */
    Int statement;  /* that holds that */
    Int count;
} Uses;

/* The pass goes backward, so `next` means later in the program. Statements are given by their index, and
 * there is one more for the block's end. */
typedef struct {
    Uses *uses;
    Int next_effect; /* a statement that no load may be moved past */
    Int next_puts[INTEGER_WORDS];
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

/* A handler sees all of the registers. Without one, Valgrind still needs the stack pointer to grow the stack.
 */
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
        if (faults_may_arise_in(expression))
            note_fault(pass);
        IRExpr **parts[MOST_ARGUMENTS];
        for (unsigned count = find_parts(expression, parts); count-- > 0;)
            note_uses(pass, parts[count], statement);
    }
}

/* Whether the expression has the same value and faults if it is put off until that statement. */
static bool can_move(const Pruning *pass, IRExpr *expression, Int statement) {
    if (expression->tag == Iex_Get) {
        Int word = expression->Iex.Get.offset / 8;
        return statement <= (word < INTEGER_WORDS ? pass->next_puts[word] : pass->next_effect);
    }
    bool can = !faults_may_arise_in(expression) || statement <= pass->next_effect;
    IRExpr **parts[MOST_ARGUMENTS];
    for (unsigned count = find_parts(expression, parts); can && count-- > 0;)
        can = can_move(pass, *parts[count], statement);
    return can;
}

static bool any_part_may_fault(IRExpr *expression) {
    bool has = faults_may_arise_in(expression);
    IRExpr **parts[MOST_ARGUMENTS];
    for (unsigned count = find_parts(expression, parts); !has && count-- > 0;)
        has = any_part_may_fault(*parts[count]);
    return has;
}

/* These say whether the statement stays. */
static bool prune_assignment(Pruning *pass, IRStmt *assignment, Int index) {
    const Uses *uses = &pass->uses[assignment->Ist.WrTmp.tmp];
    if (uses->count == 0 && !any_part_may_fault(assignment->Ist.WrTmp.data))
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
    if (put->Ist.Put.offset / 8 < INTEGER_WORDS)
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

void prune_block(IRSB *block, bool resumes_after_faults) {
    Int end = block->stmts_used;
    size_t size = (size_t)block->tyenv->types_used * sizeof(Uses);
    Pruning pass = {.uses = VG_(memset)(LibVEX_Alloc(size), 0, size),
                    .next_effect = end,
                    .overwritten = WORD_OF(RIP),
                    .resumes_after_faults = resumes_after_faults};
    for (size_t word = 0; word < INTEGER_WORDS; word++)
        pass.next_puts[word] = end;
    note_uses(&pass, &block->next, end);
    Int first_kept = end;
    for (Int i = end; i-- > 0;)
        if (prune_statement(&pass, block, i))
            block->stmts[--first_kept] = block->stmts[i];
    block->stmts += first_kept;
    block->stmts_size = block->stmts_used = end - first_kept;
}

/* NOLINTEND(misc-no-recursion) */
