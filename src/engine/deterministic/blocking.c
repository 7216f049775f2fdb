#define _GNU_SOURCE
#include "engine/deterministic/blocking.h"

#include "engine/deterministic/clocks.h"
#include "engine/deterministic/descriptors.h"
#include "engine/deterministic/futex.h"
#include "engine/deterministic/ids.h"
#include "engine/deterministic/scheduler.h"
#include "engine/deterministic/timers.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/wait.h>

/* A wait that repeats a form of the call that cannot block. */
typedef struct {
    Wait wait;
    SystemCall at_once;
    Word busy_result;
} Retry;

static bool attempt_again(Wait *wait) {
    const Retry *retry = (Retry *)wait;
    wait->blocking->call.result = kernel_perform(&retry->at_once);
    return wait->blocking->call.result != retry->busy_result;
}

static void retry(BlockingCall *blocking, SystemCall at_once, Word busy_result, bool can_restart,
                  Time duration) {
    Retry wait = {
        {blocking, attempt_again, .polls = true, can_restart, duration, busy_result}, at_once, busy_result};
    wait_run(&wait.wait);
}

/* For a call that fails with `busy_result` instead of blocking once `flag` is added to an argument. */
static void retry_with_flag(BlockingCall *blocking, int argument, UWord flag, Word busy_result,
                            bool can_restart) {
    SystemCall at_once = blocking->call;
    bool may_wait = !(at_once.args[argument] & flag);
    at_once.args[argument] |= flag;
    retry(blocking, at_once, busy_result, can_restart, may_wait ? NEVER : 0);
}

static void sleep_on_clock(BlockingCall *blocking, clockid_t clock, bool is_absolute, Addr wanted,
                           Addr left_at) {
    Wait wait = {.blocking = blocking};
    blocking->call.result = clock_value(clock) == NEVER ? -EINVAL : time_read(wanted, &wait.duration);
    if (blocking->call.result != 0)
        return;
    if (is_absolute)
        wait.duration = clock_time_until(clock, wait.duration);
    wait_run(&wait);
    struct timespec left = time_to_timespec(wait.duration);
    if (blocking->interruption && left_at && !is_absolute)
        program_write(left_at, &left, sizeof left);
}

static void wait_for_signal(BlockingCall *blocking) {
    SystemCall *call = &blocking->call;
    const struct timespec no_time = {0};
    Time duration = NEVER;
    SignalSet wanted = 0;
    call->result = call->args[2] ? time_read(call->args[2], &duration) : 0;
    if (call->result != 0)
        return;
    if (program_read(&wanted, call->args[0], sizeof wanted))
        blocking->blocked |= wanted;
    SystemCall at_once = *call;
    at_once.args[2] = (UWord)&no_time;
    retry(blocking, at_once, -EAGAIN, false, duration);
    if (call->result > 0 && call->args[1])
        ids_amend_signal((void *)call->args[1]);
}

static void account_for_child(int id, bool is_reaped, Addr usage) {
    const Identity *child = identity_find(id);
    Time time = child ? child->process_time + child->children_time : 0;
    if (is_reaped)
        identity_find(current->process)->children_time += time;
    usage_write(usage, time);
}

static bool attempt_wait4(Wait *wait) {
    SystemCall *call = &wait->blocking->call;
    int status = 0;
    call->result = KERNEL(SYS_wait4, id_to_real((int)call->args[0]), &status, call->args[2] | WNOHANG);
    if (call->result > 0) {
        call->result = id_from_real((int)call->result);
        account_for_child((int)call->result, WIFEXITED(status) || WIFSIGNALED(status), call->args[3]);
        if (call->args[1] && !program_write(call->args[1], &status, sizeof status))
            call->result = -EFAULT;
    }
    return call->result != 0;
}

static bool attempt_waitid(Wait *wait) {
    SystemCall *call = &wait->blocking->call;
    const UWord *args = call->args;
    siginfo_t about = {0};
    call->result = KERNEL(SYS_waitid, args[0], id_to_real((int)args[1]), &about, args[3] | WNOHANG);
    if (about.si_pid) {
        about.si_pid = id_from_real(about.si_pid);
        account_for_child(about.si_pid, about.si_code <= CLD_DUMPED && !(args[3] & WNOWAIT), args[4]);
    }
    if (call->result == 0 && args[2] && !program_write(args[2], &about, sizeof about))
        call->result = -EFAULT;
    return call->result != 0 || about.si_pid != 0;
}

