/* Gives a profile the text of its instructions, through objdump. */
#ifndef CPROF_RUN_DISASSEMBLE_H
#define CPROF_RUN_DISASSEMBLE_H

#include "model/rows.h"

/* For the addresses of `rows`, or with NULL for all that have cost. What cannot be had is noted in the
 * profile. Gives the number of instructions found. */
size_t disassemble(Profiler *profiler, const GArray *rows);

#endif
