#include "engine/count/stack.h"

enum { FIRST_FRAMES_SIZE = 4096 };

/* In cache lines of its own, as the program may be running on another core. */
_Alignas(128) Running running = {.from = &no_segment};
Stack *stack;
size_t frame_size;
void (*stack_set_timed)(bool timed);
Function no_function = {.traits = FUNCTION_FORWARDS};
Segment no_segment = {.function = &no_function};

static size_t room_of(const Stack *owner) {
    return (size_t)((char *)owner->last - (char *)owner->bottom) + frame_size;
}

static void give_room(Stack *owner, size_t size, size_t frames) {
    owner->bottom = arena_extend(&counts_arena, owner->bottom, size, frames * frame_size);
    owner->last = frame_at(owner->bottom, (ptrdiff_t)frames - 1);
}

void stack_init(Stack *fresh) {
    frame_size = sizeof(Frame) + options.width * sizeof(uint64_t);
    give_room(fresh, 0, FIRST_FRAMES_SIZE / frame_size);
    fresh->top = fresh->bottom;
    fresh->context = &no_context;
    *fresh->bottom = (Frame){.node = node_find(&no_function, NULL, NULL),
                             .site = &no_segment,
                             .returns = {.stack_pointer = NO_STACK_POINTER, .after = &no_segment},
                             .inside = !options.scoped};
}

void stack_clear(Stack *ended) {
    arena_release(&counts_arena, ended->bottom, room_of(ended));
    arena_release(&counts_arena, ended->regions, ended->region_room * sizeof *ended->regions);
}

void stack_grow(void) {
    size_t depth = frame_depth(stack, stack->top);
    give_room(stack, room_of(stack), 2 * (depth + 1));
    stack->top = frame_at(stack->bottom, (ptrdiff_t)depth);
}

static void add_to_running_counts(const Stack *owner, int32_t step) {
    for (const Frame *frame = owner->top; frame != owner->bottom; frame = frame_at(frame, -1))
        frame->node->function->running += (uint32_t)step;
}

void stack_switch(Stack *next) {
    if (stack) {
        add_to_running_counts(stack, -1);
        stack->saved = running;
    }
    stack = next;
    if (stack) {
        add_to_running_counts(stack, 1);
        running = stack->saved;
        /* Its slots may have moved meanwhile. */
        running.context = NULL;
    }
}

void stack_settle(Stack *suspended) {
    const uint64_t *totals = suspended->saved.totals;
    for (Frame *frame = suspended->top; frame != suspended->bottom; frame = frame_at(frame, -1)) {
        for (unsigned i = 0; frame->arc && i < options.width; i++) {
            frame->arc->costs[i] += totals[i] - frame->entered[i];
            frame->entered[i] = totals[i];
        }
    }
}
