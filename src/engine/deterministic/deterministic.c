/* Makes a run repeat exactly. All its threads, in all its processes, take turns, and what they would learn
 * from the kernel about time, chance and the machine comes from here instead.
 *
 *     shared                       what the processes have in common: the LWPs, their ids and the time
 *     scheduler                    passes the turn
 *     lwps                         follows threads and processes as they start, exec and end
 *     wait                         waits without blocking in the kernel
 *     blocking, futex, descriptors turn the calls that may block into such waits
 *     clocks, timers, random, ids  answer or amend the calls on those subjects
 *     machine, own_status          substitute the files in /proc and /sys
 *     own_maps                     hides the program's folder; --hermetic alone uses nothing else
 *
 * This file sees each system call three times. Before Valgrind does, it answers the call or changes its
 * arguments. Where Valgrind would block in the kernel, it waits. Afterwards, it amends the results. */
#include "engine/deterministic/deterministic.h"

#include "engine/deterministic/blocking.h"
#include "engine/deterministic/clocks.h"
#include "engine/deterministic/descriptors.h"
#include "engine/deterministic/ids.h"
#include "engine/deterministic/lwps.h"
#include "engine/deterministic/machine.h"
#include "engine/deterministic/own_maps.h"
#include "engine/deterministic/own_status.h"
#include "engine/deterministic/random.h"
#include "engine/deterministic/timers.h"
#include "engine/options.h"

#include <pub_tool_guest.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_threadstate.h>

/* Without this, a loop that waits by asking the time or yielding would go round far more often than it really
 * does. */
#define SYSTEM_CALL_TIME MICROSECOND

enum { REAL_REGISTERS = 0 };

/* A thread's call as the program made it, while Valgrind works on a changed one. */
typedef struct {
    bool was_changed;
    SystemCall call;
    char path[PROC_PATH_SIZE];
} Original;

static const PtrdiffT argument_registers[SYSTEM_CALL_ARGUMENTS] = {
    offsetof(VexGuestArchState, guest_RDI), offsetof(VexGuestArchState, guest_RSI),
    offsetof(VexGuestArchState, guest_RDX), offsetof(VexGuestArchState, guest_R10),
    offsetof(VexGuestArchState, guest_R8),  offsetof(VexGuestArchState, guest_R9),
};

static Original *originals; /* by thread */

void deterministic_start(void) {
    if (options.deterministic_state)
        lwps_start(options.deterministic_state);
    if (!lwps_are_scheduled)
        return;
    originals = VG_(calloc)("cprof.originals", VG_N_THREADS, sizeof *originals);
    random_start(options.seed);
}

IRSB *deterministic_instrument(IRSB *block) {
    if (!originals)
        return block;
    random_instrument(block);
    return clocks_instrument(block);
}

static void set_register(ThreadId thread, PtrdiffT offset, UWord value) {
    VG_(set_shadow_regs_area)(thread, REAL_REGISTERS, offset, sizeof value, (const UChar *)&value);
}

