#include "engine/translate/codegen.h"

#include "engine/options.h"
#include "engine/simulate/trace.h"
#include "engine/translate/shortcuts.h"

#include <pub_tool_guest.h>
#include <pub_tool_machine.h>

/* A placeholder writes to a register far beyond the real ones. */
enum {
    WORD_SIZE = sizeof(uint64_t),
    PLACEHOLDER_COUNT = 1 << 16,
    PLACEHOLDER_COMMIT = PLACEHOLDER_COUNT + WORD_SIZE,
    PLACEHOLDER_FIRST_WORD = PLACEHOLDER_COMMIT + WORD_SIZE,
};

enum {
    CURSOR_REGISTER = sizeof(VexGuestArchState) + offsetof(TraceWindow, cursor),
    LIMIT_REGISTER = sizeof(VexGuestArchState) + offsetof(TraceWindow, limit),
};

typedef struct {
    IRSB *out;
    IRTemp first_word; /* the cursor as the block found it, once loaded */
} Expansion;

IRExpr *codegen_constant(ULong value) {
    return IRExpr_Const(IRConst_U64(value));
}

IRStmt *codegen_count(const uint64_t *counter) {
    return IRStmt_Put(PLACEHOLDER_COUNT, codegen_constant((Addr)counter));
}

IRStmt *codegen_record(UInt word, IRExpr *value) {
    return IRStmt_Put(PLACEHOLDER_FIRST_WORD + (Int)word * WORD_SIZE, value);
}

IRStmt *codegen_commit(UInt words) {
    return IRStmt_Put(PLACEHOLDER_COMMIT, codegen_constant((ULong)words * WORD_SIZE));
}

static IRTemp assign(IRSB *out, IRExpr *value) {
    IRTemp temporary = newIRTemp(out->tyenv, Ity_I64);
    addStmtToIRSB(out, IRStmt_WrTmp(temporary, value));
    return temporary;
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
    if (expansion->first_word == IRTemp_INVALID)
        expansion->first_word = assign(expansion->out, IRExpr_Get(CURSOR_REGISTER, Ity_I64));
    return IRExpr_Binop(Iop_Add64, IRExpr_RdTmp(expansion->first_word), bytes);
}

static IRStmt *increment(Expansion *expansion, IRExpr *address) {
    IRExpr *counter = IRExpr_RdTmp(assign(expansion->out, address));
    IRExpr *sum = IRExpr_Binop(Iop_Add64, IRExpr_Load(Iend_LE, Ity_I64, counter), codegen_constant(1));
    return IRStmt_Store(Iend_LE, counter, sum);
}

static IRStmt *expand(Expansion *expansion, IRStmt *statement) {
    if (statement->tag != Ist_Put || statement->Ist.Put.offset < PLACEHOLDER_COUNT)
        return statement;
    IRExpr *value = statement->Ist.Put.data;
    if (statement->Ist.Put.offset == PLACEHOLDER_COUNT)
        return increment(expansion, value);
    if (statement->Ist.Put.offset == PLACEHOLDER_COMMIT)
        return IRStmt_Put(CURSOR_REGISTER, trace_address(expansion, value));
    IRExpr *bytes = codegen_constant((ULong)(statement->Ist.Put.offset - PLACEHOLDER_FIRST_WORD));
    return IRStmt_Store(Iend_LE, trace_address(expansion, bytes), value);
}

IRSB *codegen_expand(IRSB *block) {
    shortcuts_skip_optimiser = false;
    IRSB *out = emptyIRSB();
    out->tyenv = block->tyenv;
    out->next = block->next;
    out->jumpkind = block->jumpkind;
    out->offsIP = block->offsIP;
    if (options.simulate_caches)
        addStmtToIRSB(out, make_room());
    Expansion expansion = {.out = out, .first_word = IRTemp_INVALID};
    for (Int i = 0; i < block->stmts_used; i++)
        addStmtToIRSB(out, expand(&expansion, block->stmts[i]));
    return out;
}
