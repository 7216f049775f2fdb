#include "engine/system/arena.h"

#include "engine/system/linux.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>

enum { ALIGNMENT = 8, SMALLEST_MAPPING = 1 << 20 };

Arena code_arena;
_Alignas(128) Arena counts_arena;
uint64_t arena_limit_mib = 4096;

/* Takes pages that were just mapped, or NULL, and what they added to the arena. */
static void *check_pages(Arena *arena, void *pages, size_t added) {
    if ((arena->mapped + added) >> 20 > arena_limit_mib) {
        VG_(umsg)("The engine's records passed %lu MiB.\n", arena_limit_mib);
        linux_exit(1);
    }
    if (!pages) {
        VG_(fmsg)("The engine is out of memory: it could not map %lu bytes.\n", added);
        linux_exit(1);
    }
    arena->mapped += added;
    return pages;
}

static void map_more(Arena *arena, size_t size) {
    /* Growing by a fixed share keeps the mappings few. */
    size += SMALLEST_MAPPING + arena->mapped / 8;
    arena->next = check_pages(arena, linux_map(size), size);
    arena->end = arena->next + size;
}

void *arena_allocate(Arena *arena, size_t size) {
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > (size_t)(arena->end - arena->next))
        map_more(arena, size);
    arena->next += size;
    return arena->next - size;
}

const char *arena_copy_text(Arena *arena, const char *text) {
    return VG_(strcpy)(arena_allocate(arena, VG_(strlen)(text) + 1), text);
}

static int size_class(size_t size) {
    return 64 - __builtin_clzl((size - 1) | (ALIGNMENT - 1));
}

/* A large block has pages of its own, which take no memory before they are used or once it is released. */
static bool has_own_pages(size_t size) {
    return size >= SMALLEST_MAPPING;
}

void *arena_borrow(Arena *arena, size_t size) {
    if (has_own_pages(size))
        return check_pages(arena, linux_map(size), size);
    void **spare = &arena->spare[size_class(size)];
    void *block = *spare;
    if (!block)
        return arena_allocate(arena, (size_t)1 << size_class(size));
    *spare = *(void **)block;
    return VG_(memset)(block, 0, size);
}

void arena_release(Arena *arena, void *block, size_t size) {
    if (!block)
        return;
    if (has_own_pages(size)) {
        linux_unmap(block, size);
        arena->mapped -= size;
        return;
    }
    *(void **)block = arena->spare[size_class(size)];
    arena->spare[size_class(size)] = block;
}

void *arena_extend(Arena *arena, void *block, size_t size, size_t new_size) {
    if (has_own_pages(size))
        return check_pages(arena, linux_remap(block, size, new_size), new_size - size);
    void *larger = VG_(memcpy)(arena_borrow(arena, new_size), block, size);
    arena_release(arena, block, size);
    return larger;
}
