/* The code that a block runs for the engine: counters, or the stores that write its records.
 *
 * Instrumentation leaves one-statement placeholders. Those for records become stores after VEX's last
 * optimisation, and those for counters become machine code as the block is assembled. VEX then has less to
 * work through, and no store of the engine's keeps it from moving the program's loads as it does under
 * Cachegrind, which decides what a crash leaves counted. */
#ifndef CPROF_ENGINE_TRANSLATE_CODEGEN_H
#define CPROF_ENGINE_TRANSLATE_CODEGEN_H

#include "engine/count/segment.h"

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

IRExpr *codegen_constant(ULong value);

/* Call before a block's first placeholder is made. */
void codegen_start_block(void);

/* Without simulation: the first counts a run of the segment, and goes at its start; the second reports its
 * ending. Both become machine code of the engine's own, which VEX need not allocate registers for. */
IRStmt *codegen_count(const Segment *segment);
IRStmt *codegen_ending(const Segment *segment);

/* Adds to one of the engine's variables. It may also be used after codegen_expand. */
IRStmt *codegen_add(const uint64_t *variable, UInt amount);

/* Stores a 64-bit atom in the trace. Words are numbered from the block's first. */
IRStmt *codegen_record(UInt word, IRExpr *value);

/* Makes the block's first `words` words part of the trace. */
IRStmt *codegen_commit(UInt words);

/* Valgrind's final pass over a block, which replaces the placeholders for records. */
IRSB *codegen_expand(IRSB *block);

#endif
