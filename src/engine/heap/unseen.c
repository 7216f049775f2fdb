#include "engine/heap/unseen.h"

#include "engine/system/text.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>

Table all_memory_uses = {.arena = &counts_arena, .entry_size = sizeof(MemoryUse)};

/* Such as mmap64, __mmap and __sbrk. */
static bool wraps_system_call(const Function *function) {
    static const char *const names[] = {"mmap", "mmap64", "brk", "sbrk", "syscall"};
    const char *name = function->name ? function->name : "";
    while (*name == '_')
        name++;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (VG_(strcmp)(name, names[i]) == 0)
            return true;
    return function_is_unnamed_stub(function);
}

/* The loader maps libraries, and an allocator also maps memory as it starts and as it frees. */
static bool maps_for_itself(const Object *object) {
    const char *name = VG_(strrchr)(object->path, '/');
    return object->allocators & DEFINES_ALLOCATOR || (name && text_after(name, "/ld-"));
}

void unseen_add_mapping(uint64_t bytes, uint64_t unused) {
    (void)unused;
    const Frame *frame = stack->top;
    while (frame != stack->bottom && wraps_system_call(frame->node->function))
        frame = frame_at(frame, -1);
    const Function *function = frame->node->function;
    if (!function->object || maps_for_itself(function->object))
        return;
    MemoryUse *use = table_add(&all_memory_uses, (uintptr_t)function->object, 0, 0);
    use->mapped += bytes;
    use->unnamed += function->name ? 0 : bytes;
}

void unseen_add_asked(Object *object, uint64_t bytes) {
    if (object && bytes)
        ((MemoryUse *)table_add(&all_memory_uses, (uintptr_t)object, 0, 0))->asked += bytes;
}

void unseen_list_objects(void) {
    for (const Context *context = all_contexts; context; context = context->next)
        if (context->node->function->object)
            table_add(&all_memory_uses, (uintptr_t)context->node->function->object, 0, 0);
}
