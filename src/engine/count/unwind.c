#include "engine/count/unwind.h"

/* A coroutine is resumed in one of its innermost frames: the others are those of the switch itself. */
enum { RESUMABLE_FRAMES = 16 };

/* From one frame to the next, the stack pointer falls by less than this. */
enum { LARGEST_STACK = 1 << 30 };

typedef struct {
    Function *function;
    Segment *site;
    Return returns;
    uint8_t kind;
    bool opens_scope;
    bool in_doubt;
} SavedFrame;

/* One that has ended is suspended like any other, and is freed once later ones have taken all its keys. */
typedef struct {
    uint32_t depth;
    uint32_t keys; /* how many Suspensions lead to it */
    SavedFrame frames[];
} Coroutine;

/* The key is a goroutine, or else the stack pointer and the family of a place at which a call returns. */
typedef struct {
    Entry entry;
    Coroutine *coroutine;
} Suspension;

static Table suspensions = {.arena = &counts_arena, .entry_size = sizeof(Suspension)};

static bool lost_track;

static size_t coroutine_size(size_t depth) {
    return sizeof(Coroutine) + depth * sizeof(SavedFrame);
}

/* Of the frames above the first `own_depth`. */
static Coroutine *coroutine_copy(const Stack *owner, size_t own_depth) {
    size_t depth = frame_depth(owner, owner->top) - own_depth;
    Coroutine *coroutine = arena_borrow(&counts_arena, coroutine_size(depth));
    coroutine->depth = (uint32_t)depth;
    for (size_t i = 0; i < depth; i++) {
        const Frame *frame = frame_at(owner->bottom, (ptrdiff_t)(own_depth + 1 + i));
        coroutine->frames[i] = (SavedFrame){frame->node->function, frame->site,        frame->returns,
                                            frame->kind,           frame->opens_scope, frame->in_doubt};
    }
    /* One that was started by a direct jump must not return where its starter would. */
    SavedFrame *first = coroutine->frames;
    if (depth > 1 && first->kind != FRAME_CALLED) {
        first->kind = FRAME_CALLED;
        first->returns = (Return){first[1].returns.stack_pointer + MOST_POPPED, &no_segment, NULL};
    }
    return coroutine;
}

static void coroutine_free(Coroutine *coroutine) {
    arena_release(&counts_arena, coroutine, coroutine_size(coroutine->depth));
}

static size_t first_resumable(const Coroutine *coroutine) {
    return coroutine->depth > RESUMABLE_FRAMES ? coroutine->depth - RESUMABLE_FRAMES : 1;
}

static Suspension *suspension_at(const Return *returns) {
    return table_add(&suspensions, returns->stack_pointer, returns->after->function->family, 0);
}

static void set_suspension(Suspension *suspension, Coroutine *coroutine) {
    Coroutine *earlier = suspension->coroutine;
    suspension->coroutine = coroutine;
    coroutine->keys++;
    if (earlier && --earlier->keys == 0)
        coroutine_free(earlier);
}

/* Where two coroutines wait at the same place, either the earlier has ended or they share their stack by
 * copying it. So the innermost frame that tells them apart is in doubt, until it returns as it should. */
static void compare_with_earlier(Coroutine *coroutine) {
    SavedFrame *frame = &coroutine->frames[coroutine->depth - 1];
    const Coroutine *earlier = suspension_at(&frame->returns)->coroutine;
    const SavedFrame *other = earlier ? &earlier->frames[earlier->depth - 1] : NULL;
    if (!other || other->returns.stack_pointer != frame->returns.stack_pointer)
        return;
    while (frame->returns.after->end == other->returns.after->end) {
        if (--frame == coroutine->frames || other-- == earlier->frames)
            return;
    }
    frame->in_doubt = true;
}

static void remember(Coroutine *coroutine) {
    if (!stack->goroutine && coroutine->depth > 1)
        compare_with_earlier(coroutine);
    if (stack->goroutine)
        set_suspension(table_add(&suspensions, 0, 0, stack->goroutine), coroutine);
    for (size_t i = first_resumable(coroutine); !stack->goroutine && i < coroutine->depth; i++)
        set_suspension(suspension_at(&coroutine->frames[i].returns), coroutine);
    if (coroutine->keys == 0)
        coroutine_free(coroutine);
}

