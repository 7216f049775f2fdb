#include "engine/translate/shortcuts.h"

#include "engine/system/core.h"

#include <stdint.h>

#include <pub_tool_basics.h>
#include <pub_tool_options.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vki.h>

bool shortcuts_skip_optimiser;

void __wrap_sanityCheckIRSB(const IRSB *block, const HChar *caller, Bool must_be_flat, IRType guest_word) {
    (void)block, (void)caller, (void)must_be_flat, (void)guest_word;
}

Bool __wrap_isFlatIRSB(const IRSB *block) {
    (void)block;
    return True;
}

IRSB *__wrap_cprop_BB(IRSB *block) {
    return shortcuts_skip_optimiser ? block : __real_cprop_BB(block);
}

void __wrap_do_deadcode_BB(IRSB *block) {
    if (!shortcuts_skip_optimiser)
        __real_do_deadcode_BB(block);
}

void __wrap_vgModuleLocal_read_debuginfo_dwarf3(void) {
}

void __wrap_vgModuleLocal_read_callframe_info_dwarf3(void) {
}

static VexRegisterUpdates delayed_registers = VexRegUpd_INVALID;

void shortcuts_delay_registers(void) {
    if (VG_(clo_px_file_backed) != VexRegUpdAllregsAtMemAccess)
        return;
    delayed_registers = VG_(clo_px_file_backed);
    VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;
}

void shortcuts_note_handler(unsigned long signal, const void *action) {
    const vki_sigaction_toK_t *handling = action;
    if (delayed_registers == VexRegUpd_INVALID || (signal != VKI_SIGSEGV && signal != VKI_SIGBUS) ||
        !handling || handling->ksa_handler == VKI_SIG_DFL || handling->ksa_handler == VKI_SIG_IGN)
        return;
    VG_(clo_px_file_backed) = delayed_registers;
    delayed_registers = VexRegUpd_INVALID;
    VG_(discard_translations)(VKI_PAGE_SIZE, UINT64_MAX / 2, "cprof");
}
