#include "engine/deterministic/scheduler.h"

#include "engine/deterministic/clocks.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include <pub_tool_libcprint.h>

/* The turn is one word, so that an LWP can take it from a holder that is stuck without a lock that a killed
 * process could keep: the holder's slot plus one, or 0 for nobody; a flag; and a count of changes. */
enum { TURN_HOLDER = 0xffff, TURN_IN_KERNEL = 1 << 16, TURN_CHANGE = 1 << 17 };

#define WATCH_INTERVAL (10 * MILLISECOND)
#define KERNEL_PATIENCE (100 * MILLISECOND)
#define SHORTEST_SLEEP (50 * MICROSECOND)
#define LONGEST_SLEEP (50 * MILLISECOND)
#define RECHECK_INTERVAL (10 * MILLISECOND)

/* Threads of this process that have a file open in /proc. The program must not run meanwhile, or it could get
 * another descriptor than in other runs. */
static _Atomic uint32_t inspectors;

static Lwp *holder_of(uint64_t turn) {
    return turn & TURN_HOLDER ? &shared->lwps[(turn & TURN_HOLDER) - 1] : NULL;
}

static uint32_t slot_of(const Lwp *lwp) {
    return (uint32_t)(lwp - shared->lwps);
}

/* Fails if the turn is no longer as it was seen. */
static bool change_turn(uint64_t seen, const Lwp *holder, uint64_t flag) {
    uint64_t changes = (seen / TURN_CHANGE + 1) * TURN_CHANGE;
    return atomic_compare_exchange_strong(&shared->turn, &seen,
                                          changes | flag | (holder ? slot_of(holder) + 1 : 0));
}

/* Returns false if the time ran out. */
static bool sleep_on(_Atomic uint32_t *word, uint32_t expected, Time duration) {
    struct timespec timeout = time_to_timespec(duration);
    return KERNEL(SYS_futex, word, FUTEX_WAIT, expected, &timeout) != -ETIMEDOUT;
}

static void sleep_for(Time duration) {
    _Atomic uint32_t unchanging = 0;
    sleep_on(&unchanging, 0, duration);
}

/* The kernel would wake the LWP on an idle processor, which takes longer than most turns. This one is about
 * to be free, so the LWP is tied to it until it has woken. */
static void tie_to_this_processor(Lwp *lwp) {
    enum { WORD_BITS = 64 };
    unsigned processor = 0;
    ProcessorSet here = {0};
    if (lwp->is_tied || KERNEL(SYS_getcpu, &processor) != 0 ||
        processor >= sizeof here / sizeof *here * WORD_BITS ||
        KERNEL(SYS_sched_getaffinity, lwp->real_id, sizeof here, lwp->processors) <= 0)
        return;
    here[processor / WORD_BITS] = 1ULL << processor % WORD_BITS;
    lwp->is_tied = KERNEL(SYS_sched_setaffinity, lwp->real_id, sizeof here, here) == 0;
}

static void untie(Lwp *lwp) {
    if (lwp->is_tied)
        KERNEL(SYS_sched_setaffinity, 0, sizeof lwp->processors, lwp->processors);
    lwp->is_tied = false;
}

static void hand_over(const Lwp *from, Lwp *to) {
    uint64_t turn = shared->turn;
    if (from && to && to != from && to->real_id && to->real_process == from->real_process)
        tie_to_this_processor(to);
    if (holder_of(turn) == from && change_turn(turn, to, 0) && to && to != from) {
        to->wakeups++;
        KERNEL(SYS_futex, &to->wakeups, FUTEX_WAKE, 1);
    }
}

Lwp *scheduler_add(int process) {
    Lwp *lwp = shared->lwps;
    while (lwp < &shared->lwps[MAX_LWPS] && lwp->state != LWP_FREE)
        lwp++;
    if (lwp == &shared->lwps[MAX_LWPS])
        return NULL;
    int id = identity_new(0)->id;
    *lwp = (Lwp){.state = LWP_READY, .id = id, .process = process ? process : id};
    if (slot_of(lwp) == shared->lwp_slots)
        shared->lwp_slots++;
    shared->lwp_count++;
    return lwp;
}

void scheduler_remove(Lwp *lwp) {
    lwp->state = LWP_FREE;
    shared->lwp_count--;
}

void scheduler_wake(Lwp *lwp) {
    lwp->futex = 0;
    lwp->state = LWP_READY;
}

void scheduler_announce_signal(int process) {
    FOR_EACH_LWP(lwp) {
        if (process == 0 || lwp->process == process)
            lwp->may_have_signal = lwp->expects_signal = true;
    }
}

/* Signals from outside come unannounced. Only waiting LWPs need to be told to look: Valgrind looks for the
 * others after each time slice. */
static void look_for_outside_signals(void) {
    FOR_EACH_LWP(lwp) {
        if (lwp->id == lwp->process || shared->rechecks % 8 == 0)
            lwp->may_have_signal = true;
    }
}