/* The caller then owns it. */
static Coroutine *take(Suspension *found) {
    Coroutine *coroutine = found->coroutine;
    found->coroutine = NULL;
    for (size_t i = first_resumable(coroutine); coroutine->keys > 1 && i < coroutine->depth; i++) {
        Suspension *other = suspension_at(&coroutine->frames[i].returns);
        if (other->coroutine == coroutine)
            other->coroutine = NULL;
    }
    return coroutine;
}

static void pop_to(size_t depth) {
    while (stack->top != frame_at(stack->bottom, (ptrdiff_t)depth))
        stack_pop();
}

/* A coroutine that was started by a call or a direct jump shows only by a gap in the stack pointers, which
 * must not be that of a large frame. Gives the number of frames below the innermost such coroutine, or
 * `depth` if there is none above that many. */
static size_t find_unnoticed(size_t depth, int64_t largest_frame) {
    const Frame *first = frame_at(stack->bottom, (ptrdiff_t)depth + 1);
    for (const Frame *frame = stack->top; frame > first && !stack->goroutine; frame = frame_at(frame, -1)) {
        const Frame *below = frame_at(frame, -1);
        bool by_jump = below->kind != FRAME_CALLED;
        bool loaded = frame->site->loads_stack || (by_jump && below->site->loads_stack);
        int64_t gap = (int64_t)(below->returns.stack_pointer - frame->returns.stack_pointer);
        if (below->returns.stack_pointer != NO_STACK_POINTER &&
            (gap < -MOST_POPPED || gap > (loaded ? MOST_POPPED : largest_frame)))
            return frame_depth(stack, below) - by_jump;
    }
    return depth;
}

/* Suspends each such coroutine above the depth. Gives the site that started the outermost, or NULL. */
static Segment *suspend_unnoticed(size_t depth, int64_t largest_frame) {
    Segment *site = NULL;
    for (size_t below; (below = find_unnoticed(depth, largest_frame)) > depth; pop_to(below)) {
        site = frame_at(stack->bottom, (ptrdiff_t)below + 1)->site;
        remember(coroutine_copy(stack, below));
    }
    return site;
}

static void suspend(void) {
    if (!stack->coroutine_moved) {
        suspend_unnoticed(stack->own_depth, LARGEST_STACK);
        remember(coroutine_copy(stack, stack->own_depth));
    }
    pop_to(stack->own_depth);
    stack->in_coroutine = stack->coroutine_moved = false;
}

void unwind_start_coroutine(Segment *site) {
    if (stack->in_coroutine) {
        suspend();
    } else {
        Segment *starter = suspend_unnoticed(0, LARGEST_STACK);
        stack->switch_site = starter ? starter : site;
    }
    stack->in_coroutine = true;
    stack->coroutine_moved = false;
    stack->own_depth = frame_depth(stack, stack->top);
}

/* Stands for code of an unknown function, which a signal has interrupted. */
static const Segment *segment_ending_at(uint64_t address) {
    typedef struct {
        Entry entry;
        Segment *segment;
    } Interruption;
    static Table interruptions = {.arena = &counts_arena, .entry_size = sizeof(Interruption)};
    Interruption *known = table_add(&interruptions, address, 0, 0);
    if (!known->segment) {
        known->segment = arena_allocate(&counts_arena, sizeof(Segment));
        *known->segment = (Segment){.function = &no_function, .end = address};
    }
    return known->segment;
}

void unwind_leave_handler(bool resumable) {
    Return returns = {stack->interrupted_stack_pointer, segment_ending_at(stack->interrupted_address), NULL};
    threads_end_handler();
    Segment *site = running.from;
    running.from = &no_segment;
    running.stub_instructions = running.stub_jumps = running.stub_mispredictions = 0;
    running.context = NULL;
    stack->steady = NULL;
    /* The function at the address is not known yet, so a call to it gets a frame that it will take over. */
    if (site->ending == ENDING_CALL)
        stack_push(&no_function, site, return_of(site), FRAME_CALLED, false);
    else if (site->ending == ENDING_RETURN && stack_returns_to(returns.after->end))
        stack_pop_call();
    if (resumable)
        stack_push(&no_function, &no_segment, returns, FRAME_CALLED, false);
}

typedef struct {
    Segment *site;
    const Segment *target;
    uint64_t stack_pointer;
} Jump;

typedef bool Landing(const Jump *jump, const Return *returns);

static bool lands_at_address(const Jump *jump, const Return *returns) {
    return returns->after->end == jump->target->address;
}

