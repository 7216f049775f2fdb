#include "engine/count/unwind.h"

#include "engine/count/threads.h"

/* A coroutine is resumed in one of its innermost frames: the others are those of the switch itself. */
enum { RESUMABLE_FRAMES = 16 };

typedef struct {
    Function *function;
    Segment *site;
    Return returns;
    uint8_t kind;
    bool opens_scope;
} SavedFrame;

typedef struct {
    size_t depth;
    SavedFrame frames[];
} Coroutine;

typedef enum { BY_STACK_POINTER, BY_RETURN_ADDRESS } Lookup;

/* The suspended coroutine that last had a frame with a stack pointer, or with a return address. */
typedef struct {
    Entry entry;
    Coroutine *coroutine;
} Suspension;

static Table suspensions = {.arena = &counts_arena, .entry_size = sizeof(Suspension)};

static size_t coroutine_size(size_t depth) {
    return sizeof(Coroutine) + depth * sizeof(SavedFrame);
}

static uint64_t key_of(const Return *returns, Lookup lookup) {
    return lookup == BY_STACK_POINTER ? returns->stack_pointer : returns->address;
}

static size_t first_resumable(const Coroutine *coroutine) {
    return coroutine->depth > RESUMABLE_FRAMES ? coroutine->depth - RESUMABLE_FRAMES : 1;
}

static void coroutine_free(Coroutine *coroutine) {
    for (size_t i = first_resumable(coroutine); i < coroutine->depth; i++) {
        for (Lookup lookup = BY_STACK_POINTER; lookup <= BY_RETURN_ADDRESS; lookup++) {
            Suspension *known =
                table_find(&suspensions, key_of(&coroutine->frames[i].returns, lookup), lookup, 0);
            if (known && known->coroutine == coroutine)
                known->coroutine = NULL;
        }
    }
    arena_release(&counts_arena, coroutine, coroutine_size(coroutine->depth));
}

static Coroutine *coroutine_copy(const Stack *owner) {
    size_t depth = frame_depth(owner, owner->top) - owner->own_depth;
    Coroutine *coroutine = arena_borrow(&counts_arena, coroutine_size(depth));
    coroutine->depth = depth;
    for (size_t i = 0; i < depth; i++) {
        const Frame *frame = frame_at(owner->bottom, (ptrdiff_t)(owner->own_depth + 1 + i));
        coroutine->frames[i] =
            (SavedFrame){frame->node->function, frame->site, frame->returns, frame->kind, frame->opens_scope};
    }
    return coroutine;
}

/* A coroutine that ended is suspended like any other, and is freed once its stack serves a later one. */
static void remember(Coroutine *coroutine) {
    for (size_t i = first_resumable(coroutine); i < coroutine->depth; i++) {
        for (Lookup lookup = BY_STACK_POINTER; lookup <= BY_RETURN_ADDRESS; lookup++) {
            Suspension *known =
                table_add(&suspensions, key_of(&coroutine->frames[i].returns, lookup), lookup, 0);
            if (lookup == BY_STACK_POINTER && known->coroutine && known->coroutine != coroutine)
                coroutine_free(known->coroutine);
            known->coroutine = coroutine;
        }
    }
    if (coroutine->depth <= 1)
        coroutine_free(coroutine);
}

static void pop_to(size_t depth) {
    while (stack->top != frame_at(stack->bottom, (ptrdiff_t)depth))
        stack_pop();
}

static void suspend(void) {
    if (!stack->coroutine_moved)
        remember(coroutine_copy(stack));
    pop_to(stack->own_depth);
    stack->in_coroutine = stack->coroutine_moved = false;
}

void unwind_start_coroutine(Segment *site) {
    if (stack->in_coroutine)
        suspend();
    else
        stack->switch_site = site;
    stack->in_coroutine = true;
    stack->coroutine_moved = false;
    stack->own_depth = frame_depth(stack, stack->top);
}

typedef struct {
    Segment *site;
    const Segment *target;
    uint64_t stack_pointer;
} Jump;

