/* Builds VEX's intermediate code. */
#ifndef CPROF_ENGINE_SYSTEM_IR_H
#define CPROF_ENGINE_SYSTEM_IR_H

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_machine.h>
#include <pub_tool_tooliface.h>

/* The value of an integer of up to 64 bits. */
static inline ULong ir_number(const IRConst *constant) {
    return constant->tag == Ico_U1    ? constant->Ico.U1 & 1U
           : constant->tag == Ico_U8  ? constant->Ico.U8
           : constant->tag == Ico_U16 ? constant->Ico.U16
           : constant->tag == Ico_U32 ? constant->Ico.U32
                                      : constant->Ico.U64;
}

/* A block without statements, to replace `block`. It takes over the temporaries, which saves a copy. */
static inline IRSB *ir_empty_block_like(const IRSB *block) {
    IRSB *out = emptyIRSB();
    out->tyenv = block->tyenv;
    out->next = block->next;
    out->jumpkind = block->jumpkind;
    out->offsIP = block->offsIP;
    return out;
}

/* Gives an atom that holds the value. */
static inline IRExpr *ir_assign(IRSB *out, IRType type, IRExpr *value) {
    IRTemp temporary = newIRTemp(out->tyenv, type);
    addStmtToIRSB(out, IRStmt_WrTmp(temporary, value));
    return IRExpr_RdTmp(temporary);
}

/* A call of a helper that gets IRExpr_GSPTR() among its arguments, and changes `size` bytes at `offset`. */
static inline IRDirty *ir_call_on_registers(const char *name, Addr helper, IRExpr **arguments, UShort offset,
                                            UShort size) {
    IRDirty *call = unsafeIRDirty_0_N(0, name, VG_(fnptr_to_fnentry)((void *)helper), arguments);
    call->nFxState = 1;
    VG_(memset)(call->fxState, 0, sizeof call->fxState);
    call->fxState[0].fx = Ifx_Modify;
    call->fxState[0].offset = offset;
    call->fxState[0].size = size;
    return call;
}

#endif
