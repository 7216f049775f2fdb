#include "engine/deterministic/own_maps.h"

#include "engine/deterministic/substitute.h"
#include "engine/options.h"

#include <linux/limits.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_mallocfree.h>

/* An empty string if the descriptor is closed. */
static void find_folder(char folder[PATH_MAX]) {
    char link[LONGEST_NAME];
    VG_(sprintf)(link, "/proc/thread-self/fd/%lu", options.pinned_fd);
    Word length = KERNEL(SYS_readlink, link, folder, PATH_MAX - 1);
    folder[length > 0 ? length : 0] = '\0';
}

/* Writes a file's path, through the descriptor if it lies in the folder. */
static void write_path(XArray *text, const char *path, const char *folder) {
    const char *rest = *folder ? text_after(path, folder) : NULL;
    if (rest && *rest == '/')
        substitute_print(text, "/proc/self/fd/%lu%s", options.pinned_fd, rest);
    else
        substitute_print(text, "%s", path);
}

/* Devices and inodes are left out, as their digits differ between copies of a file. */
static void write_mapping(XArray *text, const NSegment *memory, const char *folder) {
    extern char __executable_start[];
    extern char _end[];
    /* Valgrind lends the program a page of the engine's own code. */
    if (memory->start >= (Addr)__executable_start && memory->start < (Addr)_end)
        return;
    const char *path = VG_(am_get_filename)(memory);
    substitute_print(text, "%08lx-%08lx %c%c%c%c %08llx 00:00 %d ", memory->start, memory->end + 1,
                     memory->hasR ? 'r' : '-', memory->hasW ? 'w' : '-', memory->hasX ? 'x' : '-',
                     memory->kind == SkShmC ? 's' : 'p', path ? (ULong)memory->offset : 0, path != NULL);
    if (path)
        write_path(text, path, folder);
    substitute_print(text, "%s\n", memory->end == VG_(clstk_end) ? "[stack]" : "");
}

static XArray *list_mappings(void) {
    char folder[PATH_MAX] = "";
    find_folder(folder);
    Addr *starts = NULL;
    Int count = -1;
    /* Too small a list gets the negated size that is needed, which the allocation itself may raise. */
    while (count < 0) {
        Int capacity = 2 * -count;
        starts = VG_(realloc)("cprof.segments", starts, (SizeT)capacity * sizeof *starts);
        count = VG_(am_get_segment_starts)(SkAnonC | SkFileC | SkShmC, starts, capacity);
    }
    XArray *text = substitute_new_text();
    for (Int i = 0; i < count; i++)
        write_mapping(text, VG_(am_find_nsegment)(starts[i]), folder);
    VG_(free)(starts);
    return text;
}

void own_maps_amend(const SystemCall *call) {
    char path[LONGEST_NAME];
    const char *name = substitute_opened_path(call, path) ? substitute_own_file(path) : NULL;
    if (name && VG_(strcmp)(name, "maps") == 0)
        substitute_file(call->result, list_mappings());
}

/* glibc sets up its main thread with the first set_robust_list, and asks after a few more calls of these
 * kinds. */
static bool is_libc_starting(Word number) {
    static enum { BEFORE, DURING, AFTER } stage;
    bool is_starting = stage == DURING;
    if (stage == BEFORE && number == SYS_set_robust_list)
        stage = DURING;
    else if (is_starting && number != SYS_rseq && number != SYS_uname && number != SYS_prlimit64 &&
             number != SYS_rt_sigaction && number != SYS_rt_sigprocmask)
        stage = AFTER;
    return is_starting;
}

bool own_maps_answer(SystemCall *call, Addr caller) {
    const UWord *args = &call->args[call->number == SYS_readlinkat];
    char link[LONGEST_NAME];
    if (!is_libc_starting(call->number) || (call->number != SYS_readlink && call->number != SYS_readlinkat) ||
        !program_read_string(link, args[0], sizeof link) || VG_(strcmp)(link, "/proc/self/exe") != 0)
        return false;
    const char *path = VG_(am_get_filename)(VG_(am_find_nsegment)(caller));
    if (!path)
        return false;
    char folder[PATH_MAX] = "";
    find_folder(folder);
    XArray *text = substitute_new_text();
    write_path(text, path, folder);
    call->result = VG_(sizeXA)(text);
    bool fits =
        (UWord)call->result <= args[2] && program_write(args[1], VG_(indexXA)(text, 0), (SizeT)call->result);
    VG_(deleteXA)(text);
    return fits;
}
