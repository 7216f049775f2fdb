/* Calls `inside` only within the region "hot", and `outside` only beyond it. */
#include "scenario.h"

#include <cprof.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) static void inside(void) {
    for (int i = 0; i < 1000; i++)
        sink = i;
}

__attribute__((noinline)) static void outside(void) {
    for (int i = 0; i < 999; i++)
        sink = -i;
}

static void once(void) {
    outside();
    {
        CPROF_SCOPE("hot");
        inside();
    }
    outside();
}

static void empty(void) {
    for (int i = 0; i < 100; i++) {
        CPROF_SCOPE("hot");
    }
}

/* Callgrind counts by basic block, and here the region's edges fall within straight-line code. */
static void straight_line(void) {
    __asm__ volatile(".rept 50; nop; .endr");
    CPROF_BEGIN("hot");
    __asm__ volatile(".rept 100; nop; .endr");
    CPROF_END("hot");
    __asm__ volatile(".rept 50; nop; .endr");
}

static void descend(int levels) { /* NOLINT(misc-no-recursion) */
    CPROF_SCOPE("hot");
    if (levels > 1)
        descend(levels - 1);
    inside();
}

static void recursion(void) {
    descend(3);
    outside();
}

/* Each way into the library is first used, and so first bound, within the counted region. */
static void nesting(void) {
    CPROF_SCOPE("around");
    outside();
    CPROF_END("hot");
    CPROF_BEGIN("hot");
    cprof_begin("named");
    inside();
    cprof_end("named");
    {
        CPROF_SCOPE_HEAP("heap");
        inside();
    }
    CPROF_END("hot");
    outside();
    struct cprof_stats stats;
    CHECK(cprof_read("named", &stats) && stats.calls == 1);
}

static void *once_in_thread(void *unused) {
    once();
    return unused;
}

static void *never_ends(void *unused) {
    CPROF_BEGIN("hot");
    inside();
    return unused;
}

static void threads(void) {
    run_thread(once_in_thread);
    run_thread(never_ends);
    run_thread(once_in_thread);
    CPROF_SCOPE("hot");
    run_thread(once_in_thread);
}

static void forked(void) {
    CPROF_BEGIN("hot");
    inside();
    pid_t child = fork();
    inside();
    CPROF_END("hot");
    once();
    if (child != 0)
        await_child();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"once", once},       {"empty", empty}, {"recursion", recursion},         {"nesting", nesting},
        {"threads", threads}, {"fork", forked}, {"straight-line", straight_line}, {NULL, NULL},
    };
    return run_scenario(scenarios, argv[argc > 1]);
}