static void remove_process(int real_process) {
    FOR_EACH_LWP(lwp) {
        if (lwp->real_process == real_process)
            scheduler_remove(lwp);
    }
    shared->activity++;
    scheduler_announce_signal(0);
}

/* This works without /proc, as after chroot, but before Linux 5.3 it takes a zombie for living. */
static bool has_ended(int process) {
    struct pollfd watched = {(int)KERNEL(SYS_pidfd_open, process), POLLIN, 0};
    bool is_zombie = watched.fd >= 0 && KERNEL(SYS_poll, &watched, 1, 0) > 0;
    KERNEL(SYS_close, watched.fd);
    return is_zombie || KERNEL(SYS_kill, process, 0) == -ESRCH;
}

/* The kernel's letter for the state of a thread, with 'Z' only once its whole process is dead. */
static int host_state(int process, int thread) {
    enum { FIELDS_TO_THREAD_COUNT = 17 };
    char text[512];
    VG_(sprintf)(text, "/proc/%d/task/%d/stat", process, thread);
    Word fd = KERNEL(SYS_open, text, O_RDONLY);
    Word length = fd < 0 ? fd : KERNEL(SYS_read, fd, text, sizeof text - 1);
    KERNEL(SYS_close, fd);
    if (length <= 0)
        return has_ended(process) ? 'Z' : 'R';
    text[length] = '\0';
    const char *state = VG_(strrchr)(text, ')') + 2;
    const char *thread_count = state;
    for (int i = 0; i < FIELDS_TO_THREAD_COUNT; i++)
        thread_count = VG_(strchr)(thread_count, ' ') + 1;
    return *state == 'Z' && VG_(strtoll10)(thread_count, NULL) > 1 ? 'R' : *state;
}

static void await_death(int real_process) {
    while (host_state(real_process, real_process) != 'Z')
        sleep_for(SHORTEST_SLEEP);
    /* The kernel marks the zombie and then signals its parent, both under a lock that this call takes. */
    KERNEL(SYS_waitid, P_ALL, 0, NULL, WEXITED | WNOHANG | WNOWAIT);
}

void scheduler_bury(int real_process) {
    await_death(real_process);
    remove_process(real_process);
}

static void await_departure(void) {
    int process = shared->departing_process;
    if (process == 0)
        return;
    if (!shared->only_thread_departs)
        await_death(process);
    while (shared->departing_thread)
        if (!sleep_on(&shared->departing_thread, 1, WATCH_INTERVAL) && host_state(process, process) == 'Z')
            shared->departing_thread = 0;
    shared->departing_process = 0;
}

static bool runs_engine(int real_process) {
    char path[32];
    VG_(sprintf)(path, "/proc/%d/exe", real_process);
    struct stat own = {0};
    struct stat its = {0};
    KERNEL(SYS_stat, "/proc/thread-self/exe", &own);
    return KERNEL(SYS_stat, path, &its) == 0 && its.st_ino == own.st_ino && its.st_dev == own.st_dev;
}

/* Takes the turn from a holder that cannot pass it on. */
static void watch_holder(const Lwp *self, uint64_t turn, Time unchanged_for) {
    Lwp *holder = holder_of(turn);
    bool may_be_blocked = turn & TURN_IN_KERNEL && unchanged_for >= KERNEL_PATIENCE;
    if (holder->real_process == self->real_process && !may_be_blocked)
        return;
    inspectors++;
    int state = shared->turn == turn ? host_state(holder->real_process, holder->real_id) : 'R';
    inspectors--;
    bool has_left = holder->leaves_engine && !runs_engine(holder->real_process);
    bool is_blocked = may_be_blocked && state == 'S';
    if (!(has_left || is_blocked || state == 'Z' || state == 'T') || !change_turn(turn, self, 0))
        return;
    if (has_left || state == 'Z')
        remove_process(holder->real_process);
    else
        holder->is_absent = true;
    if (has_left || state != 'Z')
        shared->findings.outside_causes |= has_left     ? OUTSIDE_PROCESS
                                           : is_blocked ? OUTSIDE_CALL
                                                        : OUTSIDE_SIGNAL;
}

void scheduler_await(Lwp *lwp) {
    uint64_t watched = 0;
    Time unchanged_for = 0;
    for (;;) {
        uint32_t wakeups = lwp->wakeups;
        uint64_t turn = shared->turn;
        if (lwp->is_absent)
            lwp->is_absent = false;
        if (holder_of(turn) == lwp && !(turn & TURN_IN_KERNEL))
            break;
        if (holder_of(turn) == lwp || !holder_of(turn)) {
            change_turn(turn, lwp, 0);
            continue;
        }
        /* Every waiting LWP watches, so each does it less often when there are many. */
        Time interval = WATCH_INTERVAL * (1 + shared->lwp_count / 4);
        if (sleep_on(&lwp->wakeups, wakeups, interval))
            continue;
        unchanged_for = shared->turn == watched ? unchanged_for + interval : 0;
        watched = shared->turn;
        if (unchanged_for > 0 && watched == turn)
            watch_holder(lwp, turn, unchanged_for);
    }
    untie(lwp);
    while (inspectors)
        KERNEL(SYS_sched_yield);
    current = lwp;
    await_departure();
}

