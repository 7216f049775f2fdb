#include "engine/system/memory.h"

#include "engine/system/core.h"

#include <elf.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_basics.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>

extern char _end[];

enum { MAX_PROGRAM_HEADERS = 16 };

void *memory_map(size_t size) {
    SysRes result = VG_(am_mmap_anon_float_valgrind)(size);
    if (sr_isError(result)) {
        VG_(fmsg)("The engine is out of memory: it could not map %lu bytes.\n", size);
        VG_(exit)(1);
    }
    return (void *)sr_Res(result);
}

/* As it runs out of memory, Valgrind lists every mapping on the program's standard error. Only -d asks for
 * that. */
void __wrap_vgPlain_am_show_nsegments(Int level, const HChar *reason) {
    __real_vgPlain_am_show_nsegments(level ? level : 1, reason);
}

/* Where an executable's image ends in memory, or 0 if that cannot be read. */
static Addr image_end(const char *path) {
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr parts[MAX_PROGRAM_HEADERS];
    } headers;
    Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
    if (fd < 0)
        return 0;
    Int length = VG_(read)(fd, &headers, sizeof headers);
    VG_(close)(fd);
    if (length != sizeof headers || headers.file.e_phoff != sizeof headers.file)
        return 0;
    Addr end = 0;
    for (UInt i = 0; i < headers.file.e_phnum && i < MAX_PROGRAM_HEADERS; i++)
        if (headers.parts[i].p_type == PT_LOAD)
            end = headers.parts[i].p_vaddr + headers.parts[i].p_memsz;
    return end;
}

void memory_pad_like_cachegrind(void) {
    static const char name[] = "/cachegrind-amd64-linux";
    char *path = VG_(malloc)("cprof.path", VG_(strlen)(VG_(libdir)) + sizeof name);
    VG_(sprintf)(path, "%s%s", VG_(libdir), name);
    Addr own_end = VG_PGROUNDUP((Addr)_end);
    Addr its_end = VG_PGROUNDUP(image_end(path));
    if (its_end > own_end)
        VG_(am_create_reservation)(own_end, its_end - own_end, SmFixed, 0);
    VG_(free)(path);
}
