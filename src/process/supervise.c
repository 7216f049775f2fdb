#include "process/supervise.h"

#include "base/each.h"
#include "base/error.h"
#include "process/descendants.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TICK_MS = 250,
    IDLE_US = 2000000,    /* for which a process that outlives the program may sleep */
    GRACE_US = 2000000,   /* for the program's own handler */
    WRITE_US = 1000000,   /* of rest, after which Valgrind is taken not to be writing its profile */
    LONGEST_US = 8000000, /* for that writing */
    REPEAT_US = 500000,   /* within which a second signal is an echo of the first, as from timeout(1) */
};

/* Stopping goes by stages, because Valgrind writes a profile on any fatal signal but SIGKILL. The second is
 * a signal that programs hardly ever handle. */
typedef enum { RUNNING, ASKED, FORCED, KILLED } Stage;
#define UNHANDLED_SIGNAL SIGVTALRM

typedef struct {
    const Job *job;
    Outcome *outcome;
    Descendants descendants;
    Relay relays[2];
    int signals;
    bool program_ended;
    Stage stage;
    int64_t started;
    int64_t stage_began;
    int64_t last_tick;
    int64_t last_busy;
    uint64_t ticks;
    pid_t newest_pid; /* of the machine, at the last tick */
    unsigned pid_wraps;
} Supervisor;

static void enter_stage(Supervisor *supervisor, Stage stage, int number, pid_t spared) {
    if (load_is_active(supervisor->job->load))
        load_fail(supervisor->job->load, &supervisor->descendants, "%s",
                  supervisor->job->load->phase == LOAD_PROBING ? "the server was not yet ready"
                                                               : "the load had not ended");
    supervisor->stage = stage;
    supervisor->stage_began = supervisor->last_busy = g_get_monotonic_time();
    descendants_signal(&supervisor->descendants, number, spared);
}

static void reap_one(Supervisor *supervisor, pid_t pid, int status) {
    const Job *job = supervisor->job;
    Ending *ending = &supervisor->outcome->ending;
    Ending own = ending_of_status(status);
    if (job->load && pid == job->load->pid) {
        load_reap(job->load, &supervisor->descendants, status);
    } else if (pid == supervisor->outcome->pid && !supervisor->program_ended) {
        /* A server that ends as it was told to has not failed, whatever status it gives for that. */
        bool told = job->load && job->load->phase == LOAD_DONE && supervisor->stage != RUNNING &&
                    !ending_is_crash(&own);
        ending->kind = told ? ENDING_EXIT : own.kind;
        ending->number = told ? 0 : own.number;
        supervisor->program_ended = true;
        supervisor->last_busy = g_get_monotonic_time();
    } else if (own.kind == ENDING_SIGNAL && !job->leaves_children &&
               !g_hash_table_contains(supervisor->descendants.foreign, GINT_TO_POINTER(pid))) {
        ending_note_child(ending, own.number);
    }
}

/* False once no process is left. */
static bool reap(Supervisor *supervisor) {
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        reap_one(supervisor, pid, status);
    if (pid < 0 || !supervisor->program_ended)
        return pid == 0;
    if (supervisor->job->leaves_children && supervisor->stage == RUNNING)
        return false;
    if (g_hash_table_size(supervisor->descendants.foreign) == 1)
        return true;
    g_autoptr(GArray) left = descendants_list(&supervisor->descendants);
    return left->len > 0;
}

/* Moves the load on, and stops the server when it ends. `left` is as reap gave it; so is the result. */
static bool drive_load(Supervisor *supervisor, bool left) {
    Load *load = supervisor->job->load;
    Ending *ending = &supervisor->outcome->ending;
    if (!load || supervisor->stage != RUNNING)
        return left;
    /* A server may exit with 0 and leave a daemon to do the work. */
    if (load->phase != LOAD_FAILED && (!left || ending_failed(ending))) {
        g_autofree char *how = ending_describe(ending);
        load_fail(load, &supervisor->descendants, "the server %s before %s", how,
                  load->phase == LOAD_PROBING ? "it was ready" : "the load had ended");
    }
    if (load_is_active(load))
        load_step(load, &supervisor->descendants);
    if (load->phase == LOAD_FAILED)
        ending->stopped = STOPPED_LOAD;
    if (!load_is_active(load))
        enter_stage(supervisor, ASKED, SIGTERM, 0);
    return true;
}