static void wait_for_child(BlockingCall *blocking, bool (*attempt)(Wait *), UWord options) {
    wait_run(
        &(Wait){blocking, attempt, .polls = true, .can_restart = true, options & WNOHANG ? 0 : NEVER, 0});
}

static bool lock_file_range(BlockingCall *blocking) {
    SystemCall at_once = blocking->call;
    int command = (int)at_once.args[1];
    if (command != F_SETLKW && command != F_OFD_SETLKW)
        return false;
    at_once.args[1] = command == F_SETLKW ? F_SETLK : F_OFD_SETLK;
    retry(blocking, at_once, -EAGAIN, true, NEVER);
    return true;
}

static bool change_semaphores(BlockingCall *blocking) {
    const UWord *args = blocking->call.args;
    struct sembuf changes[32];
    Time duration = NEVER;
    if (args[2] > sizeof changes / sizeof *changes ||
        !program_read(changes, args[1], args[2] * sizeof *changes) ||
        (blocking->call.number == SYS_semtimedop && args[3] && time_read(args[3], &duration) != 0))
        return false;
    for (UWord i = 0; i < args[2]; i++) {
        if (changes[i].sem_flg & IPC_NOWAIT)
            return false;
        changes[i].sem_flg |= IPC_NOWAIT;
    }
    retry(blocking, (SystemCall){SYS_semop, {args[0], (UWord)changes, args[2]}, 0}, -EAGAIN, false, duration);
    return true;
}

/* The time-out is a date on the run's clock. One in the past makes the kernel return at once. */
static bool use_message_queue(BlockingCall *blocking) {
    const struct timespec past = {0};
    SystemCall at_once = blocking->call;
    Time date = NEVER;
    if (at_once.args[4] && time_read(at_once.args[4], &date) != 0)
        return false;
    at_once.args[4] = (UWord)&past;
    retry(blocking, at_once, -ETIMEDOUT, true,
          date == NEVER ? NEVER : clock_time_until(CLOCK_REALTIME, date));
    return true;
}

/* Returns false for a call that the kernel must do. */
static bool emulate(BlockingCall *blocking) {
    SystemCall *call = &blocking->call;
    const UWord *args = call->args;
    switch (call->number) {
    case SYS_futex:
        futex_perform(blocking);
        return true;
    case SYS_sched_yield:
        timers_fire();
        scheduler_yield(NULL);
        call->result = 0;
        return true;
    case SYS_nanosleep:
        sleep_on_clock(blocking, CLOCK_MONOTONIC, false, args[0], args[1]);
        return true;
    case SYS_clock_nanosleep:
        sleep_on_clock(blocking, (clockid_t)args[0], args[1] & TIMER_ABSTIME, args[2], args[3]);
        return true;
    case SYS_rt_sigsuspend:
    case SYS_pause:
        if (call->number == SYS_rt_sigsuspend)
            blocking->blocked = read_word_of_either(args[0], blocking->blocked);
        wait_run(&(Wait){.blocking = blocking, .duration = NEVER});
        return true;
    case SYS_rt_sigtimedwait:
        wait_for_signal(blocking);
        return true;
    case SYS_wait4:
        wait_for_child(blocking, attempt_wait4, args[2]);
        return true;
    case SYS_waitid:
        wait_for_child(blocking, attempt_waitid, args[3]);
        return true;
    case SYS_flock:
        retry_with_flag(blocking, 1, LOCK_NB, -EAGAIN, true);
        return true;
    case SYS_msgsnd:
        retry_with_flag(blocking, 3, IPC_NOWAIT, -EAGAIN, false);
        return true;
    case SYS_msgrcv:
        retry_with_flag(blocking, 4, IPC_NOWAIT, -ENOMSG, false);
        return true;
    case SYS_fcntl:
        return lock_file_range(blocking);
    case SYS_semop:
    case SYS_semtimedop:
        return change_semaphores(blocking);
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
        return use_message_queue(blocking);
    default:
        return descriptors_perform(blocking);
    }
}

void blocking_perform(BlockingCall *blocking) {
    if (!emulate(blocking))
        wait_in_kernel(blocking);
    else if (blocking->interruption)
        wait_interrupt(blocking);
}