static bool lands_at_stack_pointer(const Jump *jump, const Return *returns) {
    return returns->stack_pointer == jump->stack_pointer;
}

/* Whether the jump goes on where the frame would have returned, or elsewhere in the same function. */
static bool lands_at(const Jump *jump, const Return *returns) {
    return lands_at_stack_pointer(jump, returns) &&
           (returns->after->function->family == jump->target->function->family ||
            lands_at_address(jump, returns));
}

/* The number of frames below the innermost that the jump ends, or 0. */
static size_t find_landing(const Jump *jump, const Coroutine *coroutine, Landing *lands) {
    size_t kept = coroutine->depth ? coroutine->depth - 1 : 0;
    while (kept > 0 &&
           !(coroutine->frames[kept].kind == FRAME_CALLED && lands(jump, &coroutine->frames[kept].returns)))
        kept--;
    return kept;
}

/* Whether a frame in doubt is another coroutine's. With simulation the program is far ahead, so its stack
 * cannot tell. */
static bool is_mistaken(const Jump *jump, const Coroutine *coroutine, size_t kept) {
    for (const SavedFrame *frame = coroutine->frames; frame < coroutine->frames + kept; frame++)
        if (frame->in_doubt && !options.simulates && frame->returns.after->function != &no_function &&
            ((const uint64_t *)frame->returns.stack_pointer)[-1] != frame->returns.after->end)
            return true;
    return coroutine->frames[kept].in_doubt && jump->target->follows_call &&
           !lands_at_address(jump, &coroutine->frames[kept].returns);
}

/* The frames of C code that a goroutine has called lie on another stack, which has not moved. */
static void move_with_stack(Return *returns, uint64_t from, uint64_t to) {
    if (returns->stack_pointer - from < LARGEST_STACK)
        returns->stack_pointer += to - from;
}

/* Restores the first frames of a coroutine, on its stack as that lies now, and frees it. */
static bool resume(const Jump *jump, Coroutine *coroutine, size_t kept) {
    lost_track |= kept > 0 && is_mistaken(jump, coroutine, kept);
    if (kept > 0)
        unwind_start_coroutine(jump->site);
    for (size_t i = 0; i < kept; i++) {
        SavedFrame frame = coroutine->frames[i];
        frame.returns.context = NULL;
        move_with_stack(&frame.returns, coroutine->frames[kept].returns.stack_pointer, jump->stack_pointer);
        stack_push(frame.function, i ? frame.site : stack->switch_site, frame.returns, frame.kind,
                   frame.opens_scope)
            ->in_doubt = frame.in_doubt;
    }
    coroutine_free(coroutine);
    return kept > 0;
}

/* A suspended coroutine has ended if the running one has its stack. */
static bool is_overwritten(const Coroutine *coroutine) {
    for (const Stack *owner = stack; owner; owner = owner->interrupted) {
        const Frame *first = frame_at(owner->bottom, (ptrdiff_t)owner->own_depth + 1);
        if (owner->in_coroutine && first <= owner->top &&
            first->returns.stack_pointer == coroutine->frames[0].returns.stack_pointer)
            return true;
    }
    return false;
}

static bool resume_suspended(const Jump *jump, uint64_t family) {
    Suspension *found = table_find(&suspensions, jump->stack_pointer, family, 0);
    if (!found || !found->coroutine || is_overwritten(found->coroutine))
        return false;
    size_t kept = find_landing(jump, found->coroutine, lands_at);
    return kept > 0 && resume(jump, take(found), kept);
}

/* A scheduler may idle on top of the coroutine that it last ran, while another thread takes that up. */
static bool may_have_moved(const Stack *other) {
    return other != stack && other->in_coroutine && !other->coroutine_moved;
}

static bool resume_from(Stack *other, void *jump) {
    if (!may_have_moved(other))
        return false;
    Coroutine *coroutine = coroutine_copy(other, other->own_depth);
    return other->coroutine_moved = resume(jump, coroutine, find_landing(jump, coroutine, lands_at));
}

static bool take_goroutine_from(Stack *other, void *taken) {
    if (!may_have_moved(other) || other->goroutine != stack->goroutine)
        return false;
    *(Coroutine **)taken = coroutine_copy(other, other->own_depth);
    return other->coroutine_moved = true;
}

void unwind_announce_goroutine(uint64_t goroutine, uint64_t unused) {
    (void)unused;
    stack->next_goroutine = goroutine;
}

