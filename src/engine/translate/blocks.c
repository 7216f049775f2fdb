#include "engine/translate/blocks.h"

#include "engine/simulate/trace.h"

#include <pub_tool_hashtable.h>
#include <pub_tool_mallocfree.h>

typedef struct Block {
    struct Block *next;
    Addr entry;
    Addr code;
    Segment *segments;
} Block;

/* The trace may still name a discarded block. Waiting for the simulator is slow, so it is done in batches. */
enum { DISCARD_BATCH = 4096 };

static VgHashTable *live;
static Block *discarded;
static UInt discarded_count;

static void settle_block(const Block *block) {
    for (Segment *segment = block->segments; segment; segment = segment->next)
        segment_settle(segment);
}

static void free_block(Block *block) {
    while (block->segments) {
        Segment *segment = block->segments;
        block->segments = segment->next;
        trace_forget(segment);
        VG_(free)(segment);
    }
    VG_(free)(block);
}

static void settle_discarded(void) {
    trace_flush();
    while (discarded) {
        Block *block = discarded;
        discarded = block->next;
        settle_block(block);
        free_block(block);
    }
    discarded_count = 0;
}

static Word compare_code(const void *left, const void *right) {
    return ((const Block *)left)->code != ((const Block *)right)->code;
}

void blocks_init(void) {
    live = VG_(HT_construct)("cprof.blocks");
}

void blocks_add(Addr entry, const VexGuestExtents *code, Segment *segments) {
    Block *block = VG_(malloc)("cprof.block", sizeof *block);
    *block = (Block){.entry = entry, .code = code->base[0], .segments = segments};
    VG_(HT_add_node)(live, block);
}

void blocks_discard(Addr entry, VexGuestExtents code) {
    Block wanted = {.entry = entry, .code = code.base[0]};
    Block *block = VG_(HT_gen_remove)(live, &wanted, compare_code);
    if (!block)
        return;
    block->next = discarded;
    discarded = block;
    if (++discarded_count == DISCARD_BATCH)
        settle_discarded();
}

void blocks_settle(void) {
    settle_discarded();
    VG_(HT_ResetIter)(live);
    for (const Block *block = VG_(HT_Next)(live); block; block = VG_(HT_Next)(live))
        settle_block(block);
}
