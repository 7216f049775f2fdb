#include "engine/data/mappings.h"

#include "engine/data/data.h"
#include "engine/heap/watch.h"
#include "engine/simulate/trace.h"
#include "engine/translate/functions.h"
#include "engine/translate/scopes.h"

#include <elf.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_debuginfo.h>
#include <pub_tool_guest.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_machine.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vki.h>
#include <pub_tool_vkiscnums.h>

enum { LINUX_MAP_GROWSDOWN = 0x100, LINUX_ARCH_SET_FS = 0x1002 };

typedef struct {
    Entry entry; /* by its hash */
    const char *text;
} Path;

typedef struct {
    Entry entry; /* by Object */
    ObjectData data;
} AskedObject;

static Table paths = {.arena = &code_arena, .entry_size = sizeof(Path)};
static Table objects = {.arena = &code_arena, .entry_size = sizeof(AskedObject)};

/* The latest mapping of a file. The zeroed variables of an object follow it in an anonymous one. */
static struct {
    const char *path;
    Addr end;
} latest;

/* Where a file's first page was last mapped, and the thread-local storage of the objects so far. */
static Addr latest_header;
static SizeT locals_size;

static void post_range(DatumOrigin origin, const char *path, Addr start, Addr end) {
    trace_post(data_choose, origin, (uintptr_t)path);
    trace_post(data_map, start, end);
}

/* NULL where no file is mapped. */
static const char *path_at(Addr address) {
    const NSegment *memory = VG_(am_find_nsegment)(address);
    const char *name = memory && memory->kind == SkFileC ? VG_(am_get_filename)(memory) : NULL;
    if (!name)
        return NULL;
    SizeT length = VG_(strlen)(name);
    Path *path = table_add(&paths, hash_text(name, length), length, 0);
    if (!path->text)
        path->text = arena_copy_text(&code_arena, name);
    return path->text;
}

static void add_locals(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)latest_header;
    if (!VG_(am_is_valid_for_client)(latest_header, PAGE_BYTES, VKI_PROT_READ) ||
        VG_(memcmp)(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phoff > PAGE_BYTES ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > PAGE_BYTES)
        return;
    const Elf64_Phdr *parts = (const Elf64_Phdr *)(latest_header + header->e_phoff);
    for (const Elf64_Phdr *part = parts; part < parts + header->e_phnum; part++)
        if (part->p_type == PT_TLS)
            locals_size = VG_ROUNDUP(locals_size + part->p_memsz, part->p_align ? part->p_align : 1);
}

static void post_object(Object *object) {
    ObjectData *data = &((AskedObject *)table_add(&objects, (uintptr_t)object, 0, 0))->data;
    if (!data->object) {
        data->object = object;
        add_locals();
        data->variables = scopes_list(object, ASK_VARIABLES, &data->variable_count);
        data->own_code = scopes_list(object, ASK_OWN_CODE, &data->own_code_count);
    }
    trace_post(data_add_object, (uintptr_t)data, 0);
}

/* Valgrind knows an object once it has seen enough of its mappings. Each later one covers variables again. */
static void post_file(const char *path, Addr start, Addr end) {
    post_range(ORIGIN_FILE, path, start, end);
    if (VG_(am_find_nsegment)(start)->offset == 0 && path_at(start))
        latest_header = start;
    latest.path = path;
    latest.end = end;
    for (const DebugInfo *symbols = NULL; (symbols = VG_(next_DebugInfo)(symbols));) {
        Addr text = VG_(DebugInfo_get_text_avma)(symbols);
        Object *object = text && VG_(strcmp)(VG_(DebugInfo_get_filename)(symbols), path) == 0
                             ? functions_find(text).function->object
                             : NULL;
        if (object)
            post_object(object);
    }
}

