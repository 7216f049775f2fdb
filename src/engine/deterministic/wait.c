#include "engine/deterministic/wait.h"

#include "engine/deterministic/scheduler.h"
#include "engine/deterministic/timers.h"

#include <pub_tool_guest.h>
#include <pub_tool_vki.h>

static SignalSet only(int signal) {
    return (SignalSet)1 << (signal - 1);
}

static Word call_with_signals(const SystemCall *call, SignalSet blocked) {
    const UWord *args = call->args;
    VexGuestArchState registers;
    registers.guest_RDI = args[0];
    registers.guest_RSI = args[1];
    registers.guest_RDX = args[2];
    registers.guest_R10 = args[3];
    registers.guest_R8 = args[4];
    registers.guest_R9 = args[5];
    SignalSet saved = 0;
    __real_vgModuleLocal_do_syscall_for_client_WRK(call->number, &registers, &blocked, &saved, sizeof saved);
    return (Word)registers.guest_RAX;
}

void wait_in_kernel(BlockingCall *blocking) {
    Lwp *self = current;
    shared_now();
    scheduler_enter_kernel();
    blocking->call.result = call_with_signals(&blocking->call, blocking->blocked);
    scheduler_await(self);
}

void wait_interrupt(const BlockingCall *blocking) {
    SignalSet others = ~only(blocking->interruption);
    call_with_signals(&(SystemCall){SYS_rt_sigsuspend, {(UWord)&others, sizeof others}, 0}, ~(SignalSet)0);
}

static void admit(int signal) {
    call_with_signals(&(SystemCall){.number = SYS_getpid}, ~only(signal));
}

void wait_restart(const BlockingCall *blocking) {
    admit(blocking->interruption);
}

static SignalSet deliverable_signals(const BlockingCall *blocking) {
    SignalSet pending = 0;
    KERNEL(SYS_rt_sigpending, &pending, sizeof pending);
    return pending & (~blocking->blocked | only(VG_(max_signal)));
}

bool wait_has_signal(const BlockingCall *blocking) {
    return deliverable_signals(blocking) != 0;
}

static bool interrupts(int signal, bool can_restart) {
    vki_sigaction_fromK_t action;
    if (signal == VG_(max_signal) || sr_isError(VG_(do_sys_sigaction)(signal, NULL, &action)))
        return false;
    return action.ksa_handler != VKI_SIG_DFL && action.ksa_handler != VKI_SIG_IGN &&
           !(can_restart && action.sa_flags & VKI_SA_RESTART);
}

/* Returns the signal that makes the call fail with EINTR, or 0. Any other is let in for a moment: the kernel
 * then drops it or stops the process, or Valgrind takes the call for one that has not begun. */
static int take_signals(const Wait *wait) {
    for (SignalSet pending = deliverable_signals(wait->blocking); pending; pending &= pending - 1) {
        int signal = __builtin_ctzll(pending) + 1;
        if (interrupts(signal, wait->can_restart))
            return signal;
        admit(signal);
    }
    return 0;
}

void wait_note_outside_input(void) {
    if (shared->lwp_count > 1 || shared->has_missed_input ||
        identity_find(current->process)->next_timer.time != NEVER)
        shared->findings.outside_causes |= OUTSIDE_INPUT;
}

static Word wait_until(Wait *wait, Time deadline) {
    BlockingCall *blocking = wait->blocking;
    for (bool is_first = true;; is_first = false) {
        timers_fire();
        if (scheduler_main_thread_is_due())
            scheduler_yield(current);
        bool run_did_nothing = !is_first && current->seen_activity == shared->activity;
        if (wait->attempt && wait->attempt(wait)) {
            if (wait->polls && run_did_nothing)
                wait_note_outside_input();
            return blocking->call.result;
        }
        blocking->interruption = take_signals(wait);
        if (blocking->interruption)
            return -EINTR;
        if (shared_now() >= deadline) {
            shared->has_missed_input |= wait->polls;
            shared->findings.expiries += !is_first && shared->now > deadline;
            /* A program that polls in a loop may be waiting for another LWP. */
            if (is_first)
                scheduler_yield(NULL);
            return wait->timeout_result;
        }
        if (is_first)
            current->timeout = deadline_at(deadline);
        current->polls = wait->polls;
        scheduler_wait(is_first);
    }
}

void wait_run(Wait *wait) {
    Time deadline = wait->duration == NEVER ? NEVER : shared_now() + wait->duration;
    wait->blocking->call.result = wait_until(wait, deadline);
    wait->duration = deadline > shared->now ? deadline - shared->now : 0;
}
