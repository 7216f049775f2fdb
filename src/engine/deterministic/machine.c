#include "engine/deterministic/machine.h"

#include "engine/deterministic/clocks.h"
#include "engine/deterministic/random.h"
#include "engine/deterministic/substitute.h"

#include <linux/random.h>
#include <linux/rtc.h>
#include <sys/sysinfo.h>
#include <sys/timex.h>

#include <pub_tool_libcprint.h>

typedef struct {
    const char *path;
    void (*write)(XArray *text);
} Substitute;

static bool changes_clock(Addr adjustment) {
    unsigned modes = 0;
    program_read(&modes, adjustment + offsetof(struct timex, modes), sizeof modes);
    return modes != 0 && modes != ADJ_OFFSET_SS_READ;
}

bool machine_forbids(const SystemCall *call) {
    unsigned request = (unsigned)call->args[1];
    switch (call->number) {
    case SYS_clock_settime:
    case SYS_settimeofday:
        return true;
    case SYS_adjtimex:
    case SYS_clock_adjtime:
        return changes_clock(call->args[call->number == SYS_clock_adjtime]);
    case SYS_ioctl:
        return request == RTC_SET_TIME || request == RNDADDENTROPY;
    default:
        return false;
    }
}

bool machine_answer(SystemCall *call) {
    const UWord *args = call->args;
    const uint64_t all = (1 << PROCESSORS) - 1;
    const unsigned first = 0;
    switch (call->number) {
    case SYS_sched_getaffinity:
        if ((unsigned)args[1] < sizeof all)
            call->result = -EINVAL;
        else
            call->result = program_write(args[2], &all, sizeof all) ? (Word)sizeof all : -EFAULT;
        return true;
    case SYS_sched_setaffinity:
        call->result = 0;
        return true;
    case SYS_getcpu:
        program_write(args[0], &first, sizeof first);
        program_write(args[1], &first, sizeof first);
        call->result = 0;
        return true;
    default:
        return false;
    }
}

static void write_nothing(XArray *text) {
    (void)text;
}

static void write_processor_range(XArray *text) {
    substitute_print(text, "0-%d\n", PROCESSORS - 1);
}

static void write_processors(XArray *text) {
    for (int i = 0; i < PROCESSORS; i++)
        substitute_print(text,
                         "processor\t: %d\nmodel name\t: cprof\ncpu MHz\t\t: 1000.000\nphysical id\t: 0\n"
                         "siblings\t: %d\ncore id\t\t: %d\ncpu cores\t: %d\n"
                         "flags\t\t: fpu tsc cx8 cmov mmx fxsr sse sse2 lm constant_tsc nonstop_tsc\n\n",
                         i, PROCESSORS, i, PROCESSORS);
}

static void write_statistics(XArray *text) {
    substitute_print(text, "cpu  0 0 0 0 0 0 0 0 0 0\n");
    for (int i = 0; i < PROCESSORS; i++)
        substitute_print(text, "cpu%d 0 0 0 0 0 0 0 0 0 0\n", i);
    substitute_print(text, "ctxt 0\nbtime %lu\n",
                     (clock_value(CLOCK_REALTIME) - clock_value(CLOCK_BOOTTIME)) / SECOND);
}

static void write_uptime(XArray *text) {
    Time uptime = clock_value(CLOCK_BOOTTIME);
    substitute_print(text, "%lu.%02lu 0.00\n", uptime / SECOND, uptime % SECOND / (SECOND / 100));
}

static void write_load(XArray *text) {
    substitute_print(text, "0.00 0.00 0.00 1/1 %d\n", current->process);
}

static void write_memory(XArray *text) {
    struct sysinfo system = {0};
    KERNEL(SYS_sysinfo, &system);
    UWord size = system.totalram / 1024 * system.mem_unit;
    substitute_print(text,
                     "MemTotal: %lu kB\nMemFree: %lu kB\nMemAvailable: %lu kB\nBuffers: 0 kB\nCached: 0 kB\n"
                     "SwapTotal: 0 kB\nSwapFree: 0 kB\n",
                     size, size, size);
}

static void write_uuid(XArray *text) {
    uint16_t parts[8];
    random_fill(parts, sizeof parts);
    substitute_print(text, "%04x%04x-%04x-4%03x-8%03x-%04x%04x%04x\n", parts[0], parts[1], parts[2],
                     parts[3] >> 4U, parts[4] >> 4U, parts[5], parts[6], parts[7]);
}

static const Substitute substitutes[] = {
    {"/sys/devices/system/cpu/online", write_processor_range},
    {"/sys/devices/system/cpu/possible", write_processor_range},
    {"/sys/devices/system/cpu/present", write_processor_range},
    {"/proc/cpuinfo", write_processors},
    {"/proc/stat", write_statistics},
    {"/proc/uptime", write_uptime},
    {"/proc/loadavg", write_load},
    {"/proc/meminfo", write_memory},
    {"/proc/sys/kernel/random/uuid", write_uuid},
    /* Language runtimes lower the number of processors to their control group's quota. */
    {"/proc/self/cgroup", write_nothing},
};

static void amend_system_information(Addr address) {
    struct sysinfo *real = (struct sysinfo *)address;
    *real = (struct sysinfo){.uptime = (long)(clock_value(CLOCK_BOOTTIME) / SECOND),
                             .totalram = real->totalram,
                             .freeram = real->totalram,
                             .procs = 1,
                             .mem_unit = real->mem_unit};
}

void machine_amend(const SystemCall *call) {
    if (call->number == SYS_sysinfo)
        amend_system_information(call->args[0]);
    char path[LONGEST_NAME];
    if (!substitute_opened_path(call, path))
        return;
    for (SizeT i = 0; i < sizeof substitutes / sizeof *substitutes; i++) {
        if (VG_(strcmp)(path, substitutes[i].path) == 0) {
            XArray *text = substitute_new_text();
            substitutes[i].write(text);
            substitute_file(call->result, text);
        }
    }
}