static void set_arguments(ThreadId thread, const SystemCall *call) {
    for (int i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        set_register(thread, argument_registers[i], call->args[i]);
}

static SystemCall call_in(const VexGuestArchState *registers) {
    SystemCall call = {.number = (Word)registers->guest_RAX};
    for (int i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        call.args[i] = *(const UWord *)((const char *)registers + argument_registers[i]);
    return call;
}

/* Returns false if the call needs no more than the answer that this gave it. */
static bool prepare(ThreadId thread) {
    VexGuestArchState registers;
    VG_(get_shadow_regs_area)
    (thread, (UChar *)&registers, REAL_REGISTERS, 0, offsetof(VexGuestArchState, guest_R11));
    SystemCall call = call_in(&registers);
    /* This holds even for a process that has left the scheduler, since others can tell it the date. */
    if (machine_forbids(&call)) {
        set_register(thread, offsetof(VexGuestArchState, guest_RAX), (UWord)-EPERM);
        return false;
    }
    if (!lwps_are_scheduled)
        return true;
    Original *original = &originals[thread];
    original->call = call;
    unsettled.counts[0] += SYSTEM_CALL_TIME;
    if (own_maps_answer(&call, VG_(get_IP)(thread)) || clocks_answer(&call) || ids_answer(&call) ||
        timers_answer(&call) || machine_answer(&call) || lwps_prepare(&call)) {
        set_register(thread, offsetof(VexGuestArchState, guest_RAX), (UWord)call.result);
        return false;
    }
    ids_prepare(&call, original->path);
    original->was_changed = false;
    for (int i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        original->was_changed |= call.args[i] != original->call.args[i];
    if (original->was_changed)
        set_arguments(thread, &call);
    return true;
}

void __wrap_vgPlain_client_syscall(ThreadId thread, UInt kind) {
    if (!options.deterministic_state || prepare(thread))
        __real_vgPlain_client_syscall(thread, kind);
    /* The engine's own calls let no signal in. */
    if (lwps_are_scheduled && current->expects_signal) {
        current->expects_signal = false;
        VG_(poll_signals)(thread);
    }
}

UWord __wrap_vgModuleLocal_do_syscall_for_client_WRK(Word number, VexGuestArchState *registers,
                                                     const SignalSet *blocked, SignalSet *saved,
                                                     Word set_size) {
    if (!lwps_are_scheduled)
        return __real_vgModuleLocal_do_syscall_for_client_WRK(number, registers, blocked, saved, set_size);
    BlockingCall blocking = {.call = call_in(registers), .blocked = *blocked};
    current->is_in_call = true;
    blocking_perform(&blocking);
    registers->guest_RAX = (ULong)blocking.call.result;
    return 0;
}

/* Whether a call can have made another LWP's descriptor, child or lock ready. */
static bool is_activity(const SystemCall *call) {
    switch (call->number) {
    case SYS_futex:
    case SYS_sched_yield:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigprocmask:
    case SYS_brk:
    case SYS_mprotect:
    case SYS_madvise:
        return false;
    default:
        return call->result != -EAGAIN;
    }
}

static void amend(ThreadId thread, SystemCall *call) {
    Word result = call->result;
    shared->activity += is_activity(call);
    lwps_amend(call);
    descriptors_amend(call);
    if (originals[thread].was_changed)
        VG_(memcpy)(call->args, originals[thread].call.args, sizeof call->args);
    if (result >= 0) {
        clocks_amend(call);
        timers_amend(call);
        ids_amend(call);
        machine_amend(call);
        own_status_amend(call);
        if (call->number == SYS_getrandom)
            random_amend(call);
    }
    if (call->result != result)
        set_register(thread, offsetof(VexGuestArchState, guest_RAX), (UWord)call->result);
}

void deterministic_after_system_call(ThreadId thread, UInt number, const UWord *arguments, SysRes result) {
    if (!options.hermetic)
        return;
    SystemCall call = {.number = number,
                       .result = sr_isError(result) ? -(Word)sr_Err(result) : (Word)sr_Res(result)};
    for (int i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        call.args[i] = arguments[i];
    if (lwps_are_scheduled)
        amend(thread, &call);
    if (originals && originals[thread].was_changed) {
        originals[thread].was_changed = false;
        set_arguments(thread, &originals[thread].call);
    }
    if (call.result >= 0)
        own_maps_amend(&call);
}

void __wrap_vgPlain_sigframe_create(ThreadId thread, Bool on_other_stack, Addr stack, void *about,
                                    void *context, void *handler, UInt flags, void *mask, void *restorer) {
    if (lwps_are_scheduled)
        ids_amend_signal(about);
    __real_vgPlain_sigframe_create(thread, on_other_stack, stack, about, context, handler, flags, mask,
                                   restorer);
}

void deterministic_finish(void) {
    if (lwps_are_scheduled)
        lwps_finish();
}
