#define _GNU_SOURCE
#include "engine/deterministic/lwps.h"

#include "engine/deterministic/clocks.h"
#include "engine/deterministic/descriptors.h"
#include "engine/deterministic/futex.h"
#include "engine/deterministic/ids.h"
#include "engine/deterministic/scheduler.h"
#include "engine/deterministic/timers.h"

#include <sched.h>
#include <signal.h>

bool lwps_are_scheduled;

static int real_process;

/* The LWP that this process made last. Its thread may start before its parent has learnt its real id. */
static Lwp *_Atomic newest;
static bool newest_runs_first;
static _Atomic bool is_forking;

static Lwp *find(int real_id) {
    FOR_EACH_LWP(lwp) {
        if (lwp->real_id == real_id)
            return lwp;
    }
    return NULL;
}

static void set_real_ids(Lwp *lwp, int real_id, int its_process) {
    identity_find(lwp->id)->real_id = real_id;
    lwp->real_process = its_process;
    lwp->real_id = real_id;
}

static Lwp *find_after_exec(void) {
    FOR_EACH_LWP(lwp) {
        if (lwp->is_in_exec && lwp->real_process == real_process)
            return lwp;
    }
    return NULL;
}

void lwps_start(const char *shared_path) {
    shared_map(shared_path);
    real_process = (int)KERNEL(SYS_getpid);
    bool is_first = shared->identities_made == 0;
    Lwp *self = is_first ? scheduler_add(0) : find_after_exec();
    if (!self)
        return;
    lwps_are_scheduled = true;
    /* Whichever thread execs becomes the main one. */
    self->id = self->process;
    self->is_in_exec = self->has_started = false;
    self->id_to_clear = 0;
    set_real_ids(self, real_process, real_process);
    scheduler_await(self);
    shared->activity++;
    if (is_first)
        descriptors_note_streams();
    else
        timers_after_exec();
}

/* A process in a new namespace cannot name the others, to watch or signal them. */
static void start_process(Lwp *self) {
    real_process = (int)KERNEL(SYS_getpid);
    scheduler_after_fork();
    if (KERNEL(SYS_getppid) == 0) {
        lwps_are_scheduled = false;
        scheduler_await_unwatched(self);
        shared->findings.outside_causes |= OUTSIDE_PROCESS;
        scheduler_detach();
        return;
    }
    self->real_process = self->real_id = real_process;
    scheduler_await(self);
    self->has_started = true;
    clocks_after_fork();
    timers_after_fork();
}

static void take_turn(void) {
    Lwp *unnamed = newest;
    if (is_forking && KERNEL(SYS_getpid) != real_process) {
        is_forking = false;
        newest = NULL;
        newest_runs_first = false;
        start_process(unnamed);
        return;
    }
    Lwp *self = find((int)KERNEL(SYS_gettid));
    self = self ? self : unnamed;
    bool yields = self->has_started && !self->is_in_call;
    if (self->has_started)
        scheduler_wake(self);
    scheduler_await(self);
    self->has_started = true;
    self->is_in_call = false;
    if (yields) {
        const Lwp *first = newest_runs_first ? newest : NULL;
        newest_runs_first = false;
        timers_fire();
        scheduler_yield(first);
    }
}

/* Valgrind takes its lock when a thread starts, after a call that may block, and at the end of each time
 * slice, which it measures in jumps. */
void __wrap_vgModuleLocal_acquire_sched_lock(void *lock) {
    if (lwps_are_scheduled)
        take_turn();
    if (lwps_are_scheduled && current->id_to_set) {
        program_write(current->id_to_set, &current->id, sizeof current->id);
        current->id_to_set = 0;
    }
    __real_vgModuleLocal_acquire_sched_lock(lock);
}

static bool is_fork_or_clone(Word number) {
    return number == SYS_clone || number == SYS_fork || number == SYS_vfork;
}

static UWord clone_flags(const SystemCall *call) {
    return call->number == SYS_clone ? call->args[0] : 0;
}

