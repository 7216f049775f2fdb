/* Works, does what its argument names, and works again. Exits with 0 if all was as without a profiler. */
#include "work.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

DEFINE_WORK(work_before)
DEFINE_WORK(work_in_child)
DEFINE_WORK(work_after)

static char *child_arguments[] = {"./processes", "child", NULL};

static bool succeeds(pid_t child) {
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool follow(pid_t child) {
    if (child != 0)
        return succeeds(child);
    work_in_child();
    _exit(0);
}

static bool use_fork(void) {
    return follow(fork());
}

static bool use_raw_fork(void) {
    return follow((pid_t)syscall(SYS_fork));
}

static bool use_spawn(void) {
    pid_t child = -1;
    return posix_spawn(&child, child_arguments[0], NULL, NULL, child_arguments, environ) == 0 &&
           succeeds(child);
}

static bool use_exec(void) {
    return execv(child_arguments[0], child_arguments) == 0;
}

static bool use_fexecve(void) {
    return fexecve(open(child_arguments[0], O_RDONLY), child_arguments, environ) == 0;
}

static bool fail_to_exec(void) {
    bool as_expected = execv("/", child_arguments) < 0;
    for (int i = 0; i < 1000; i++)
        as_expected &= execv("./missing", child_arguments) < 0 && errno == ENOENT;
    return as_expected;
}

/* A helper process would show in wait(), a helper that takes signals would take this blocked one, and one
 * with descriptors of its own would keep the pipe open. */
static bool look_for_helper(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int ends[2];
    if (kill(getpid(), SIGUSR1) != 0 || pipe(ends) != 0)
        return false;
    for (int fd = 0; fd < 1024; fd++)
        if (fd != ends[0])
            close(fd);
    char byte;
    return read(ends[0], &byte, 1) == 0 && sigwaitinfo(&signals, NULL) == SIGUSR1 &&
           waitpid(-1, NULL, __WALL | WNOHANG) < 0 && errno == ECHILD;
}

static bool get_killed(void) {
    pid_t parent = getpid();
    if (fork() == 0) {
        usleep(100000);
        _exit(kill(parent, SIGKILL));
    }
    for (;;)
        work_after();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        bool (*run)(void);
    } actions[] = {
        {"fork", use_fork},        {"raw-fork", use_raw_fork}, {"spawn", use_spawn},
        {"exec", use_exec},        {"fexecve", use_fexecve},   {"failed-exec", fail_to_exec},
        {"look", look_for_helper}, {"killed", get_killed},
    };
    for (size_t i = 0; argc == 2 && i < sizeof actions / sizeof *actions; i++) {
        if (strcmp(argv[1], actions[i].name) == 0) {
            work_before();
            bool as_expected = actions[i].run();
            work_after();
            return as_expected ? 0 : 1;
        }
    }
    work_in_child();
    return 0;
}