static void take_signals(Supervisor *supervisor) {
    struct signalfd_siginfo signal;
    while (read(supervisor->signals, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGCHLD)
            continue;
        if (supervisor->stage == RUNNING) {
            supervisor->outcome->ending.stopped = STOPPED_SIGNAL;
            /* The terminal has already signalled cprof's process group. */
            enter_stage(supervisor, ASKED, (int)signal.ssi_signo,
                        signal.ssi_code == SI_KERNEL ? getpgrp() : 0);
        } else if (g_get_monotonic_time() - supervisor->stage_began > REPEAT_US) {
            supervisor->outcome->ending.stopped = STOPPED_SIGNAL;
            enter_stage(supervisor, KILLED, SIGKILL, 0);
        }
    }
}

/* The line is hidden while nothing computes, since the user may then be typing to the program. */
static void watch(Supervisor *supervisor, int64_t now) {
    g_autoptr(GArray) processes = descendants_list(&supervisor->descendants);
    uint64_t ticks = 0;
    FOR_EACH (const Process, process, processes)
        ticks += process->ticks;
    const Job *job = supervisor->job;
    /* A sleeper that wakes now and then is still idle. */
    bool busy = ticks > supervisor->ticks + 1 || ticks < supervisor->ticks;
    supervisor->ticks = ticks;
    if (busy)
        supervisor->last_busy = now;
    if (!busy)
        progress_hide(job->progress);
    else if (job->load && job->load->phase == LOAD_PROBING)
        progress_show(job->progress, "waiting for %s to be ready", job->title);
    else if (supervisor->program_ended && !job->load)
        progress_show(job->progress, "waiting for the processes that %s left running", job->title);
    else if (processes->len > 1)
        progress_show(job->progress, "profiling %s, %u processes", job->title, processes->len);
    else
        progress_show(job->progress, "profiling %s", job->title);
}

static double seconds_left(const Supervisor *supervisor, int64_t now) {
    if (supervisor->job->timeout <= 0 || supervisor->stage != RUNNING)
        return G_MAXDOUBLE;
    return supervisor->job->timeout - (double)(now - supervisor->started) / G_USEC_PER_SEC;
}

static void watch_pids(Supervisor *supervisor) {
    pid_t newest = processes_newest_pid();
    supervisor->pid_wraps += newest && newest < supervisor->newest_pid;
    supervisor->newest_pid = newest;
    supervisor->outcome->pids_reused |=
        supervisor->pid_wraps > (newest >= supervisor->outcome->pid ? 0U : 1U);
}

static void keep_time(Supervisor *supervisor) {
    int64_t now = g_get_monotonic_time();
    if (seconds_left(supervisor, now) <= 0) {
        supervisor->outcome->ending.stopped = STOPPED_TIMEOUT;
        enter_stage(supervisor, ASKED, SIGTERM, 0);
    }
    if (now - supervisor->last_tick < (int64_t)TICK_MS * 1000)
        return;
    supervisor->last_tick = now;
    watch_pids(supervisor);
    if (supervisor->job->progress->enabled || supervisor->program_ended || supervisor->stage != RUNNING)
        watch(supervisor, now);
    int64_t idle = now - supervisor->last_busy;
    int64_t in_stage = now - supervisor->stage_began;
    if (supervisor->stage == RUNNING && supervisor->program_ended && !supervisor->job->load &&
        idle > IDLE_US) {
        supervisor->outcome->stragglers = true;
        enter_stage(supervisor, ASKED, SIGTERM, 0);
    } else if (supervisor->stage == ASKED && in_stage > GRACE_US) {
        enter_stage(supervisor, FORCED, UNHANDLED_SIGNAL, 0);
    } else if (supervisor->stage == KILLED ||
               (supervisor->stage == FORCED && (idle > WRITE_US || in_stage > LONGEST_US))) {
        enter_stage(supervisor, KILLED, SIGKILL, 0);
    }
}

