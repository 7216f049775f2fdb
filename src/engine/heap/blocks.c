#include "engine/heap/blocks.h"

#include "engine/data/data.h"
#include "engine/heap/sites.h"

typedef struct Block {
    struct Block *next; /* in its bucket, or among the spare ones */
    uint64_t address;
    uint64_t size;
    HeapSite *site;
} Block;

enum { FIRST_BUCKET_COUNT = 4096, ALIGNMENT_BITS = 4, STRETCH_BITS = 16 };

static struct {
    Block **buckets;
    size_t bucket_count, count;
    Block *spare;
} live;

/* Neighbours in memory get neighbouring buckets, so the table is as kind to the caches as the program is. */
static Block **bucket_of(uint64_t address) {
    uint64_t scatter = (address >> STRETCH_BITS) * 0x9e3779b97f4a7c15 >> 32;
    return &live.buckets[((address >> ALIGNMENT_BITS) + scatter) & (live.bucket_count - 1)];
}

static void link_block(Block *block) {
    Block **bucket = bucket_of(block->address);
    block->next = *bucket;
    *bucket = block;
}

static void grow(void) {
    Block **old = live.buckets;
    size_t old_count = live.bucket_count;
    live.bucket_count = old_count ? 2 * old_count : FIRST_BUCKET_COUNT;
    live.buckets = (Block **)arena_borrow(&heap_arena, live.bucket_count * sizeof(Block *));
    for (size_t i = 0; i < old_count; i++) {
        for (Block *block = old[i], *next; block; block = next) {
            next = block->next;
            link_block(block);
        }
    }
    arena_release(&heap_arena, (void *)old, old_count * sizeof(Block *));
}

/* Takes the block at the address out of the table. NULL if there is none. */
static Block *take(uint64_t address) {
    if (!live.count)
        return NULL;
    Block **link = bucket_of(address);
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    Block *block = *link;
    if (block) {
        *link = block->next;
        live.count--;
        if (options.data)
            data_remove_block(address, block->size);
    }
    return block;
}

/* Every block ends here, once it is out of the table. */
static void end_block(Block *block) {
    if (!block)
        return;
    site_remove(block->site, block->size);
    block->next = live.spare;
    live.spare = block;
}

/* An older block at the address must have ended unseen. */
static void put(Block *block) {
    end_block(take(block->address));
    if (live.count++ == live.bucket_count)
        grow();
    link_block(block);
    if (options.data)
        data_place_block(block->site, block->address, block->size);
}

/* Every block begins here. */
static void begin_block(uint64_t address, uint64_t size, HeapSite *site) {
    Block *block = live.spare ? live.spare : arena_allocate(&heap_arena, sizeof *block);
    live.spare = block->next;
    *block = (Block){.address = address, .size = size, .site = site};
    if (options.data)
        data_count_block(site, size);
    put(block);
    site_add(site, size);
}

void blocks_allocate(uint64_t address, uint64_t size) {
    if (address)
        begin_block(address, size ? size : 1, sites_find_current());
}

void blocks_free(uint64_t address, uint64_t unused) {
    (void)unused;
    end_block(take(address));
}

/* A resize within the same resize finds no block. An earlier one that threw has left its block behind. */
void blocks_begin_resize(uint64_t address, uint64_t unused) {
    (void)unused;
    Block *block = take(address);
    if (!block)
        return;
    if (stack->resized)
        put(stack->resized);
    stack->resized = block;
}

/* Resizing to no bytes frees the block. */
void blocks_end_resize(uint64_t address, uint64_t size) {
    Block *old = stack->resized;
    stack->resized = NULL;
    if (address || !size)
        end_block(old);
    else if (old)
        put(old);
    if (size)
        blocks_allocate(address, size);
}
