/* Two fibers on one stack. The argument says how they use it:
 *
 *     return    they take turns by copying it, and wait at the same place
 *     stay      the same, but neither returns to the function that tells them apart
 *     (none)    the first is abandoned where it waits, and the second gets its stack */
#include "fibers.h"

#include <string.h>

enum { STACK_WORDS = 1 << 11, TURNS = 3 };
static _Alignas(16) void *shared[STACK_WORDS];

typedef struct {
    void *stack_pointer;
    void *copy[STACK_WORDS];
} Fiber;

static Fiber fibers[2], *current;
static void *home;
static volatile int stays;

FUNCTION void yield(void) {
    do
        switch_fiber(&current->stack_pointer, home);
    while (stays);
}

FUNCTION void left(void) {
    for (;;) {
        yield();
        SPIN_UNDER("main;left", 100);
    }
}

FUNCTION void right(void) {
    for (;;) {
        yield();
        SPIN_UNDER("main;right", 300);
    }
}

static void run(Fiber *fiber, void (*task)(void)) {
    current = fiber;
    memcpy(shared, fiber->copy, sizeof shared);
    switch_fiber(&home, fiber->stack_pointer ? fiber->stack_pointer : start_of(task, shared + STACK_WORDS));
    memcpy(fiber->copy, shared, sizeof shared);
}

int main(int count, char **arguments) {
    const char *way = arguments[count - 1];
    stays = strcmp(way, "stay") == 0;
    for (int turn = 0; turn < 2 * TURNS; turn++) {
        int is_right = count == 1 ? turn / TURNS : turn % 2;
        run(&fibers[is_right], is_right ? right : left);
    }
    return 0;
}
