/* Threads record, and add names, while another prints, reads and resets. */
#include "scenario.h"

#include <cprof.h>
#include <sched.h>
#include <stdatomic.h>

enum { THREADS = 3, ROUNDS = 30 };

static atomic_bool stop;
static _Atomic uint64_t calls;

static void *record(void *unused) {
    for (unsigned i = 0; !stop; i++) {
        CPROF_SCOPE("counted");
        CPROF_SCOPE("reset");
        char name[] = {(char)('a' + i % 8), '\0'};
        cprof_begin_heap(name);
        cprof_end(name);
        /* Relaxed, so that the test adds no ordering that would hide a race. */
        atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed);
    }
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, record, NULL) == 0);

    struct cprof_stats stats;
    uint64_t seen = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        /* Every round must meet threads that are under way. */
        while (!cprof_read("counted", &stats) || stats.calls == seen)
            sched_yield();
        CHECK(cprof_print(stdout, round % 4));
        cprof_reset("reset");
        cprof_read("counted", &stats);
        CHECK(stats.calls >= seen && (double)stats.min_ns <= stats.median_ns &&
              stats.p99_ns <= (double)stats.max_ns);
        seen = stats.calls;
    }
    stop = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK(cprof_read("counted", &stats) && stats.calls == calls);
    return 0;
}
