/* Exits with 0 if the id that a failed fork would have had names no process. Signal 0 harms nobody. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
    /* Handlers cannot be shared without memory. */
    if (syscall(SYS_clone, CLONE_SIGHAND | SIGCHLD, 0, 0, 0, 0) != -1)
        return 2;
    return !(kill(getpid() + 1, 0) == -1 && errno == ESRCH);
}
