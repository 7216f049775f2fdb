/* Owns the segments of every translated block, for as long as code or the trace can name them. */
#ifndef CPROF_ENGINE_TRANSLATE_BLOCKS_H
#define CPROF_ENGINE_TRANSLATE_BLOCKS_H

#include "engine/simulate/segment.h"

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

void blocks_init(void);

/* Takes a list of segments from VG_(malloc). `entry` is the address that the program jumps to; a redirection
 * makes the code come from elsewhere. */
void blocks_add(Addr entry, const VexGuestExtents *code, Segment *segments);

/* Valgrind's notice that a translation is gone. Its counts are kept. */
void blocks_discard(Addr entry, VexGuestExtents code);

/* Brings the costs of every line up to date. */
void blocks_settle(void);

#endif
