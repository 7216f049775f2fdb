/* Faults at many depths into a block, and survives in a handler. With an argument, the last fault is fatal.
 */
#include "work.h"

#include <setjmp.h>
#include <signal.h>
#include <stddef.h>

DEFINE_WORK(work)
DEFINE_WORK(work_in_handler)

enum { PLACES = 24, ROUNDS = 50 };

static sigjmp_buf recovery;
static volatile long good[PLACES];

#define TOUCH(i) *places[i] += (i) % 3 == 0 ? *places[i] : 1;
#define TOUCH_FOUR(i) TOUCH(i) TOUCH((i) + 1) TOUCH((i) + 2) TOUCH((i) + 3)

static __attribute__((noinline)) void touch_all(volatile long *const *places) {
    TOUCH_FOUR(0) TOUCH_FOUR(4) TOUCH_FOUR(8) TOUCH_FOUR(12) TOUCH_FOUR(16) TOUCH_FOUR(20)
}

static void fault_at(int depth) {
    volatile long *places[PLACES];
    for (int i = 0; i < PLACES; i++)
        places[i] = i == depth ? NULL : &good[i];
    touch_all(places);
}

static void recover(int number) {
    siglongjmp(recovery, number);
}

static void survive_fault_at(int depth) {
    if (sigsetjmp(recovery, 1) == 0)
        fault_at(depth);
}

static void handle(int number) {
    (void)number;
    work_in_handler();
}

int main(int argc, char **argv) {
    (void)argv;
    signal(SIGUSR1, handle);
    signal(SIGSEGV, recover);
    work();
    raise(SIGUSR1);
    for (int i = 0; i < PLACES * ROUNDS; i++)
        survive_fault_at(i % PLACES);
    signal(SIGSEGV, SIG_DFL);
    if (argc > 1)
        fault_at(PLACES / 2);
    return 0;
}