/* `origin` is for anonymous memory. */
static void post_mapping(Addr start, SizeT size, DatumOrigin origin, bool is_placed) {
    const char *path = path_at(start);
    bool follows_file = !path && is_placed && start == latest.end;
    if (path || follows_file)
        post_file(path ? path : latest.path, start, VG_PGROUNDUP(start + size));
    else
        post_range(origin, NULL, start, VG_PGROUNDUP(start + size));
    if (!path)
        latest.end = 0;
}

static void note_first_mapping(Addr start, SizeT size, Bool readable, Bool writable, Bool executable,
                               ULong handle) {
    (void)readable, (void)writable, (void)executable, (void)handle;
    post_mapping(start, size, ORIGIN_UNKNOWN, true);
}

/* A C library puts a guard below a new thread's stack, and its own variables between that and the address in
 * FS. */
static void note_thread(ThreadId thread) {
    static bool has_main;
    Addr top = VG_(thread_get_stack_max)(thread) + 1;
    if (!has_main) {
        has_main = true;
        post_range(ORIGIN_MAIN_STACK, NULL, top - VG_(thread_get_stack_size)(thread), top);
        return;
    }
    Addr stack_pointer = VG_(get_SP)(thread);
    const NSegment *found = VG_(am_find_nsegment)(stack_pointer - 1);
    const NSegment *guard = found ? VG_(am_find_nsegment)(found->start - 1) : NULL;
    if (!guard || guard->kind != SkAnonC || guard->hasR)
        return;
    NSegment memory = *found;
    trace_post(data_choose, ORIGIN_THREAD_STACKS, 0);
    trace_post(data_map_anonymous, memory.start, stack_pointer);
    Addr locals_end;
    VG_(get_shadow_regs_area)
    (thread, (UChar *)&locals_end, 0, offsetof(VexGuestArchState, guest_FS_CONST), sizeof locals_end);
    if (stack_pointer < locals_end && locals_end <= memory.end) {
        trace_post(data_choose, ORIGIN_THREAD_LOCALS, 0);
        trace_post(data_map_anonymous, stack_pointer, VG_PGROUNDUP(locals_end + 1));
    }
}

/* The main thread's variables end at the address in FS, and a header with the stack's canary follows. */
static void note_main_locals(Addr end) {
    enum { HEADER_BYTES = 64 };
    if (end < locals_size)
        return;
    trace_post(data_choose, ORIGIN_THREAD_LOCALS, 0);
    trace_post(data_map_anonymous, end - locals_size, end + HEADER_BYTES);
    locals_size = 0;
}

void mappings_init(void) {
    VG_(track_new_mem_startup)(note_first_mapping);
    VG_(track_pre_thread_first_insn)(note_thread);
}

static DatumOrigin origin_of_new_memory(ThreadId thread) {
    return watch_is_in_allocator(thread) ? ORIGIN_ALLOCATOR : ORIGIN_MAPPED;
}

static void note_break(ThreadId thread, Addr end) {
    static Addr old_end;
    if (old_end && end > old_end)
        post_range(origin_of_new_memory(thread), NULL, old_end, end);
    old_end = end;
}

void mappings_after_system_call(ThreadId thread, UInt number, const UWord *arguments, SysRes result) {
    if (sr_isError(result))
        return;
    Addr start = sr_Res(result);
    if (number == __NR_mmap) {
        bool is_stack = arguments[3] & (LINUX_MAP_STACK | LINUX_MAP_GROWSDOWN);
        post_mapping(start, arguments[1], is_stack ? ORIGIN_THREAD_STACKS : origin_of_new_memory(thread),
                     arguments[3] & VKI_MAP_FIXED);
    } else if (number == __NR_mremap) {
        post_mapping(start, arguments[2], origin_of_new_memory(thread), false);
    } else if (number == __NR_shmat) {
        post_mapping(start, VG_(am_find_nsegment)(start)->end + 1 - start, ORIGIN_MAPPED, false);
    } else if (number == __NR_brk) {
        note_break(thread, start);
    } else if (number == __NR_arch_prctl && arguments[0] == LINUX_ARCH_SET_FS) {
        note_main_locals(arguments[1]);
    }
}