void unwind_move_goroutine(uint64_t stack_pointer) {
    uint64_t from = stack->top->returns.stack_pointer;
    for (Frame *frame = stack->top; frame_depth(stack, frame) > stack->own_depth; frame = frame_at(frame, -1))
        move_with_stack(&frame->returns, from, stack_pointer);
}

/* It goes on where it called the scheduler, or in the function that has recovered from a panic. */
static bool resume_goroutine(const Jump *jump) {
    if (stack->in_coroutine)
        suspend();
    stack->goroutine = stack->next_goroutine;
    stack->next_goroutine = 0;
    Suspension *found = table_find(&suspensions, 0, 0, stack->goroutine);
    Coroutine *coroutine = found && found->coroutine ? take(found) : NULL;
    if (!coroutine && !threads_find_stack(take_goroutine_from, (void *)&coroutine))
        return false;
    size_t kept = find_landing(jump, coroutine, lands_at_address);
    kept = kept ? kept : find_landing(jump, coroutine, lands_at_stack_pointer);
    return resume(jump, coroutine, kept);
}

/* A function that has pushed arguments or called alloca since lands above where its callee would return. */
static bool lands_above(const Jump *jump, const Stack *owner, const Frame *frame) {
    uint64_t start = frame_at(frame, -1)->returns.stack_pointer;
    if (start == NO_STACK_POINTER && frame->returns.stack_pointer < owner->interrupted_stack_pointer)
        start = owner->interrupted_stack_pointer;
    return frame->returns.after->function->family == jump->target->function->family &&
           frame->returns.stack_pointer < jump->stack_pointer && jump->stack_pointer < start;
}

/* Whether a handler jumps back into the very frame that its signal interrupted. */
static bool lands_in_interrupted(const Jump *jump, const Stack *handler) {
    const Frame *top = handler->interrupted->top;
    return top->node->function->family == jump->target->function->family &&
           handler->interrupted_stack_pointer <= jump->stack_pointer &&
           jump->stack_pointer < top->returns.stack_pointer;
}

/* Leaves any handlers above the stack, and ends all but its first frames. */
static void unwind_frames(const Stack *owner, size_t kept) {
    while (stack != owner)
        unwind_leave_handler(true);
    if (stack->in_coroutine && kept < stack->own_depth)
        suspend();
    /* These frames end anyway, so it does no harm to take a large one for a coroutine. */
    if (!suspend_unnoticed(kept, LARGEST_STACK))
        suspend_unnoticed(kept, LARGEST_FRAME);
    pop_to(kept);
}

/* Looks in the current stack, and in those that signals interrupted on the way to it. */
static bool unwind_stack(const Jump *jump, bool exactly) {
    for (Stack *owner = stack, *handler = NULL; owner; handler = owner, owner = owner->interrupted) {
        for (Frame *frame = owner->top; frame != owner->bottom; frame = frame_at(frame, -1)) {
            if (frame->kind == FRAME_CALLED &&
                (exactly ? lands_at(jump, &frame->returns) : lands_above(jump, owner, frame))) {
                unwind_frames(owner, frame_depth(owner, frame) - 1);
                return true;
            }
        }
        if (handler && !exactly && lands_in_interrupted(jump, handler)) {
            unwind_frames(owner, frame_depth(owner, owner->top));
            return true;
        }
    }
    return false;
}

bool unwind_to(Segment *site, const Segment *target, uint64_t stack_pointer, bool exactly) {
    Jump jump = {site, target, stack_pointer};
    /* Go ends a thread by resuming the thread's own stack as if that were a goroutine. */
    if (stack->next_goroutine)
        return resume_goroutine(&jump) || unwind_stack(&jump, true);
    return !target->is_entry &&
           (unwind_stack(&jump, true) || resume_suspended(&jump, target->function->family) ||
            resume_suspended(&jump, no_function.family) || threads_find_stack(resume_from, &jump) ||
            (!exactly && unwind_stack(&jump, false)));
}

/* A just-in-time compiler rewrites the frames of its code, which is no switch of stacks. If the first missing
 * frame lies above such code, later ones may be missing for the same reason. */
void unwind_lose_track(void) {
    static bool rewrites_frames;
    for (Frame *frame = stack->top; !lost_track && !rewrites_frames && frame != stack->bottom;
         frame = frame_at(frame, -1))
        rewrites_frames = !frame->site->function->object && frame->site != &no_segment;
    lost_track |= !rewrites_frames;
}

bool unwind_has_lost_track(void) {
    return lost_track;
}
