#define _GNU_SOURCE
#include "engine/deterministic/ids.h"

#include "engine/deterministic/clocks.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <pub_tool_libcprint.h>

/* The id of a failed fork has the real id 0, which to kill would mean the caller's whole group. */
int id_to_real(int id) {
    const Identity *identity = id == INT32_MIN ? NULL : identity_find(id < 0 ? -id : id);
    return !identity || !identity->real_id ? id : id < 0 ? -identity->real_id : identity->real_id;
}

int id_from_real(int real_id) {
    const Identity *identity = real_id == 0 ? NULL : identity_find_real(real_id < 0 ? -real_id : real_id);
    return !identity ? real_id : real_id < 0 ? -identity->id : identity->id;
}

int id_of_relative(int real_id) {
    if (real_id > 0 && !identity_find_real(real_id))
        identity_new(real_id)->is_outsider = true;
    return id_from_real(real_id);
}

bool ids_answer(SystemCall *call) {
    if (call->number == SYS_set_tid_address)
        current->id_to_clear = call->args[0];
    else if (call->number != SYS_getpid && call->number != SYS_gettid)
        return false;
    call->result = call->number == SYS_getpid ? current->process : current->id;
    return true;
}

/* Bit N is set if argument N is an id. */
static unsigned id_arguments(const SystemCall *call) {
    switch (call->number) {
    case SYS_kill:
    case SYS_tkill:
    case SYS_rt_sigqueueinfo:
    case SYS_getpgid:
    case SYS_getsid:
    case SYS_prlimit64:
    case SYS_pidfd_open:
    case SYS_get_robust_list:
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
    case SYS_migrate_pages:
    case SYS_move_pages:
    case SYS_sched_getattr:
    case SYS_sched_setattr:
    case SYS_sched_getparam:
    case SYS_sched_setparam:
    case SYS_sched_getscheduler:
    case SYS_sched_setscheduler:
    case SYS_sched_rr_get_interval:
        return 1;
    case SYS_tgkill:
    case SYS_rt_tgsigqueueinfo:
    case SYS_setpgid:
    case SYS_kcmp:
        return 1 | 2;
    case SYS_getpriority:
    case SYS_setpriority:
    case SYS_ioprio_get:
    case SYS_ioprio_set:
    case SYS_ptrace:
    case SYS_perf_event_open:
        return 2;
    case SYS_fcntl:
        return call->args[1] == F_SETOWN ? 4 : 0;
    default:
        return 0;
    }
}

/* Which argument is a path that could lie in /proc, or -1. */
static int path_argument(Word number) {
    switch (number) {
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_access:
    case SYS_readlink:
    case SYS_chdir:
        return 0;
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_faccessat:
    case SYS_faccessat2:
    case SYS_readlinkat:
        return 1;
    default:
        return -1;
    }
}

/* Rewrites the name at the start of `rest` if it is one of the run's ids. A real id is never the longer one.
 */
static bool translate_name(char *rest) {
    char *end = NULL;
    Long id = VG_(strtoll10)(rest, &end);
    if (id > INT32_MAX || id < 0 || !identity_find((int)id) || (*end != '/' && *end != '\0'))
        return false;
    char digits[16];
    UInt length = VG_(sprintf)(digits, "%d", id_to_real((int)id));
    VG_(memcpy)(rest, digits, length);
    VG_(memmove)(rest + length, end, VG_(strlen)(end) + 1);
    return true;
}

/* Only two names can be ids, as in /proc/5000000/task/5000002/comm. Any other, as in /proc/self/cwd/5000000,
 * is an ordinary file's. Returns whether the path changed. */
static bool translate_path(char *path) {
    char *process = (char *)text_after(path, "/proc/");
    if (!process)
        return false;
    bool has_changed = translate_name(process);
    const char *slash = VG_(strchr)(process, '/');
    char *thread = slash ? (char *)text_after(slash, "/task/") : NULL;
    return (thread && translate_name(thread)) || has_changed;
}

void ids_prepare(SystemCall *call, char path[PROC_PATH_SIZE]) {
    for (unsigned i = 0, ids = id_arguments(call); ids; i++, ids >>= 1)
        if (ids & 1)
            call->args[i] = (UWord)id_to_real((int)call->args[i]);
    int place = path_argument(call->number);
    if (place >= 0 && program_read_string(path, call->args[place], PROC_PATH_SIZE) && translate_path(path))
        call->args[place] = (UWord)path;
    int group = 0;
    if (call->number == SYS_ioctl && (unsigned)call->args[1] == TIOCSPGRP &&
        program_read(&group, call->args[2], sizeof group)) {
        group = id_to_real(group);
        call->args[2] = (UWord)VG_(memcpy)(path, &group, sizeof group);
    }
}

static void amend_stored_id(Addr address, int (*translate)(int)) {
    int id = 0;
    if (program_read(&id, address, sizeof id)) {
        id = translate(id);
        program_write(address, &id, sizeof id);
    }
}

void ids_amend(SystemCall *call) {
    const UWord *args = call->args;
    switch (call->number) {
    case SYS_getppid:
    case SYS_getpgrp:
    case SYS_getpgid:
    case SYS_getsid:
    case SYS_setsid:
        call->result = id_of_relative((int)call->result);
        break;
    case SYS_ioctl:
        if ((unsigned)args[1] == TIOCGPGRP)
            amend_stored_id(args[2], id_of_relative);
        break;
    case SYS_getsockopt:
        if (args[1] == SOL_SOCKET && args[2] == SO_PEERCRED)
            amend_stored_id(args[3], id_from_real);
        break;
    case SYS_fcntl:
        if (args[1] == F_GETLK)
            amend_stored_id(args[2] + offsetof(struct flock, l_pid), id_from_real);
        else if (args[1] == F_GETOWN)
            call->result = id_from_real((int)call->result);
        break;
    default:
        break;
    }
}

static bool has_sender(int signal, int code) {
    return code == SI_USER || code == SI_TKILL || code == SI_QUEUE || (signal == SIGCHLD && code > 0);
}

/* A signal that the program queues itself already has the id that the program knows. */
static int id_of_sender(int real_id) {
    const Identity *sender = identity_find(real_id) ? identity_find(real_id) : identity_find_real(real_id);
    if (!sender || sender->is_outsider)
        shared->findings.outside_causes |= OUTSIDE_SIGNAL;
    return sender ? sender->id : real_id;
}

void ids_amend_signal(void *about) {
    siginfo_t *signal = about;
    if (!has_sender(signal->si_signo, signal->si_code))
        return;
    signal->si_pid = id_of_sender(signal->si_pid);
    if (signal->si_code > 0)
        signal->si_utime = signal->si_stime = 0;
}

void ids_amend_signal_records(Addr records, SizeT size) {
    struct signalfd_siginfo *record = (struct signalfd_siginfo *)records;
    for (; size >= sizeof *record; size -= sizeof *record, record++) {
        if (has_sender((int)record->ssi_signo, record->ssi_code))
            record->ssi_pid = (uint32_t)id_of_sender((int)record->ssi_pid);
        record->ssi_utime = record->ssi_stime = 0;
    }
}
