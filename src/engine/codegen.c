#include "codegen.h"

#include "options.h"
#include "trace.h"

#include <pub_tool_machine.h>

/* A placeholder writes to a register far beyond the real ones, one for each word of the record. Word 0 is
 * the header, and stands for a commit point. */
enum { PLACEHOLDER_OFFSET = 1 << 16 };

static struct {
    const Commit *commits;
    UInt record_words;
    Int window_offset;
    IRTemp record; /* the record's address, once loaded */
} current;

static IRExpr *constant(ULong value) {
    return IRExpr_Const(IRConst_U64(value));
}

static IRExpr *plus(IRExpr *value, ULong amount) {
    return amount == 0 ? value : IRExpr_Binop(Iop_Add64, value, constant(amount));
}

static Int cursor_offset(void) {
    return current.window_offset + (Int)offsetof(TraceWindow, cursor);
}

static IRTemp assign(IRSB *out, IRExpr *value) {
    IRTemp temporary = newIRTemp(out->tyenv, Ity_I64);
    addStmtToIRSB(out, IRStmt_WrTmp(temporary, value));
    return temporary;
}

/* At the start of a block no register is live, so the call costs no spills. */
static void make_room(IRSB *out) {
    IRExpr *limit = IRExpr_Get(current.window_offset + (Int)offsetof(TraceWindow, limit), Ity_I64);
    void *helper = VG_(fnptr_to_fnentry)((void *)(Addr)trace_advance);
    IRDirty *call = unsafeIRDirty_0_N(0, "trace_advance", helper, mkIRExprVec_0());
    call->guard = IRExpr_Binop(Iop_CmpLE64U, limit, IRExpr_Get(cursor_offset(), Ity_I64));
    addStmtToIRSB(out, IRStmt_Dirty(call));
}

static IRExpr *word_address(IRSB *out, UInt word) {
    if (current.record == IRTemp_INVALID)
        current.record = assign(out, IRExpr_Get(cursor_offset(), Ity_I64));
    return plus(IRExpr_RdTmp(current.record), word * sizeof(uint64_t));
}

static void store_word(IRSB *out, UInt word, IRExpr *value) {
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, word_address(out, word), value));
}

/* The first commit point claims the whole record, so later ones need only rewrite its header. */
static void commit_record(IRSB *out, const Commit *commit) {
    store_word(out, 0, constant(record_header(commit, current.record_words)));
    if (commit == current.commits)
        addStmtToIRSB(out, IRStmt_Put(cursor_offset(), word_address(out, current.record_words)));
}

static void count_run(IRSB *out, const Commit *commit) {
    IRExpr *counter = IRExpr_RdTmp(assign(out, constant((Addr)&commit->runs)));
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, counter, plus(IRExpr_Load(Iend_LE, Ity_I64, counter), 1)));
}

static void expand_placeholder(IRSB *out, UInt word, IRExpr *value) {
    if (word != 0) {
        store_word(out, word, value);
        return;
    }
    const Commit *commit = &current.commits[value->Iex.Const.con->Ico.U64];
    if (options.simulate_caches)
        commit_record(out, commit);
    else
        count_run(out, commit);
}

IRStmt *codegen_record(UInt word, IRExpr *value) {
    return IRStmt_Put(PLACEHOLDER_OFFSET + (Int)(word * sizeof(uint64_t)), value);
}

IRStmt *codegen_commit(UInt index) {
    return codegen_record(0, constant(index));
}

void codegen_bind(const Commit *commits, UInt record_words, const VexGuestLayout *layout) {
    current.commits = commits;
    current.record_words = record_words;
    current.window_offset = layout->total_sizeB;
    current.record = IRTemp_INVALID;
}

IRSB *codegen_expand(IRSB *block) {
    IRSB *out = emptyIRSB();
    out->tyenv = block->tyenv;
    out->next = block->next;
    out->jumpkind = block->jumpkind;
    out->offsIP = block->offsIP;
    if (options.simulate_caches)
        make_room(out);
    for (Int i = 0; i < block->stmts_used; i++) {
        IRStmt *statement = block->stmts[i];
        if (statement->tag == Ist_Put && statement->Ist.Put.offset >= PLACEHOLDER_OFFSET) {
            UInt word = (UInt)(statement->Ist.Put.offset - PLACEHOLDER_OFFSET) / sizeof(uint64_t);
            expand_placeholder(out, word, statement->Ist.Put.data);
        } else {
            addStmtToIRSB(out, statement);
        }
    }
    return out;
}
