#include "blocks.h"

#include "options.h"
#include "trace.h"

#include <pub_tool_hashtable.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_mallocfree.h>

/* One allocation: the commit points, then the fetches, accesses and stretches. */
typedef struct Block {
    struct Block *next;
    Addr entry;
    Addr code;
    const Stretch *stretches;
    UInt commit_count;
    Commit commits[];
} Block;

/* The trace may still name a discarded block. Waiting for the simulator is slow, so it is done in batches. */
enum { DISCARD_BATCH = 4096 };

static VgHashTable *live;
static Block *discarded;
static UInt discarded_count;

static void settle_commit(const Block *block, const Commit *commit) {
    bool counts_from_start = options.simulate_caches || commit == block->commits;
    for (UInt i = counts_from_start ? 0 : commit[-1].stretch_count; i < commit->stretch_count; i++)
        block->stretches[i].costs->accesses += commit->runs * block->stretches[i].instructions;
    for (UInt i = 0; i < commit->access_count; i++)
        if (!commit->accesses[i].guarded)
            commit->accesses[i].costs->accesses += commit->runs;
}

static void settle_block(Block *block) {
    for (UInt i = 0; i < block->commit_count; i++) {
        if (block->commits[i].runs != 0) {
            settle_commit(block, &block->commits[i]);
            block->commits[i].runs = 0;
        }
    }
}

static void settle_discarded(void) {
    trace_flush();
    while (discarded) {
        Block *block = discarded;
        discarded = block->next;
        settle_block(block);
        VG_(free)(block);
    }
    discarded_count = 0;
}

static Word compare_code(const void *left, const void *right) {
    return ((const Block *)left)->code != ((const Block *)right)->code;
}

static const void *append(char **end, const void *items, SizeT size) {
    void *copy = VG_(memcpy)(*end, items, size);
    *end += size;
    return copy;
}

void blocks_init(void) {
    live = VG_(HT_construct)("cprof.blocks");
}

Commit *blocks_add(Addr entry, const VexGuestExtents *code, const BlockDraft *draft) {
    SizeT commits_size = draft->commit_count * sizeof(Commit);
    SizeT fetches_size = draft->fetch_count * sizeof(Fetch);
    SizeT accesses_size = draft->access_count * sizeof(Access);
    SizeT stretches_size = draft->stretch_count * sizeof(Stretch);
    SizeT size = sizeof(Block) + commits_size + fetches_size + accesses_size + stretches_size;
    Block *block = VG_(malloc)("cprof.block", size);
    *block = (Block){.entry = entry, .code = code->base[0], .commit_count = draft->commit_count};

    char *end = (char *)block->commits + commits_size;
    const Fetch *fetches = append(&end, draft->fetches, fetches_size);
    const Access *accesses = append(&end, draft->accesses, accesses_size);
    block->stretches = append(&end, draft->stretches, stretches_size);
    for (UInt i = 0; i < draft->commit_count; i++) {
        block->commits[i] = draft->commits[i];
        block->commits[i].fetches = fetches;
        block->commits[i].accesses = accesses;
    }
    VG_(HT_add_node)(live, block);
    return block->commits;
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
    for (Block *block = VG_(HT_Next)(live); block; block = VG_(HT_Next)(live))
        settle_block(block);
}
