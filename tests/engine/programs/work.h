/* A loop that is long enough to bring the engine's second thread in, and that misses the caches. */
#ifndef CPROF_TESTS_WORK_H
#define CPROF_TESTS_WORK_H

enum { WORK_ROUNDS = 400000 };

/* Defines a function that writes WORK_ROUNDS times in its loop, and nowhere else. */
#define DEFINE_WORK(name)                                                                                    \
    static __attribute__((noinline)) void name(void) {                                                       \
        static volatile char memory[1 << 18];                                                                \
        for (unsigned i = 0; i < WORK_ROUNDS; i++)                                                           \
            memory[i * 193UL % sizeof memory] = 1;                                                           \
    }

#endif
