#include "engine/translate/faults.h"

#include "engine/assemble/operations.h"
#include "engine/system/core.h"
#include "engine/system/ir.h"

#include <pub_tool_guest.h>
#include <pub_tool_options.h>
#include <pub_tool_vki.h>

enum { PROGRAM_ADDRESS = offsetof(VexGuestArchState, guest_RIP) };

bool faults_are_handled;

static VexRegisterUpdates delayed_registers = VexRegUpd_INVALID;

void faults_delay_registers(void) {
    if (VG_(clo_px_file_backed) != VexRegUpdAllregsAtMemAccess)
        return;
    delayed_registers = VG_(clo_px_file_backed);
    VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;
}

void faults_note_handler(unsigned long signal, const void *action) {
    const vki_sigaction_toK_t *handling = action;
    if (faults_are_handled || (signal != VKI_SIGSEGV && signal != VKI_SIGBUS && signal != VKI_SIGFPE) ||
        !handling || handling->ksa_handler == VKI_SIG_DFL || handling->ksa_handler == VKI_SIG_IGN)
        return;
    faults_are_handled = true;
    if (delayed_registers != VexRegUpd_INVALID)
        VG_(clo_px_file_backed) = delayed_registers;
    VG_(discard_translations)(VKI_PAGE_SIZE, UINT64_MAX / 2, "cprof");
}

bool faults_may_arise_in(const IRExpr *expression) {
    return expression->tag == Iex_Load ||
           (expression->tag == Iex_Binop && operation_may_fault(expression->Iex.Binop.op));
}

static bool may_fault(const IRStmt *statement) {
    IRStmtTag tag = statement->tag;
    if (tag != Ist_WrTmp)
        return tag == Ist_Store || tag == Ist_StoreG || tag == Ist_LoadG || tag == Ist_CAS ||
               tag == Ist_Dirty;
    return faults_may_arise_in(statement->Ist.WrTmp.data);
}

IRSB *faults_store_addresses(IRSB *block) {
    if (!faults_are_handled)
        return block;
    IRSB *out = ir_empty_block_like(block);
    Addr running = 0;
    Addr stored = 0;
    for (Int i = 0; i < block->stmts_used; i++) {
        IRStmt *statement = block->stmts[i];
        if (statement->tag == Ist_IMark) {
            running = statement->Ist.IMark.addr;
            /* A block starts with its own address stored. */
            stored = stored ? stored : running;
        } else if (statement->tag == Ist_Put && statement->Ist.Put.offset == PROGRAM_ADDRESS &&
                   statement->Ist.Put.data->tag == Iex_Const) {
            stored = ir_number(statement->Ist.Put.data->Iex.Const.con);
        } else if (stored != running && may_fault(statement)) {
            stored = running;
            addStmtToIRSB(out, IRStmt_Put(PROGRAM_ADDRESS, IRExpr_Const(IRConst_U64(running))));
        }
        addStmtToIRSB(out, statement);
    }
    return out;
}
