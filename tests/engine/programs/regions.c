/* Regions that nest and recurse, with a thread and a child that start inside one. */
#include "../../run/programs/spin.h"

#include <cprof.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

// NOLINTNEXTLINE(misc-no-recursion): a region may be open twice
static void *inner(void *rounds) {
    CPROF_SCOPE("inner");
    spin((long)rounds);
    static int depth;
    return depth++ ? NULL : inner(rounds);
}

int main(void) {
    spin(5000);
    CPROF_SCOPE("outer");
    spin(100);
    inner((void *)200);
    pthread_t thread;
    pthread_create(&thread, NULL, inner, (void *)400);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        spin(800);
        inner((void *)1600);
        return 0;
    }
    return wait(NULL) < 0;
}
