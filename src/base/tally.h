/* A matrix of counts whose rows are found by key and numbered in order of arrival. Profiles reach millions
 * of rows, so keys and counts lie in flat arrays and not in one allocation each, as in a GHashTable. */
#ifndef CPROF_BASE_TALLY_H
#define CPROF_BASE_TALLY_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TALLY_ABSENT UINT32_MAX

typedef struct {
    size_t key_size;
    size_t width; /* counts per row; 0 makes a set */
    /* If not 0, the offset of a code address in the key, set before any row is added. A profile lists
     * instructions in order, so giving nearby addresses nearby slots avoids most cache misses. */
    size_t address_at;
    uint32_t count;
    uint32_t capacity;
    uint32_t following; /* the row after the one last added to: keys tend to come again in the same order */
    char *keys;
    int64_t *counts;
    struct TallySlot *slots; /* twice `capacity` of them */
} Tally;

/* Keys are compared as bytes: their size is a multiple of 8, and they have no padding. */
Tally tally_make(size_t key_size, size_t width);
Tally tally_copy(const Tally *from);
void tally_clear(Tally *tally);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tally, tally_clear)

/* The key's row, added with zero counts if it is new. Adding moves keys and counts. */
uint32_t tally_add(Tally *tally, const void *key);
uint32_t tally_find(const Tally *tally, const void *key);

/* For changing keys in place: empties the tally but leaves its rows readable, and gives their number. The
 * caller then passes each row that it keeps to tally_put_back, in order, with its new key. That gives the
 * row's new number, which is no higher; rows with equal keys are summed, and if a sum overflows it gives
 * TALLY_ABSENT. */
uint32_t tally_take_out(Tally *tally);
uint32_t tally_put_back(Tally *tally, uint32_t row, const void *key);

/* Appends zero counts to every row. */
void tally_widen(Tally *tally, size_t width);

static inline const void *tally_key(const Tally *tally, uint32_t row) {
    return tally->keys + row * tally->key_size;
}

static inline int64_t *tally_counts(const Tally *tally, uint32_t row) {
    return tally->counts + row * tally->width;
}

/* The key's counts, as tally_add finds them. */
int64_t *tally_at(Tally *tally, const void *key);
/* Adds one count for each column to them. */
void tally_sum(Tally *tally, const void *key, const int64_t *counts);

/* Adds `from` to `to`; false on overflow. */
static inline bool counts_add(int64_t *to, const int64_t *from, size_t width) {
    bool overflow = false;
    for (size_t i = 0; i < width; i++)
        overflow |= __builtin_add_overflow(to[i], from[i], &to[i]);
    return !overflow;
}

static inline bool counts_are_zero(const int64_t *counts, size_t width) {
    for (size_t i = 0; i < width; i++)
        if (counts[i])
            return false;
    return true;
}

/* The counts beside a key that lies in the tally. */
static inline int64_t *tally_counts_of(const Tally *tally, const void *key) {
    return tally_counts(tally, (uint32_t)((size_t)((const char *)key - tally->keys) / tally->key_size));
}

#endif