/* Whether the jump goes on where the frame would have returned, or elsewhere in the same function. */
static bool lands_at(const Jump *jump, const Return *returns, Lookup lookup) {
    if (lookup == BY_RETURN_ADDRESS)
        return returns->address == jump->target->address;
    return returns->stack_pointer == jump->stack_pointer &&
           returns->function->family == jump->target->function->family;
}

/* Takes over a copy of a coroutine, and restores its frames below the one that the jump ends. Its stack may
 * have moved, as a goroutine's does when it grows or shrinks. */
static bool resume(const Jump *jump, Coroutine *coroutine, Lookup lookup) {
    size_t ended = coroutine->depth - 1;
    while (ended > 0 && !(coroutine->frames[ended].kind == FRAME_CALLED &&
                          lands_at(jump, &coroutine->frames[ended].returns, lookup)))
        ended--;
    if (ended > 0)
        unwind_start_coroutine(jump->site);
    for (size_t i = 0; i < ended; i++) {
        SavedFrame frame = coroutine->frames[i];
        frame.returns.context = NULL;
        frame.returns.stack_pointer += jump->stack_pointer - coroutine->frames[ended].returns.stack_pointer;
        stack_push(frame.function, i ? frame.site : stack->switch_site, frame.returns, frame.kind,
                   frame.opens_scope);
    }
    coroutine_free(coroutine);
    return ended > 0;
}

/* By its return address a coroutine is only guessed, so it stays suspended too. */
static bool resume_suspended(const Jump *jump, Lookup lookup) {
    uint64_t key = lookup == BY_STACK_POINTER ? jump->stack_pointer : jump->target->address;
    const Suspension *known = table_find(&suspensions, key, lookup, 0);
    Coroutine *found = known ? known->coroutine : NULL;
    if (!found)
        return false;
    Coroutine *copy = arena_borrow(&counts_arena, coroutine_size(found->depth));
    copy->depth = found->depth;
    for (size_t i = 0; i < found->depth; i++)
        copy->frames[i] = found->frames[i];
    if (lookup == BY_STACK_POINTER)
        coroutine_free(found);
    return resume(jump, copy, lookup);
}

/* Go's scheduler idles on top of the goroutine that it last ran, which another thread may take up. */
static bool resume_from(Stack *other, void *jump) {
    if (other == stack || !other->in_coroutine || other->coroutine_moved)
        return false;
    other->coroutine_moved = resume(jump, coroutine_copy(other), BY_STACK_POINTER);
    return other->coroutine_moved;
}

/* A function that has pushed arguments or called alloca since lands above where its callee would return. */
static bool lands_above(const Jump *jump, const Frame *frame) {
    return frame->returns.function->family == jump->target->function->family &&
           frame->returns.stack_pointer < jump->stack_pointer &&
           jump->stack_pointer < frame_at(frame, -1)->returns.stack_pointer;
}

/* Looks in the current stack, and in those that signals interrupted on the way to it. */
static bool unwind_stack(const Jump *jump, bool exactly) {
    for (Stack *owner = stack; owner; owner = owner->interrupted) {
        for (Frame *frame = owner->top; frame != owner->bottom; frame = frame_at(frame, -1)) {
            if (frame->kind != FRAME_CALLED ||
                !(exactly ? lands_at(jump, &frame->returns, BY_STACK_POINTER) : lands_above(jump, frame)))
                continue;
            size_t depth = frame_depth(owner, frame);
            for (; stack != owner; running.from = &no_segment)
                threads_end_handler();
            if (stack->in_coroutine && depth <= stack->own_depth)
                suspend();
            pop_to(depth - 1);
            return true;
        }
    }
    return false;
}

bool unwind_to(Segment *site, const Segment *target, uint64_t stack_pointer) {
    Jump jump = {site, target, stack_pointer};
    return !target->is_entry &&
           (unwind_stack(&jump, true) || resume_suspended(&jump, BY_STACK_POINTER) ||
            threads_find_stack(resume_from, &jump) || unwind_stack(&jump, false) ||
            (stack->in_coroutine && resume(&jump, coroutine_copy(stack), BY_RETURN_ADDRESS)) ||
            resume_suspended(&jump, BY_RETURN_ADDRESS));
}
