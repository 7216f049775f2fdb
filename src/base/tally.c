#include "base/tally.h"

#include <string.h>

struct TallySlot {
    uint32_t hash;
    uint32_t row_after; /* the row plus one, so that zeroed memory is empty */
};

enum { FIRST_CAPACITY = 16 };

static uint64_t word_at(const char *key, size_t at) {
    uint64_t word;
    memcpy(&word, key + at, sizeof word);
    return word;
}

static bool has_key(const Tally *tally, uint32_t row, const char *key) {
    const char *own = tally_key(tally, row);
    uint64_t difference = 0;
    for (size_t at = 0; at < tally->key_size; at += sizeof(uint64_t))
        difference |= word_at(own, at) ^ word_at(key, at);
    return !difference;
}

static uint32_t key_hash(const Tally *tally, const char *key) {
    enum { NEIGHBOURHOOD = 128 };
    uint64_t hash = 0;
    uint32_t nearby = 0;
    for (size_t at = 0; at < tally->key_size; at += sizeof(uint64_t)) {
        uint64_t word = word_at(key, at);
        if (at && at == tally->address_at) {
            nearby = (uint32_t)(word % NEIGHBOURHOOD);
            word -= nearby;
        }
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return (uint32_t)(hash * UINT64_C(0xd6e8feb86659fd93) >> 32) + nearby;
}

static struct TallySlot *slot_for(const Tally *tally, const void *key, uint32_t hash) {
    size_t mask = (size_t)tally->capacity * 2 - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct TallySlot *slot = &tally->slots[at];
        if (!slot->row_after || (slot->hash == hash && has_key(tally, slot->row_after - 1, key)))
            return slot;
    }
}

static void reserve(Tally *tally, uint32_t capacity) {
    g_autofree struct TallySlot *old = tally->slots;
    size_t mask = (size_t)capacity * 2 - 1;
    tally->slots = g_new0(struct TallySlot, mask + 1);
    for (size_t i = 0; i < (size_t)tally->capacity * 2; i++) {
        if (!old[i].row_after)
            continue;
        size_t at = old[i].hash & mask;
        while (tally->slots[at].row_after)
            at = (at + 1) & mask;
        tally->slots[at] = old[i];
    }
    tally->capacity = capacity;
    tally->keys = g_realloc_n(tally->keys, capacity, tally->key_size);
    tally->counts = g_renew(int64_t, tally->counts, capacity * tally->width + 1);
}

Tally tally_make(size_t key_size, size_t width) {
    g_assert(key_size % sizeof(uint64_t) == 0);
    Tally tally = {.key_size = key_size, .width = width};
    reserve(&tally, FIRST_CAPACITY);
    return tally;
}

void tally_clear(Tally *tally) {
    g_free(tally->keys);
    g_free(tally->counts);
    g_free(tally->slots);
    *tally = (Tally){0};
}

uint32_t tally_add(Tally *tally, const void *key) {
    if (tally->following < tally->count && has_key(tally, tally->following, key))
        return tally->following++;
    if (tally->count == tally->capacity)
        reserve(tally, tally->capacity * 2);
    uint32_t hash = key_hash(tally, key);
    struct TallySlot *slot = slot_for(tally, key, hash);
    if (!slot->row_after) {
        memcpy(tally->keys + tally->count * tally->key_size, key, tally->key_size);
        memset(tally_counts(tally, tally->count), 0, tally->width * sizeof(int64_t));
        *slot = (struct TallySlot){hash, ++tally->count};
    }
    tally->following = slot->row_after;
    return slot->row_after - 1;
}

uint32_t tally_find(const Tally *tally, const void *key) {
    uint32_t row_after = slot_for(tally, key, key_hash(tally, key))->row_after;
    return row_after ? row_after - 1 : TALLY_ABSENT;
}

int64_t *tally_at(Tally *tally, const void *key) {
    uint32_t row = tally_add(tally, key);
    return tally_counts(tally, row);
}

uint32_t tally_take_out(Tally *tally) {
    uint32_t rows = tally->count;
    tally->count = 0;
    memset(tally->slots, 0, (size_t)tally->capacity * 2 * sizeof *tally->slots);
    return rows;
}

uint32_t tally_put_back(Tally *tally, uint32_t row, const void *key) {
    uint32_t hash = key_hash(tally, key);
    struct TallySlot *slot = slot_for(tally, key, hash);
    if (slot->row_after)
        return counts_add(tally_counts(tally, slot->row_after - 1), tally_counts(tally, row), tally->width)
                   ? slot->row_after - 1
                   : TALLY_ABSENT;
    memcpy(tally->keys + tally->count * tally->key_size, key, tally->key_size);
    memmove(tally_counts(tally, tally->count), tally_counts(tally, row), tally->width * sizeof(int64_t));
    *slot = (struct TallySlot){hash, ++tally->count};
    return tally->count - 1;
}

void tally_widen(Tally *tally, size_t width) {
    int64_t *counts = g_new0(int64_t, tally->capacity * width + 1);
    for (uint32_t row = 0; row < tally->count; row++)
        memcpy(counts + row * width, tally_counts(tally, row), tally->width * sizeof(int64_t));
    g_free(tally->counts);
    tally->counts = counts;
    tally->width = width;
}

void tally_sum(Tally *tally, const void *key, const int64_t *counts) {
    counts_add(tally_at(tally, key), counts, tally->width);
}

Tally tally_copy(const Tally *from) {
    Tally copy = tally_make(from->key_size, from->width);
    copy.address_at = from->address_at;
    for (uint32_t row = 0; row < from->count; row++)
        tally_sum(&copy, tally_key(from, row), tally_counts(from, row));
    return copy;
}
