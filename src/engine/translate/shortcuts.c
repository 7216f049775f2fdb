#include "engine/translate/shortcuts.h"

#include "engine/options.h"
#include "engine/system/core.h"
#include "engine/translate/faults.h"
#include "engine/translate/scalar_loads.h"
#include "engine/translate/simplify.h"

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

bool shortcuts_skip_optimiser;

void __wrap_sanityCheckIRSB(const IRSB *block, const HChar *caller, Bool must_be_flat, IRType guest_word) {
    (void)block, (void)caller, (void)must_be_flat, (void)guest_word;
}

Bool __wrap_isFlatIRSB(const IRSB *block) {
    (void)block;
    return True;
}

static bool is_simplified;

/* Instrumenting for branches or the heap puts an expression in two places, which only an atom may be. */
static bool simplifies(void) {
    return options.assembles && !options.simulates && !options.branch_sim && !options.heap;
}

IRSB *__wrap_do_minimal_initial_iropt_BB(IRSB *block) {
    return simplifies() ? block : __real_do_minimal_initial_iropt_BB(block);
}

IRSB *__wrap_do_iropt_BB(IRSB *block, UWord specialise, UWord is_needed_at_faults, UWord updates,
                         Addr address, UWord guest) {
    IRSB *simplified = simplifies() ? simplify_block(block, address, faults_are_handled) : NULL;
    is_simplified = simplified != NULL;
    if (simplified)
        return simplified;
    if (simplifies())
        block = __real_do_minimal_initial_iropt_BB(block);
    block = __real_do_iropt_BB(block, specialise, is_needed_at_faults, updates, address, guest);
    scalar_loads_forward(block);
    return faults_store_addresses(block);
}

/* Gives the address of the block's highest byte. */
Addr __wrap_ado_treebuild_BB(IRSB *block, UWord is_needed_at_faults, UWord updates) {
    if (!is_simplified)
        return __real_ado_treebuild_BB(block, is_needed_at_faults, updates);
    Int last = block->stmts_used - 1;
    while (block->stmts[last]->tag != Ist_IMark)
        last--;
    return block->stmts[last]->Ist.IMark.addr + block->stmts[last]->Ist.IMark.len - 1;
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