static void wait_for_all(Supervisor *supervisor) {
    StdinPipe *input = supervisor->job->input;
    for (bool left = true; left;) {
        struct pollfd polled[] = {relay_poll(&supervisor->relays[0]),
                                  relay_poll(&supervisor->relays[1]),
                                  input ? stdin_pipe_poll(input) : (struct pollfd){.fd = -1},
                                  {supervisor->signals, POLLIN, 0}};
        double seconds = seconds_left(supervisor, g_get_monotonic_time());
        int longest = load_is_active(supervisor->job->load) ? LOAD_PAUSE_MS : TICK_MS;
        int ready = poll(polled, G_N_ELEMENTS(polled),
                         seconds * 1000 < longest ? MAX(0, (int)(seconds * 1000) + 1) : longest);
        for (size_t i = 0; i < G_N_ELEMENTS(supervisor->relays); i++)
            if (polled[i].revents)
                relay_step(&supervisor->relays[i]);
        if (polled[2].revents)
            stdin_pipe_step(input, &polled[2]);
        if (polled[3].revents || ready <= 0) {
            take_signals(supervisor);
            left = reap(supervisor);
        }
        left = drive_load(supervisor, left);
        if (left)
            keep_time(supervisor);
    }
}

/* Chooses the program's standard output and error. Only its output may be a stand-in terminal: a pager looks
 * for its keyboard on standard error first, and would wait there for ever. */
static bool route_output(Supervisor *supervisor, int null, int fds[3], GError **error) {
    const Job *job = supervisor->job;
    bool dropped = job->output == OUTPUT_DROPPED;
    bool sealed = job->spawn.sealed;
    int destinations[] = {STDERR_FILENO, job->output == OUTPUT_KEPT ? STDOUT_FILENO : STDERR_FILENO};
    for (size_t i = 0; i < G_N_ELEMENTS(destinations); i++) {
        int *fd = &fds[STDERR_FILENO - i];
        Relay *relay = &supervisor->relays[i];
        *fd = dropped ? null : destinations[i];
        if (sealed && i > 0 && job->output != OUTPUT_KEPT) {
            *fd = fds[STDERR_FILENO];
        } else if (sealed || (job->progress->enabled && isatty(*fd))) {
            if (!relay_open(relay, dropped ? -1 : *fd, i > 0 && !sealed, job->progress, error))
                return false;
            *fd = relay->program_end;
        }
    }
    return true;
}

static bool start(Supervisor *supervisor, GError **error) {
    const Job *job = supervisor->job;
    Spawn spawn = job->spawn;
    if (job->input && !stdin_pipe_open(job->input, error))
        return false;
    spawn.fds[0] = job->input ? job->input->program_end : INHERIT;
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (route_output(supervisor, null, spawn.fds, error))
        supervisor->outcome->pid = spawn_start(&spawn, error);
    close(null);
    return supervisor->outcome->pid != 0;
}

void supervise_block_signals(sigset_t *watched, sigset_t *before) {
    sigemptyset(watched);
    const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(watched, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, watched, before);
}

bool supervise(const Job *job, Outcome *outcome, GError **error) {
    sigset_t watched;
    sigset_t before;
    supervise_block_signals(&watched, &before);

    *outcome = (Outcome){0};
    Supervisor supervisor = {.job = job,
                             .outcome = outcome,
                             .relays = {RELAY_UNUSED, RELAY_UNUSED},
                             .signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)};
    supervisor.started = supervisor.last_tick = g_get_monotonic_time();
    descendants_init(&supervisor.descendants, job->guard);
    bool started = start(&supervisor, error);
    supervisor.newest_pid = outcome->pid;
    if (started)
        wait_for_all(&supervisor);
    watch_pids(&supervisor);
    take_signals(&supervisor);
    close(supervisor.signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    descendants_clear(&supervisor.descendants);

    progress_hide(job->progress);
    for (size_t i = 0; i < G_N_ELEMENTS(supervisor.relays); i++)
        relay_close(&supervisor.relays[i]);
    if (job->input)
        stdin_pipe_close(job->input);
    int cause = job->output == OUTPUT_KEPT ? supervisor.relays[1].failure : 0;
    return started && (!cause || cause == EPIPE ||
                       REFUSE(error, "cannot write the program's output: %s", g_strerror(cause)));
}
