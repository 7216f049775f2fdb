/* Owns the description of every translated block, and turns their run counts into the costs of lines. */
#ifndef CPROF_ENGINE_BLOCKS_H
#define CPROF_ENGINE_BLOCKS_H

#include "block.h"

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

void blocks_init(void);

/* Keeps a copy of the draft until Valgrind discards the translation, and returns the copy's commit points.
 * `entry` is the address that the program jumps to; a redirection makes the code come from elsewhere. */
Commit *blocks_add(Addr entry, const VexGuestExtents *code, const BlockDraft *draft);

/* Valgrind's notice that a translation is gone. Its counts are kept. */
void blocks_discard(Addr entry, VexGuestExtents code);

/* Brings the costs of every line up to date. */
void blocks_settle(void);

#endif
