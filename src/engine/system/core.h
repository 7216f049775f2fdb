/* What the engine uses of Valgrind's core beyond its interface for tools. No compiler can check these
 * declarations, so compare them with the source of each new Valgrind. */
#ifndef CPROF_ENGINE_SYSTEM_CORE_H
#define CPROF_ENGINE_SYSTEM_CORE_H

#include <stdint.h>

#include <pub_tool_basics.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_debuginfo.h>
#include <pub_tool_guest.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vki.h>

/* The public form of the first changes its type between versions. */
SysRes VG_(am_mmap_anon_float_valgrind)(SizeT size);
SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT size, UInt protection, Int fd, Off64T offset);
Bool VG_(am_create_reservation)(Addr start, SizeT size, ShrinkMode mode, SSizeT extra);

/* The program's main stack, and the auxiliary vector on it. */
Bool VG_(am_addr_is_in_extensible_client_stack)(Addr address);
Bool VG_(extend_stack)(ThreadId thread, Addr address);
extern Addr VG_(clstk_end);
extern UWord *VG_(client_auxv);

/* An object's symbols, which are sorted and do not overlap. */
Int VG_(DebugInfo_syms_howmany)(const DebugInfo *symbols);
void VG_(DebugInfo_syms_getidx)(const DebugInfo *symbols, Int index, Addr *start, UInt *size,
                                const HChar **name, const HChar ***aliases, Bool *is_code, Bool *is_indirect,
                                Bool *is_global);
/* Newer versions put off reading an object's debug file, and the symbols in it, until this call. */
void VG_(di_load_di)(const DebugInfo *symbols) __attribute__((weak));

/* The code that finds the translation of an indirect jump's target, and its cache, whose sets begin with an
 * address and its translation. */
extern const char VG_(disp_cp_xindir)[], VG_(tt_fast)[];
/* The code that a block leaves through: to have a jump chained, and to ask the scheduler for something. */
extern const char VG_(disp_cp_chain_me_to_slowEP)[], VG_(disp_cp_chain_me_to_fastEP)[],
    VG_(disp_cp_xassisted)[];
void VG_(discard_translations)(Addr start, ULong size, const HChar *who);
void VG_(machine_get_VexArchInfo)(VexArch *architecture, VexArchInfo *host);

/* Gives a cheaper expression for a call of one of VEX's helpers, or NULL. The arguments must be atoms. */
IRExpr *guest_amd64_spechelper(const HChar *name, IRExpr **arguments, IRStmt **unused, Int also_unused);

void VG_(vg_yield)(void);
void VG_(poll_signals)(ThreadId thread);
SysRes VG_(do_sys_sigaction)(Int signal, const vki_sigaction_toK_t *wanted, vki_sigaction_fromK_t *before);
extern Int VG_(max_signal); /* the one that Valgrind ends threads with */

/* Moves a descriptor out of the program's reach. */
Int VG_(safe_fd)(Int fd);

/* The functions that the engine stands in front of. Valgrind's calls of NAME go to the engine's __wrap_NAME,
 * and __real_NAME is Valgrind's own. */
#define WRAPPED(result, name, ...)                                                                           \
    result __real_##name(__VA_ARGS__);                                                                       \
    result __wrap_##name(__VA_ARGS__)

/* In deterministic/deterministic.c. The second makes a blocking call, with the arguments and result in
 * `registers`. If a signal comes, Valgrind's handler tells from the place in that function whether to restart
 * the call, and jumps to Valgrind's scheduler. */
WRAPPED(void, vgPlain_client_syscall, ThreadId thread, UInt kind);
WRAPPED(UWord, vgModuleLocal_do_syscall_for_client_WRK, Word number, VexGuestArchState *registers,
        const uint64_t *blocked, uint64_t *saved, Word set_size);
WRAPPED(void, vgPlain_sigframe_create, ThreadId thread, Bool on_other_stack, Addr stack, void *about,
        void *context, void *handler, UInt flags, void *mask, void *restorer);

/* In deterministic/lwps.c. */
WRAPPED(void, vgModuleLocal_acquire_sched_lock, void *lock);
WRAPPED(void, vgPlain_exit_thread, ThreadId thread);
WRAPPED(Int, vgPlain_tkill, Int real_id, Int signal);
WRAPPED(Bool, vgPlain_should_we_trace_this_child, const HChar *program, const HChar **arguments);

/* In system/memory.c. */
WRAPPED(void, vgPlain_am_show_nsegments, Int level, const HChar *reason);

/* In heap/watch.c: VEX's decoder. Its types are private, but each argument fits a word, and the result two.
 */
typedef struct {
    UWord words[2];
} Decoded;
WRAPPED(Decoded, disInstr_AMD64, IRSB *block, UWord, UWord, Addr address, UWord, UWord, UWord, UWord, UWord);

/* In translate/codegen.c: VEX and its assembler, whose last arguments differ between versions but fit words.
 */
WRAPPED(VexTranslateResult, LibVEX_Translate, VexTranslateArgs *block);
WRAPPED(const void *, iselSB_AMD64, const IRSB *code, UWord, UWord, UWord, UWord, UWord, Bool may_chain,
        Bool is_profiled, Addr highest);
WRAPPED(const void *, doRegisterAllocation_v3, const void *instructions, const void *control);
WRAPPED(Int, emit_AMD64Instr, Bool *, UChar *code, Int, UWord, UWord, UWord, UWord, UWord, UWord, UWord);

/* In assemble/exits.c. */
WRAPPED(VexInvalRange, LibVEX_Chain, VexArch, VexEndness, void *call, const void *called, const void *target);
WRAPPED(VexInvalRange, LibVEX_UnChain, VexArch, VexEndness, void *call, const void *target,
        const void *called);
WRAPPED(Int, LibVEX_evCheckSzB, VexArch);

/* In translate/shortcuts.c. The last two take arguments, which their replacements ignore. */
WRAPPED(void, sanityCheckIRSB, const IRSB *block, const HChar *caller, Bool must_be_flat, IRType guest_word);
WRAPPED(IRSB *, do_minimal_initial_iropt_BB, IRSB *block);
WRAPPED(IRSB *, do_iropt_BB, IRSB *block, UWord, UWord, UWord, Addr address, UWord);
WRAPPED(Addr, ado_treebuild_BB, IRSB *block, UWord, UWord);
WRAPPED(Bool, isFlatIRSB, const IRSB *block);
WRAPPED(IRSB *, cprop_BB, IRSB *block);
WRAPPED(void, do_deadcode_BB, IRSB *block);
WRAPPED(void, vgModuleLocal_read_debuginfo_dwarf3, void);
WRAPPED(void, vgModuleLocal_read_callframe_info_dwarf3, void);

#endif