void scheduler_await_unwatched(Lwp *lwp) {
    while ((shared->turn & TURN_HOLDER) != slot_of(lwp) + 1)
        sleep_for(MILLISECOND);
    untie(lwp);
    current = lwp;
}

void scheduler_enter_kernel(void) {
    uint64_t turn = shared->turn;
    if (holder_of(turn) == current)
        change_turn(turn, current, TURN_IN_KERNEL);
}

void scheduler_after_fork(void) {
    inspectors = 0;
}

static Deadline next_deadline(const Lwp *lwp) {
    Deadline timer = identity_find(lwp->process)->next_timer;
    return timer.time < lwp->timeout.time ? timer : lwp->timeout;
}

static bool can_run(const Lwp *lwp) {
    if (lwp->state == LWP_FREE || lwp->is_absent)
        return false;
    return lwp->state == LWP_READY || lwp->may_have_signal || next_deadline(lwp).time <= shared->now ||
           (lwp->polls && (lwp->seen_activity != shared->activity || lwp->seen_rechecks != shared->rechecks));
}

/* As in the kernel, a waiting main thread has the first claim to its process's signals. Python relies on it.
 */
static bool has_first_claim(const Lwp *lwp) {
    return lwp->may_have_signal && lwp->state == LWP_WAITING && lwp->id == lwp->process && !lwp->is_absent;
}

bool scheduler_main_thread_is_due(void) {
    FOR_EACH_LWP(lwp) {
        if (lwp->id == current->process)
            return has_first_claim(lwp);
    }
    return false;
}

static Lwp *next_lwp(void) {
    FOR_EACH_LWP(lwp) {
        if (has_first_claim(lwp))
            return lwp;
    }
    for (uint32_t i = 0; i < shared->lwp_slots; i++) {
        Lwp *lwp = &shared->lwps[(shared->next_slot + i) % shared->lwp_slots];
        if (can_run(lwp))
            return lwp;
    }
    return NULL;
}

/* With every LWP waiting, either the outside world ends a wait or the earliest deadline does. The outside
 * world gets the real time that the program meant it to have. */
static void idle(void) {
    Deadline first = {NEVER, NEVER};
    FOR_EACH_LWP(lwp) {
        if (!lwp->is_absent && next_deadline(lwp).time < first.time)
            first = next_deadline(lwp);
    }
    Time real = host_now();
    if (real >= first.real) {
        shared->now = first.time;
        return;
    }
    if (shared->idle_since == 0)
        shared->idle_since = real;
    Time duration = SHORTEST_SLEEP + (real - shared->idle_since) / 8;
    duration = duration < LONGEST_SLEEP ? duration : LONGEST_SLEEP;
    sleep_for(duration < first.real - real ? duration : first.real - real);
    shared->rechecks++;
    if (duration > MILLISECOND)
        look_for_outside_signals();
    current->may_have_signal = true;
}

static void pass_turn(void) {
    Lwp *self = current;
    Lwp *next = NULL;
    while (!(next = next_lwp()))
        idle();
    hand_over(self, next);
    scheduler_await(self);
}

static void finish_running(const Lwp *first) {
    shared->next_slot = first ? slot_of(first) : slot_of(current) + 1;
    shared->idle_since = 0;
    if (shared_now() - shared->last_recheck >= RECHECK_INTERVAL) {
        shared->last_recheck = shared->now;
        shared->rechecks++;
        look_for_outside_signals();
    }
}

void scheduler_yield(const Lwp *first) {
    finish_running(first);
    pass_turn();
}

void scheduler_wait(bool has_run) {
    Lwp *self = current;
    if (has_run)
        finish_running(NULL);
    self->seen_activity = shared->activity;
    self->seen_rechecks = shared->rechecks;
    self->may_have_signal = false;
    self->state = LWP_WAITING;
    pass_turn();
    self->state = LWP_READY;
}

/* If no LWP can run, any one will do to wait for the rest. */
static void leave(void) {
    Lwp *next = next_lwp();
    FOR_EACH_LWP(lwp) {
        if (!next && !lwp->is_absent)
            next = lwp;
    }
    hand_over(current, next);
}

void scheduler_end_thread(void) {
    finish_running(NULL);
    shared->departing_process = current->real_process;
    shared->only_thread_departs = true;
    shared->departing_thread = 1;
    KERNEL(SYS_set_tid_address, &shared->departing_thread);
    scheduler_remove(current);
    leave();
}

void scheduler_end_process(void) {
    shared->departing_process = current->real_process;
    shared->only_thread_departs = false;
    scheduler_detach();
}

void scheduler_detach(void) {
    finish_running(NULL);
    remove_process(current->real_process);
    leave();
}
