#define _GNU_SOURCE
#include "engine/deterministic/own_status.h"

#include "engine/deterministic/clocks.h"
#include "engine/deterministic/ids.h"
#include "engine/deterministic/machine.h"
#include "engine/deterministic/substitute.h"

#include <dirent.h>

#include <pub_tool_libcprint.h>

enum { PAGES = MEMORY_USED_KB / 4 };

/* The descriptor on which the program has the folder of its threads open, or -1. */
static Word thread_list = -1;

static int thread_count(void) {
    int count = 0;
    FOR_EACH_LWP(lwp) {
        count += lwp->process == current->process;
    }
    return count;
}

static int parent(void) {
    return id_of_relative((int)KERNEL(SYS_getppid));
}

static void write_stat(XArray *text) {
    enum { FIELDS_AFTER_MEMORY = 28 };
    substitute_print(text, "%d (program) R %d 0 0 0 -1 0 0 0 0 0 %lu 0 %lu 0 20 0 %d 0 0 %d %d",
                     current->process, parent(), clock_value(CLOCK_PROCESS_CPUTIME_ID) / TICK,
                     identity_find(current->process)->children_time / TICK, thread_count(),
                     MEMORY_USED_KB * 1024, PAGES);
    for (int i = 0; i < FIELDS_AFTER_MEMORY; i++)
        substitute_print(text, " 0");
    substitute_print(text, "\n");
}

/* Only the lines about the process's rights are kept from the real file. */
static void write_status(XArray *text, Word fd) {
    static const char *const sizes[] = {"Peak", "Size", "HWM", "RSS", "Data"};
    static const char *const kept[] = {"Umask:", "Uid:", "Gid:", "Groups:", "Cap", "NoNewPrivs:", "Seccomp:"};
    substitute_print(text,
                     "Name:\tprogram\nState:\tR (running)\nTgid:\t%d\nPid:\t%d\nPPid:\t%d\nTracerPid:\t0\n",
                     current->process, current->process, parent());
    for (SizeT i = 0; i < sizeof sizes / sizeof *sizes; i++)
        substitute_print(text, "Vm%s:\t%8d kB\n", sizes[i], MEMORY_USED_KB);
    substitute_print(text, "Threads:\t%d\nCpus_allowed:\t%x\nCpus_allowed_list:\t0-%d\n", thread_count(),
                     (1U << PROCESSORS) - 1, PROCESSORS - 1);
    char real[4096] = "";
    KERNEL(SYS_read, fd, real, sizeof real - 1);
    for (const char *line = real, *end = NULL; (end = VG_(strchr)(line, '\n')); line = end + 1)
        for (SizeT i = 0; i < sizeof kept / sizeof *kept; i++)
            if (text_after(line, kept[i]))
                VG_(addBytesToXA)(text, line, end + 1 - line);
    substitute_print(text, "voluntary_ctxt_switches:\t0\nnonvoluntary_ctxt_switches:\t0\n");
}

enum { ENTRY_SIZE = 32 };

static void add_entry(SystemCall *call, const char *name) {
    struct dirent64 entry = {.d_ino = 1, .d_reclen = ENTRY_SIZE, .d_type = DT_DIR};
    VG_(strcpy)(entry.d_name, name);
    program_write(call->args[1] + (UWord)call->result, &entry, ENTRY_SIZE);
    call->result += ENTRY_SIZE;
}

/* Gives the whole list at once, and uses up the real one so that the next call finds the end. */
static void list_threads(SystemCall *call) {
    if ((UWord)(thread_count() + 2) * ENTRY_SIZE > (unsigned)call->args[2])
        return;
    while (kernel_perform(call) > 0)
        continue;
    call->result = 0;
    add_entry(call, ".");
    add_entry(call, "..");
    FOR_EACH_LWP(lwp) {
        char name[16];
        VG_(sprintf)(name, "%d", lwp->id);
        if (lwp->process == current->process)
            add_entry(call, name);
    }
}

static void amend_open(Word fd, const char *name) {
    if (VG_(strcmp)(name, "task") == 0 || VG_(strcmp)(name, "task/") == 0)
        thread_list = fd;
    if (!text_after(name, "stat"))
        return;
    XArray *text = substitute_new_text();
    if (VG_(strcmp)(name, "status") == 0)
        write_status(text, fd);
    else if (VG_(strcmp)(name, "statm") == 0)
        substitute_print(text, "%d %d 0 0 0 %d 0\n", PAGES, PAGES, PAGES);
    else
        write_stat(text);
    substitute_file(fd, text);
}

void own_status_amend(SystemCall *call) {
    if (call->number == SYS_close && (int)call->args[0] == thread_list)
        thread_list = -1;
    if (call->number == SYS_getdents64 && (int)call->args[0] == thread_list && call->result > 0)
        list_threads(call);
    char path[LONGEST_NAME];
    const char *name = substitute_opened_path(call, path) ? substitute_own_file(path) : NULL;
    if (name)
        amend_open(call->result, name);
}
