#include "process/workers.h"

#include "base/error.h"
#include "process/supervise.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    pid_t pid;
    void *job;
} Worker;

static size_t count_processors(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
                                                               : g_get_num_processors();
}

static pid_t start(const Workers *workers, void *job, const sigset_t *mask) {
    /* Workers would otherwise draw the same names for their temporary files. */
    uint32_t seed = g_random_int();
    pid_t parent = getpid();
    fflush(NULL);
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    g_random_set_seed(seed);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* In a session of its own, a program that signals its process group cannot reach the other jobs. */
    setsid();
    sigprocmask(SIG_SETMASK, mask, NULL);
    _exit(getppid() == parent ? workers->work(job, workers->data) : CPROF_ERROR_PROGRAM);
}

static void reap(Workers *workers, GArray *running, bool interrupted) {
    for (unsigned i = running->len; i-- > 0;) {
        Worker worker = g_array_index(running, Worker, i);
        int status;
        if (waitpid(worker.pid, &status, WNOHANG) != worker.pid)
            continue;
        g_array_remove_index(running, i);
        workers->done++;
        if (!interrupted)
            workers->finish(worker.job, status, workers->data);
    }
}

bool workers_run(Workers *workers, const GPtrArray *jobs, GError **error) {
    sigset_t watched, before;
    supervise_block_signals(&watched, &before);
    g_autoptr(GArray) running = g_array_new(false, false, sizeof(Worker));
    size_t most = workers->most ? workers->most : count_processors();
    bool interrupted = false;
    int failure = 0;
    for (unsigned next = 0; running->len || (next < jobs->len && !interrupted && !failure);) {
        while (next < jobs->len && running->len < most && !interrupted) {
            Worker worker = {start(workers, jobs->pdata[next], &before), jobs->pdata[next]};
            if (worker.pid < 0) {
                failure = running->len ? 0 : errno;
                break;
            }
            g_array_append_val(running, worker);
            next++;
        }
        progress_show(workers->progress, "%s, %zu of %zu done", interrupted ? "stopping" : "running",
                      workers->done, workers->total);
        int number = sigtimedwait(&watched, NULL, &(struct timespec){.tv_nsec = 250000000});
        bool stop = number > 0 && number != SIGCHLD;
        for (unsigned i = 0; stop && i < running->len; i++)
            kill(g_array_index(running, Worker, i).pid, number);
        interrupted |= stop;
        reap(workers, running, interrupted);
    }
    progress_hide(workers->progress);
    /* A second signal must not end cprof before it has cleaned up. */
    if (interrupted)
        return FAIL(error, CPROF_ERROR_PROGRAM, "interrupted; nothing was reported or saved");
    sigprocmask(SIG_SETMASK, &before, NULL);
    return !failure || FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot start a worker: %s", g_strerror(failure));
}
