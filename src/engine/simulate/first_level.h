/* The two first-level caches: set-associative, with true LRU replacement and write-allocate.
 *
 * They nearly always hit, so lines never move: each way carries the time of its last use, and a table of
 * hints remembers the way in which an address was last found. A hit is then one comparison and one store,
 * whatever the associativity. Both caches keep their ways in one store, so that finding a hit need not ask
 * which is meant; they must never be given the same address.
 *
 * An empty way reads as holding line 0, which no program can touch. No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_FIRST_LEVEL_H
#define CPROF_ENGINE_SIMULATE_FIRST_LEVEL_H

#include "engine/count/segment.h"
#include "engine/simulate/geometry.h"

typedef struct {
    uint64_t line; /* its address */
    uint64_t last_use;
} Way;

enum { HINT_COUNT = 1 << 16 };

typedef struct {
    uint32_t hints[HINT_COUNT]; /* in bytes from the first way */
    Way ways[];
} WayStore;

typedef struct {
    WayStore *store;
    Way *sets;
    uint32_t hint_bits; /* of the shorter of the two caches' lines */
    CacheShape shape;
} FirstLevel;

/* Returns zeroed, executable memory that outlives its user. */
typedef void *Allocator(size_t size);

void first_level_init(FirstLevel caches[2], const CacheGeometry geometries[2], Allocator *allocate);

static inline bool first_level_is_usual(const FirstLevel *cache) {
    return cache->hint_bits == USUAL_LINE_BITS && cache->shape.line_bits == USUAL_LINE_BITS &&
           cache->shape.associativity == USUAL_ASSOCIATIVITY;
}

/* A copy of such a cache. The compiler knows its geometry, and unrolls the loops below. */
static inline FirstLevel first_level_as_usual(const FirstLevel *cache) {
    FirstLevel usual = {cache->store, cache->sets, USUAL_LINE_BITS, shape_with_usual_lines(cache->shape)};
    usual.shape.associativity = USUAL_ASSOCIATIVITY;
    return usual;
}

static inline size_t first_level_hint_index(const FirstLevel *cache, uint64_t address) {
    return (address >> cache->hint_bits) % HINT_COUNT;
}

/* Of its first way, in bytes from the first of the store. */
static inline size_t first_level_offset(const FirstLevel *cache) {
    return (size_t)(cache->sets - cache->store->ways) * sizeof(Way);
}

/* The way in which the address was last found, if no other address has taken its hint since. */
static inline Way *first_level_guess(const FirstLevel *cache, uint64_t address) {
    return (Way *)((char *)cache->store->ways + cache->store->hints[first_level_hint_index(cache, address)]);
}

/* Opaque to the compiler, which would otherwise rearrange a tree of minimums into one long chain. */
ALWAYS_INLINE uint64_t lesser(uint64_t a, uint64_t b) {
    __asm__("cmp %0, %1; cmovb %1, %0" : "+r"(a) : "r"(b) : "cc");
    return a;
}

ALWAYS_INLINE uint64_t time_and_index(const Way *set, size_t index, int index_bits) {
    return (set[index].last_use << index_bits) + index;
}

/* Which way is oldest cannot be predicted, so it is found as a plain minimum, which needs no branch. */
ALWAYS_INLINE size_t oldest_way(const Way *set, size_t associativity) {
    int bits = 64 - __builtin_clzl((associativity - 1) | 1);
    uint64_t oldest = UINT64_MAX;
    size_t i = 0;
#pragma GCC unroll 2
    for (; i + 4 <= associativity; i += 4) {
        uint64_t first_pair = lesser(time_and_index(set, i, bits), time_and_index(set, i + 1, bits));
        uint64_t second_pair = lesser(time_and_index(set, i + 2, bits), time_and_index(set, i + 3, bits));
        oldest = i ? lesser(oldest, lesser(first_pair, second_pair)) : lesser(first_pair, second_pair);
    }
    for (; i < associativity; i++)
        oldest = lesser(oldest, time_and_index(set, i, bits));
    return oldest & (((uint64_t)1 << bits) - 1);
}

ALWAYS_INLINE void first_level_fill(const FirstLevel *cache, Way *way, uint64_t address, uint64_t now) {
    uint32_t *hint = &cache->store->hints[first_level_hint_index(cache, address)];
    *hint = (uint32_t)((char *)way - (char *)cache->store->ways);
    *way = (Way){.line = address & cache->shape.line_mask, .last_use = now};
}

/* Whether a wrong guess shows that the line is missing. The last line to set the hint was this one or a more
 * recent one of its set. If that has left the guessed way, this one is gone too. A line with several hints
 * may have come back by another. */
ALWAYS_INLINE bool is_evicted(const FirstLevel *cache, const Way *set, const Way *guess, uint64_t line) {
    return cache->hint_bits == cache->shape.line_bits && (size_t)(guess - set) < cache->shape.associativity &&
           first_level_hint_index(cache, guess->line ^ line) != 0;
}

ALWAYS_INLINE Way *find_way(Way *set, size_t associativity, uint64_t line) {
#pragma GCC unroll 8
    for (size_t i = 0; i < associativity; i++)
        if (__builtin_expect(set[i].line == line, false))
            return &set[i];
    return NULL;
}

/* Touches the line of an address at a time later than any before, and says whether it was missing. `found`
 * gets the way that has it afterwards. */
ALWAYS_INLINE bool first_level_touch(const FirstLevel *cache, uint64_t address, uint64_t now, Way **found) {
    uint64_t line = address & cache->shape.line_mask;
    *found = first_level_guess(cache, address);
    if ((*found)->line == line) {
        (*found)->last_use = now;
        return false;
    }
    size_t associativity = cache->shape.associativity;
    Way *set = &cache->sets[shape_set(&cache->shape, address) * associativity];
    if (!__builtin_expect(is_evicted(cache, set, *found, line), true) &&
        (*found = find_way(set, associativity, line))) {
        first_level_fill(cache, *found, address, now);
        return false;
    }
    first_level_fill(cache, *found = &set[oldest_way(set, associativity)], address, now);
    return true;
}

#endif
