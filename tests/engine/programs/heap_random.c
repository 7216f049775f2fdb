/* Makes random calls to the allocator from a random recursion, and keeps the books in the plainest way. It
 * prints each function's allocs, alloc_bytes and peak_bytes, by itself, with its callees, and as a scope
 * that has its own peak. The argument is the seed. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FUNCTIONS = 5, SLOTS = 3000, STEPS = 40000, DEEPEST = 30 };
enum { ALLOCS, BYTES, PEAK, COLUMNS };

typedef struct {
    void *address;
    size_t size;
    int owner;
    unsigned running; /* a bit for each function that was on the stack */
} Slot;

static Slot slots[SLOTS];
static uint64_t self[FUNCTIONS][COLUMNS], inclusive[FUNCTIONS][COLUMNS];
static uint64_t scope_live[FUNCTIONS], scope_peak[FUNCTIONS];
static uint64_t live, peak, state, steps;

static size_t pick(size_t limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

static void charge(const Slot *slot, int column, uint64_t amount) {
    self[slot->owner][column] += amount;
    for (int function = 0; function < FUNCTIONS; function++)
        if (slot->running >> function & 1)
            inclusive[function][column] += amount;
}

static void book(Slot *slot, Slot now) {
    live += now.size - slot->size;
    for (int function = 0; function < FUNCTIONS; function++) {
        scope_live[function] += (now.running >> function & 1) * now.size;
        scope_live[function] -= (slot->running >> function & 1) * slot->size;
        if (scope_live[function] > scope_peak[function])
            scope_peak[function] = scope_live[function];
    }
    *slot = now;
    if (!now.address)
        return;
    charge(slot, ALLOCS, 1);
    charge(slot, BYTES, slot->size);
    if (live < peak)
        return;
    peak = live;
    for (int function = 0; function < FUNCTIONS; function++)
        self[function][PEAK] = inclusive[function][PEAK] = 0;
    for (const Slot *each = slots; each < slots + SLOTS; each++)
        charge(each, PEAK, each->size);
}

typedef void Function(unsigned running, int depth);
static Function f0, f1, f2, f3, f4;
static Function *const functions[FUNCTIONS] = {f0, f1, f2, f3, f4};

static inline __attribute__((always_inline)) void act(int owner, unsigned running, int depth) {
    running |= 1U << owner;
    for (size_t turns = pick(8); turns > 0 && steps++ < STEPS; turns--) {
        Slot *slot = &slots[pick(SLOTS)];
        Slot next = {NULL, 1 + pick(pick(200) ? 200 : 300000), owner, running};
        size_t choice = pick(7);
        if (choice < 2) {
            if (depth < DEEPEST)
                functions[pick(FUNCTIONS)](running, depth + 1);
            continue;
        }
        if (choice == 2) {
            next.address = realloc(slot->address, next.size);
            book(slot, next);
            continue;
        }
        free(slot->address);
        book(slot, (Slot){0});
        if (choice == 3)
            next.address = malloc(next.size);
        else if (choice == 4)
            next.address = calloc(next.size, 1);
        else if (choice == 5 || posix_memalign(&next.address, 64, next.size) != 0)
            continue;
        book(slot, next);
    }
    /* The last call may be a tail call. */
    if (depth < DEEPEST && pick(4) == 0)
        functions[pick(FUNCTIONS)](running, depth + 1);
}

#define DEFINE(number)                                                                                       \
    __attribute__((noipa)) static void f##number(unsigned running, int depth) {                              \
        act(number, running, depth);                                                                         \
    }

DEFINE(0)
DEFINE(1)
DEFINE(2)
DEFINE(3)
DEFINE(4)

int main(int count, char **arguments) {
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    state = count > 1 ? strtoull(arguments[1], NULL, 10) : 0;
    while (steps < STEPS)
        functions[pick(FUNCTIONS)](0, 0);
    for (int table = 0; table < 3; table++)
        for (int function = 0; function < FUNCTIONS; function++)
            for (int column = 0; column < COLUMNS; column++)
                printf("%lu\n", table == 2 && column == PEAK ? scope_peak[function]
                                                             : (table ? inclusive : self)[function][column]);
    return 0;
}
