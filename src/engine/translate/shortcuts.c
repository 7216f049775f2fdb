#include "engine/translate/shortcuts.h"

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

bool shortcuts_skip_optimiser;

__typeof__(sanityCheckIRSB) __wrap_sanityCheckIRSB;
IRSB *__real_cprop_BB(IRSB *block);
IRSB *__wrap_cprop_BB(IRSB *block);
void __real_do_deadcode_BB(IRSB *block);
void __wrap_do_deadcode_BB(IRSB *block);

void __wrap_sanityCheckIRSB(const IRSB *block, const HChar *caller, Bool must_be_flat, IRType guest_word) {
    (void)block, (void)caller, (void)must_be_flat, (void)guest_word;
}

IRSB *__wrap_cprop_BB(IRSB *block) {
    return shortcuts_skip_optimiser ? block : __real_cprop_BB(block);
}

void __wrap_do_deadcode_BB(IRSB *block) {
    if (!shortcuts_skip_optimiser)
        __real_do_deadcode_BB(block);
}

/* These two take arguments, which they ignore. */
void __wrap_vgModuleLocal_read_debuginfo_dwarf3(void);
void __wrap_vgModuleLocal_read_callframe_info_dwarf3(void);

void __wrap_vgModuleLocal_read_debuginfo_dwarf3(void) {
}

void __wrap_vgModuleLocal_read_callframe_info_dwarf3(void) {
}
