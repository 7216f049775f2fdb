/* A profile's instructions as text, through objdump. What cannot be had is noted in the profile. */
#ifndef CPROF_RUN_DISASSEMBLE_H
#define CPROF_RUN_DISASSEMBLE_H

#include "model/rows.h"

/* Sets the `text` of rows that are instructions. The profile owns it. */
void disassemble_rows(Profiler *profiler, GArray *rows);

/* Sets the profile's `selected`, for the sites whose instruction matches. False if none was disassembled. */
bool disassemble_select(Profiler *profiler, Pattern *opcode);

#endif
