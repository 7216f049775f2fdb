/* Leaves work out of its counts by client requests. A fork comes before them, and with it a dump. */
#include "spin.h"

#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

__attribute__((noinline)) static void measured(void) {
    spin(10);
    CALLGRIND_TOGGLE_COLLECT;
    spin(5000);
    CALLGRIND_TOGGLE_COLLECT;
}

int main(void) {
    spin(70000);
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    CALLGRIND_ZERO_STATS;
    measured();
    return 0;
}
