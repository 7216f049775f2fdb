/* Four threads that work at once. How they interleave varies, but what each executes in `work` does not. */
#include "work.h"

#include <pthread.h>
#include <stddef.h>

DEFINE_WORK(work)

enum { THREADS = 4 };

static void *run(void *argument) {
    work();
    return argument;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, run, NULL) != 0)
            return 1;
    /* The process outlives its first thread. */
    pthread_exit(NULL);
}
