/* The heap blocks that are live, by address. A forked child keeps those of its parent.
 *
 * As in DHAT, a block of no bytes counts as one byte, and a resized block is a new one. The functions are
 * commands (see threads.h) that take an address, which may be NULL or unknown, and then a size. Those with a
 * size are for the end of the allocator's call, while its frame is still on top of the stack. */
#ifndef CPROF_ENGINE_HEAP_BLOCKS_H
#define CPROF_ENGINE_HEAP_BLOCKS_H

#include "engine/count/threads.h"

Command blocks_allocate, blocks_free;

/* The first takes the old address, and the second the new one, or NULL if the call failed. In between, the
 * block is live, but its address may go to another thread. */
Command blocks_begin_resize, blocks_end_resize;

#endif
