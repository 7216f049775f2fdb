/* Leaves out steps of VEX's translation that change no count, for a fifth of its time: the checks of its own
 * intermediate code, and the optimiser's second run, which exists to tidy up after heavier tools.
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

/* A program can resume after a fault only if its registers were stored before each access to memory. Without
 * simulation that changes no count, so it is put off until the program has a handler for faults. */
void shortcuts_delay_registers(void);
void shortcuts_note_handler(unsigned long signal, const void *action);

#endif
