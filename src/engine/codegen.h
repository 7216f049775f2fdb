/* The code that a block runs for the engine: counters, or the stores that write its record.
 *
 * Instrumentation leaves one-statement placeholders, which become real code after VEX's last optimisation.
 * VEX then has less to work through, and no store of the engine's keeps it from moving the program's loads
 * as it does under Cachegrind, which decides what a crash leaves counted. */
#ifndef CPROF_ENGINE_CODEGEN_H
#define CPROF_ENGINE_CODEGEN_H

#include "block.h"

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

/* Placeholders for storing a 64-bit atom in a word of the record, and for passing a commit point. */
IRStmt *codegen_record(UInt word, IRExpr *value);
IRStmt *codegen_commit(UInt index);

/* Says what the placeholders of the block in translation refer to. */
void codegen_bind(const Commit *commits, UInt record_words, const VexGuestLayout *layout);

/* Valgrind's final pass over that block. */
IRSB *codegen_expand(IRSB *block);

#endif
