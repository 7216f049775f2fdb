/* Regions inside one another, and inside themselves. */
#include <cprof.h>

static volatile int sink;

static void work(int steps) {
    while (steps--)
        sink++;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void recurse(int depth) {
    CPROF_SCOPE("again");
    work(100);
    if (depth)
        recurse(depth - 1);
}

static void inner(int steps) {
    CPROF_SCOPE("inner");
    work(steps);
    recurse(3);
}

int main(void) {
    inner(7);
    CPROF_SCOPE("outer");
    work(1000);
    inner(10000);
}
