/* One call site, in `helper`, calls `leaf` three times inside `task` and seven times outside it. */
#include <cprof.h>

static volatile int sink;

__attribute__((noinline)) static void leaf(void) {
    sink++;
}

__attribute__((noinline)) static void helper(int times) {
    for (int i = 0; i < times; i++)
        leaf();
}

__attribute__((noinline)) static void task(void) {
    CPROF_SCOPE("task");
    helper(3);
}

int main(void) {
    helper(7);
    task();
    return 0;
}
