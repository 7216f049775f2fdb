/* Touches globals and heap blocks at random, and then works out in a plain D1 what that must have cost.
 *
 * Usage: data_random SEED SIZE WAYS LINE. Prints a line for each datum: its name, and its Dr, D1mr, Dw, D1mw,
 * fetched_bytes and used_bytes inside `measured`. Build it with -O2 -fno-jump-tables, so that `measured`
 * makes no access that `modelled` does not. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noipa))
#define INLINE static inline __attribute__((always_inline))

enum {
    SLOTS = 64,
    ROUNDS = 12,
    STEPS = 6000,
    WIDEST = 16,
    LARGEST_CACHE = 1 << 16,
    SHORTEST_LINE = 32,
    LONGEST_LINE = 256
};
enum { SITE_A, SITE_B, SITE_C, SMALL, LARGE, TABLE, FLUSH, DATA };
static const char *const names[] = {"site_a", "site_b", "site_c", "small", "large", "table", "flush"};

char small[19], large[9001];
_Alignas(LONGEST_LINE) char flush[2 * LARGEST_CACHE];
struct {
    char *start;
    uint64_t size;
} table[SLOTS];
static int data[SLOTS];

static struct { uint64_t accesses[2], misses[2], fetched, used; } costs[DATA];

/* Each set lists its lines, the most recently used first. */
typedef struct {
    uintptr_t number;
    int fetcher;
    bool used[LONGEST_LINE];
} Line;
static Line lines[LARGEST_CACHE / SHORTEST_LINE];
static size_t cache_size, ways, line_size;

static bool touch_byte(uintptr_t address, int datum) {
    Line *set = &lines[address / line_size % (cache_size / line_size / ways) * ways];
    size_t way = 0;
    while (way < ways - 1 && set[way].number != address / line_size)
        way++;
    Line line = set[way];
    bool missed = line.number != address / line_size;
    if (missed) {
        line = (Line){address / line_size, datum, {false}};
        costs[datum].fetched += line_size;
    }
    costs[line.fetcher].used += !line.used[address % line_size];
    line.used[address % line_size] = true;
    memmove(set + 1, set, way * sizeof *set);
    set[0] = line;
    return missed;
}

static void model(const void *address, size_t size, int datum, bool writes) {
    bool missed = false;
    for (size_t i = 0; i < size; i++)
        missed |= touch_byte((uintptr_t)address + i, datum);
    costs[datum].accesses[writes]++;
    costs[datum].misses[writes] += missed;
}

INLINE uint64_t next(uint64_t state) {
    return state * 6364136223846793005U + 1442695040888963407U;
}

/* Valgrind drops a read whose value is not used. */
INLINE uint64_t access(const char *at, unsigned size, bool writes, uint64_t sum) {
// NOLINTBEGIN(bugprone-macro-parentheses): asm takes bare strings
#define ACCESS(write, read)                                                                                  \
    if (writes)                                                                                              \
        __asm__ volatile(write ::"r"(sum), "r"(at) : "memory");                                              \
    else                                                                                                     \
        __asm__ volatile(read : "+r"(sum) : "r"(at) : "memory", "xmm0")
    // NOLINTEND(bugprone-macro-parentheses)
    if (size == 1) {
        ACCESS("mov %b0, (%1)", "add (%1), %b0");
    } else if (size == 2) {
        ACCESS("mov %w0, (%1)", "add (%1), %w0");
    } else if (size == 4) {
        ACCESS("mov %k0, (%1)", "add (%1), %k0");
    } else if (size == 8) {
        ACCESS("mov %0, (%1)", "add (%1), %0");
    } else {
        ACCESS("movups %%xmm0, (%1)", "movups (%1), %%xmm0");
    }
    return sum;
}

INLINE uint64_t evict_all(bool models, uint64_t sum) {
    for (char *at = flush; at < flush + sizeof flush; at += SHORTEST_LINE)
        models ? model(at, 1, FLUSH, false) : (void)(sum = access(at, 1, false, sum));
    return sum;
}

INLINE uint64_t walk(uint64_t state, bool models) {
    uint64_t sum = evict_all(models, 0);
    for (int step = 0; step < STEPS; step++) {
        state = next(state);
        /* Runs of steps stay with one slot, so that the engine's short way for a repeated datum is taken. */
        size_t slot = state >> 62 ? (size_t)step / 32 % SLOTS : (state >> 56) % SLOTS;
        char *start = *(char *volatile *)&table[slot].start;
        __asm__ volatile("" : "+r"(start));
        uint64_t room = *(volatile uint64_t *)&table[slot].size;
        unsigned size = 1U << (state >> 48 & 0xff) % 5;
        char *at = start + (state >> 20 & 0xfffff) % (room - WIDEST + 1);
        bool writes = state >> 47 & 1;
        if (models) {
            model(&table[slot].start, 8, TABLE, false);
            model(&table[slot].size, 8, TABLE, false);
            model(at, size, data[slot], writes);
        } else {
            sum = access(at, size, writes, sum);
        }
    }
    return evict_all(models, sum);
}

APART static uint64_t measured(uint64_t state) {
    return walk(state, false);
}

APART static void modelled(uint64_t state) {
    walk(state, true);
}

APART static void site_a(char **block, size_t size) {
    free(*block);
    *block = malloc(size);
}

APART static void site_b(char **block, size_t size) {
    free(*block);
    *block = calloc(size, 1);
}

APART static void site_c(char **block, size_t size) {
    *block = realloc(*block, size);
}

int main(int count, char **words) {
    if (count != 5)
        return 2;
    uint64_t state = strtoull(words[1], NULL, 10);
    cache_size = strtoul(words[2], NULL, 10), ways = strtoul(words[3], NULL, 10);
    line_size = strtoul(words[4], NULL, 10);
    table[0].start = small, table[0].size = sizeof small, data[0] = SMALL;
    table[1].start = large, table[1].size = sizeof large, data[1] = LARGE;
    for (int round = 0; round < ROUNDS; round++) {
        for (int slot = 2; slot < SLOTS; slot++) {
            state = next(state);
            if (round > 0 && state >> 63)
                continue;
            /* From a few bytes to blocks that get a mapping of their own. */
            static const uint64_t largest[] = {20, 20, 60, 60, 300, 5000, 20000, 900000};
            table[slot].size = WIDEST + (state >> 20 & 0xfffff) % largest[state >> 56 & 7];
            data[slot] = (int)((state >> 44 & 0xff) % 3);
            (data[slot] == SITE_A   ? site_a
             : data[slot] == SITE_B ? site_b
                                    : site_c)(&table[slot].start, table[slot].size);
        }
        measured(state);
        modelled(state);
    }
    for (int i = 0; i < FLUSH; i++)
        printf("%s %lu %lu %lu %lu %lu %lu\n", names[i], costs[i].accesses[0], costs[i].misses[0],
               costs[i].accesses[1], costs[i].misses[1], costs[i].fetched, costs[i].used);
    return 0;
}
