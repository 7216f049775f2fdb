#include "engine/deterministic/clocks.h"

#include "engine/control/google_benchmark.h"
#include "engine/system/ir.h"
#include "engine/translate/codegen.h"

#include <linux/stat.h>
#include <sys/stat.h>
#include <sys/times.h>
#include <sys/timex.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_guest.h>
#include <pub_tool_machine.h>
#include <pub_tool_threadstate.h>

/* 2020-01-01 00:00:00 UTC. Files keep the real times of their changes. After a later date they would seem
 * old, and a program that prunes old files would delete them. */
#define START_DATE (1577836800 * SECOND)
#define START_UPTIME (1000 * SECOND)
#define CENTURY (SECOND * 3600 * 24 * 36525)

/* The kernel's encoding of the clock of a given process or thread, which is negative. */
enum { CPU_CLOCK_ID_SHIFT = 3, CPU_CLOCK_OF_THREAD = 4 };

static uint64_t reads;

static Time within_a_century(time_t seconds, Time fraction) {
    return (Time)seconds < CENTURY / SECOND ? (Time)seconds * SECOND + fraction : CENTURY;
}

Time time_from_timespec(struct timespec value) {
    return value.tv_sec < 0 || (Time)value.tv_nsec >= SECOND
               ? NEVER
               : within_a_century(value.tv_sec, (Time)value.tv_nsec);
}

Time time_from_timeval(struct timeval value) {
    return value.tv_sec < 0 || value.tv_usec < 0
               ? NEVER
               : within_a_century(value.tv_sec, (Time)value.tv_usec * MICROSECOND);
}

struct timespec time_to_timespec(Time time) {
    return (struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)};
}

struct timeval time_to_timeval(Time time) {
    return (struct timeval){(time_t)(time / SECOND), (long)(time % SECOND / MICROSECOND)};
}

Word time_read(Addr address, Time *time) {
    struct timespec value;
    if (!program_read(&value, address, sizeof value))
        return -EFAULT;
    *time = time_from_timespec(value);
    return *time == NEVER ? -EINVAL : 0;
}

bool clock_is_cpu_time(clockid_t clock) {
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

clockid_t clock_of_thread(int id) {
    return ~id * (1 << CPU_CLOCK_ID_SHIFT) + CPU_CLOCK_OF_THREAD;
}

static Time cpu_time(int id, bool of_thread) {
    const Identity *identity = identity_find(id ? id : of_thread ? current->id : current->process);
    return !identity ? NEVER : of_thread ? identity->thread_time : identity->process_time;
}

Time clock_value(clockid_t clock) {
    Time now = shared_now();
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_REALTIME_ALARM:
    case CLOCK_TAI:
        return START_DATE + now;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
    case CLOCK_BOOTTIME_ALARM:
        return START_UPTIME + now;
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID:
        return cpu_time(0, clock == CLOCK_THREAD_CPUTIME_ID);
    default:
        return clock < 0 ? cpu_time(~(clock >> CPU_CLOCK_ID_SHIFT), clock & CPU_CLOCK_OF_THREAD) : NEVER;
    }
}

Time clock_time_until(clockid_t clock, Time value) {
    Time shown = clock_value(clock);
    return value > shown ? value - shown : 0;
}

/* The program itself is looking at the clock, and may act on what it sees. */
static Time observe(clockid_t clock) {
    uint64_t staged;
    if (google_benchmark_clock(&staged))
        return staged;
    if (++reads > shared->findings.clock_reads)
        shared->findings.clock_reads = reads;
    return clock_value(clock);
}

void clocks_after_fork(void) {
    reads = 0;
}

/* Writing to NULL is no error where `is_optional`. */
static Word give(Addr address, bool is_optional, const void *value, SizeT size) {
    return (is_optional && !address) || program_write(address, value, size) ? 0 : -EFAULT;
}

static Word answer_timespec(Addr address, bool is_optional, Time time) {
    struct timespec value = time_to_timespec(time);
    return time == NEVER ? -EINVAL : give(address, is_optional, &value, sizeof value);
}

bool clocks_answer(SystemCall *call) {
    const UWord *args = call->args;
    switch (call->number) {
    case SYS_clock_gettime:
        call->result = answer_timespec(args[1], false, observe((clockid_t)args[0]));
        return true;
    case SYS_clock_getres:
        call->result = answer_timespec(args[1], true, clock_value((clockid_t)args[0]) == NEVER ? NEVER : 1);
        return true;
    case SYS_gettimeofday: {
        struct timeval value = time_to_timeval(observe(CLOCK_REALTIME));
        const int zone[2] = {0};
        call->result = give(args[0], true, &value, sizeof value) | give(args[1], true, zone, sizeof zone);
        return true;
    }
    case SYS_time: {
        Word seconds = (Word)(observe(CLOCK_REALTIME) / SECOND);
        call->result = give(args[0], true, &seconds, sizeof seconds) == 0 ? seconds : -EFAULT;
        return true;
    }
    default:
        return false;
    }
}

