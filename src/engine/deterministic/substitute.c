#define _GNU_SOURCE
#include "engine/deterministic/substitute.h"

#include "engine/deterministic/shared.h"

#include <fcntl.h>

#include <pub_tool_mallocfree.h>

bool substitute_opened_path(const SystemCall *call, char path[LONGEST_NAME]) {
    if (call->number != SYS_open && call->number != SYS_openat)
        return false;
    const UWord *args = &call->args[call->number == SYS_openat];
    return (args[1] & (O_ACCMODE | O_PATH)) == O_RDONLY && program_read_string(path, args[0], LONGEST_NAME);
}

const char *substitute_own_file(const char *path) {
    const char *owner = text_after(path, "/proc/");
    if (!owner)
        return NULL;
    const char *slash = VG_(strchr)(owner, '/');
    Long id = VG_(strtoll10)(owner, NULL);
    bool is_own = text_after(owner, "self/") || text_after(owner, "thread-self/") ||
                  (id > 0 && id == (current ? current->process : KERNEL(SYS_getpid)));
    return slash && is_own ? slash + 1 : NULL;
}

XArray *substitute_new_text(void) {
    return VG_(newXA)(VG_(malloc), "cprof.substitute", VG_(free), 1);
}

void substitute_file(Word fd, XArray *text) {
    Word copy = KERNEL(SYS_memfd_create, "cprof", 0);
    Word size = VG_(sizeXA)(text);
    if (copy >= 0 && (size == 0 || KERNEL(SYS_pwrite64, copy, VG_(indexXA)(text, 0), size, 0) == size))
        KERNEL(SYS_dup3, copy, fd, KERNEL(SYS_fcntl, fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
    KERNEL(SYS_close, copy);
    VG_(deleteXA)(text);
}
