#include "names.h"

#include "process.h"

#include <stdatomic.h>
#include <string.h>

enum { SLOT_BITS = 17, SLOTS = 1 << SLOT_BITS, BLOCK_SIZE = 64 * 1024 };
_Static_assert(SLOTS >= 2 * CPROF_MAX_REGIONS, "probing relies on a half-empty table");

static const char OTHER[] = "(other)";

static _Atomic uint16_t slots[SLOTS];
static const char *texts[CPROF_ID_LIMIT];
static _Atomic uint16_t count;

/* The slot that holds the name, or the empty one where it belongs. The hash is FNV-1a. */
static _Atomic uint16_t *probe(const char *name, uint16_t *id) {
    uint32_t hash = 2166136261u;
    for (const char *c = name; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 16777619u;
    for (hash ^= hash >> SLOT_BITS;; hash++) {
        _Atomic uint16_t *slot = &slots[hash % SLOTS];
        *id = atomic_load(slot);
        if (*id == CPROF_ID_NONE || strcmp(texts[*id], name) == 0)
            return slot;
    }
}

uint16_t cprof_names_find(const char *name) {
    if (!name || !name[0])
        return CPROF_ID_OTHER;
    uint16_t id;
    probe(name, &id);
    if (id == CPROF_ID_NONE && (strlen(name) > CPROF_MAX_NAME || strcmp(name, OTHER) == 0))
        return CPROF_ID_OTHER;
    return id;
}

static const char *copy_text(const char *name) {
    /* One pointer, so that no fork can come between the halves of an update. */
    static struct block {
        size_t used;
        char bytes[BLOCK_SIZE - sizeof(size_t)];
    } * block;

    size_t size = strlen(name) + 1;
    if (!block || size > sizeof block->bytes - block->used)
        block = cprof_pages_new(sizeof *block);
    if (!block)
        return NULL;
    block->used += size;
    return memcpy(block->bytes + block->used - size, name, size);
}

uint16_t cprof_names_add(const char *name) {
    uint16_t id;
    _Atomic uint16_t *slot = probe(name, &id);
    if (id != CPROF_ID_NONE)
        return id;

    id = cprof_names_end();
    const char *text = id < CPROF_ID_LIMIT ? copy_text(name) : NULL;
    if (!text)
        return CPROF_ID_OTHER;
    texts[id] = text;
    atomic_fetch_add(&count, 1);
    atomic_store(slot, id);
    return id;
}

const char *cprof_names_text(uint16_t id) {
    return id == CPROF_ID_OTHER ? OTHER : texts[id];
}

uint16_t cprof_names_end(void) {
    return (uint16_t)(CPROF_ID_FIRST + atomic_load(&count));
}
