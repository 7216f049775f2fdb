/* Leaves out steps of VEX's translation that change no count, such as the checks of its own
 * intermediate code, and the optimiser's second run, which exists to tidy up after heavier tools. Where it
 * can, simplify.h takes the place of the first run too.
 *
 * Valgrind's reading of DWARF is also left out, as the command reads what it needs itself. That is half the
 * time of a short run, and Valgrind before 3.20 gives up on what clang writes.
 *
 * Valgrind has no options for these, so this module wraps its functions (see system/core.h). */
#ifndef CPROF_ENGINE_TRANSLATE_SHORTCUTS_H
#define CPROF_ENGINE_TRANSLATE_SHORTCUTS_H

#include <stdbool.h>

/* True from the end of a block's instrumentation to its final pass. The optimiser's first run is kept. */
extern bool shortcuts_skip_optimiser;

#endif