void usage_write(Addr address, Time time) {
    struct rusage usage = {.ru_utime = time_to_timeval(time), .ru_maxrss = MEMORY_USED_KB};
    give(address, true, &usage, sizeof usage);
}

static void amend_adjustment(Addr address) {
    struct timex state = {.time = time_to_timeval(observe(CLOCK_REALTIME)), .tick = TICK / MICROSECOND};
    program_write(address, &state, sizeof state);
}

void clocks_amend(SystemCall *call) {
    const UWord *args = call->args;
    switch (call->number) {
    /* Reading a file moves its real time of access, so a first run and a second would differ. */
    case SYS_stat:
    case SYS_lstat:
    case SYS_fstat:
    case SYS_newfstatat:
        ((struct stat *)args[call->number == SYS_newfstatat ? 2 : 1])->st_atim = time_to_timespec(START_DATE);
        break;
    case SYS_statx:
        ((struct statx *)args[4])->stx_atime = (struct statx_timestamp){.tv_sec = START_DATE / SECOND};
        break;
    case SYS_getrusage:
        if ((int)args[0] == RUSAGE_CHILDREN)
            usage_write(args[1], identity_find(current->process)->children_time);
        else
            usage_write(args[1], observe((int)args[0] == RUSAGE_SELF ? CLOCK_PROCESS_CPUTIME_ID
                                                                     : CLOCK_THREAD_CPUTIME_ID));
        break;
    case SYS_times: {
        struct tms times = {.tms_utime = (clock_t)(observe(CLOCK_PROCESS_CPUTIME_ID) / TICK),
                            .tms_cutime = (clock_t)(identity_find(current->process)->children_time / TICK)};
        give(args[0], true, &times, sizeof times);
        call->result = (Word)(clock_value(CLOCK_MONOTONIC) / TICK);
        break;
    }
    case SYS_adjtimex:
    case SYS_clock_adjtime:
        amend_adjustment(args[call->number == SYS_clock_adjtime]);
        call->result = TIME_OK;
        break;
    default:
        break;
    }
}

/* glibc's loader times itself in every program, which says nothing about the program. */
static ULong read_time_stamp(void) {
    const NSegment *code = VG_(am_find_nsegment)(VG_(get_IP)(VG_(get_running_tid)()));
    const char *file = code ? VG_(am_get_filename)(code) : NULL;
    return file && VG_(strstr)(file, "/ld-") ? clock_value(CLOCK_MONOTONIC) : observe(CLOCK_MONOTONIC);
}

static void read_time_stamp_and_processor(VexGuestArchState *registers) {
    ULong stamp = read_time_stamp();
    registers->guest_RAX = (UInt)stamp;
    registers->guest_RDX = stamp >> 32;
    registers->guest_RCX = 0;
}

/* Returns whether the helper is one that reads the clock. */
static bool redirect_helper(IRCallee *helper) {
    if (VG_(strcmp)(helper->name, "amd64g_dirtyhelper_RDTSC") == 0)
        helper->addr = (void *)(Addr)read_time_stamp;
    else if (VG_(strcmp)(helper->name, "amd64g_dirtyhelper_RDTSCP") == 0)
        helper->addr = (void *)(Addr)read_time_stamp_and_processor;
    else
        return false;
    return true;
}

IRSB *clocks_instrument(IRSB *block) {
    static UInt additions;
    IRSB *out = ir_empty_block_like(block);
    UInt instructions = 0;
    for (Int i = 0; i <= block->stmts_used; i++) {
        IRStmt *statement = i < block->stmts_used ? block->stmts[i] : NULL;
        bool reads_clock =
            statement && statement->tag == Ist_Dirty && redirect_helper(statement->Ist.Dirty.details->cee);
        if (instructions > 0 && (!statement || statement->tag == Ist_Exit || reads_clock)) {
            addStmtToIRSB(out, codegen_add(&unsettled.counts[additions++ % UNSETTLED_COUNTS], instructions));
            instructions = 0;
        }
        if (statement) {
            instructions += statement->tag == Ist_IMark;
            addStmtToIRSB(out, statement);
        }
    }
    return out;
}