static bool prepare_clone(SystemCall *call) {
    UWord flags = clone_flags(call);
    shared_now();
    Lwp *child = scheduler_add(flags & CLONE_THREAD ? current->process : 0);
    if (!child)
        return false;
    child->real_process = flags & CLONE_THREAD ? real_process : 0;
    child->id_to_set = flags & CLONE_CHILD_SETTID ? call->args[3] : 0;
    child->id_to_clear = flags & CLONE_CHILD_CLEARTID ? call->args[3] : 0;
    newest = child;
    is_forking = !(flags & CLONE_THREAD);
    /* The kernel would hold the parent, and with it the turn, until the child execs. Valgrind gives such a
     * child its own memory in any case, so all that is left of vfork is that the child goes first. */
    newest_runs_first = call->number == SYS_vfork || flags & CLONE_VFORK;
    if (flags & CLONE_VFORK)
        call->args[0] &= ~(UWord)(CLONE_VFORK | CLONE_VM);
    return true;
}

bool lwps_prepare(SystemCall *call) {
    if (call->number == SYS_execve || call->number == SYS_execveat) {
        shared_now();
        current->is_in_exec = true;
        timers_before_exec();
    }
    /* C libraries fall back on clone. */
    call->result = call->number == SYS_clone3 ? -ENOSYS : -EAGAIN;
    return call->number == SYS_clone3 || (is_fork_or_clone(call->number) && !prepare_clone(call));
}

static void amend_clone(SystemCall *call) {
    Lwp *child = newest;
    is_forking = false;
    if (call->result < 0) {
        scheduler_remove(child);
        newest_runs_first = false;
    } else if (call->result > 0) {
        int real_id = (int)call->result;
        set_real_ids(child, real_id, child->id == child->process ? real_id : real_process);
        call->result = child->id;
        if (clone_flags(call) & CLONE_PARENT_SETTID)
            program_write(call->args[2], &child->id, sizeof child->id);
    }
}

static bool is_target(const Lwp *lwp, int target) {
    if (target > 0)
        return lwp->real_id == target || lwp->real_process == target;
    return KERNEL(SYS_getpgid, lwp->real_process) == (target ? -target : KERNEL(SYS_getpgid, 0));
}

/* A killed process cannot say that it has gone. */
static void bury_killed(int target) {
    FOR_EACH_LWP(lwp) {
        if (lwp->real_process != real_process && is_target(lwp, target))
            scheduler_bury(lwp->real_process);
    }
}

static void announce_signal_to(int real_id) {
    Lwp *lwp = find(real_id);
    if (lwp)
        lwp->may_have_signal = lwp->expects_signal = true;
}

void lwps_amend(SystemCall *call) {
    const UWord *args = call->args;
    switch (call->number) {
    case SYS_execve:
    case SYS_execveat:
        current->is_in_exec = current->leaves_engine = false;
        break;
    case SYS_tgkill:
    case SYS_rt_tgsigqueueinfo:
        announce_signal_to((int)args[1]);
        break;
    case SYS_kill:
    case SYS_tkill:
    case SYS_rt_sigqueueinfo:
    case SYS_pidfd_send_signal:
        if (call->result == 0 && args[1] == SIGKILL && call->number != SYS_pidfd_send_signal)
            bury_killed((int)args[0]);
        scheduler_announce_signal(0);
        if (scheduler_main_thread_is_due())
            VG_(vg_yield)();
        break;
    default:
        if (is_fork_or_clone(call->number))
            amend_clone(call);
    }
}

/* Valgrind ends a process's other threads with a signal. */
Int __wrap_vgPlain_tkill(Int real_id, Int signal) {
    if (lwps_are_scheduled)
        announce_signal_to(real_id);
    return __real_vgPlain_tkill(real_id, signal);
}

Bool __wrap_vgPlain_should_we_trace_this_child(const HChar *program, const HChar **arguments) {
    Bool is_traced = __real_vgPlain_should_we_trace_this_child(program, arguments);
    if (lwps_are_scheduled)
        current->leaves_engine = !is_traced;
    return is_traced;
}

void __wrap_vgPlain_exit_thread(ThreadId thread) {
    if (lwps_are_scheduled)
        futex_end_thread();
    __real_vgPlain_exit_thread(thread);
    if (lwps_are_scheduled)
        scheduler_end_thread();
}

void lwps_finish(void) {
    futex_end_thread();
    scheduler_end_process();
    lwps_are_scheduled = false;
}
