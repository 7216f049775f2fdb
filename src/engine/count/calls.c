#include "engine/count/calls.h"

#include "engine/count/known_calls.h"
#include "engine/count/threads.h"
#include "engine/count/unwind.h"

/* As LARGEST_FRAME, for a jump between functions. It allows for what stubs and thunks push. */
enum { LARGEST_FRAME_AT_TAIL_CALL = 256 };

enum { UNUSUAL_TRAITS = FUNCTION_FORWARDS | FUNCTION_STARTS_COUNTING | FUNCTION_STOPS_COUNTING };

static __attribute__((noinline)) Function *find_callee(Segment *segment) {
    bool own = segment->function->name || (options.simulates && segment->function->object);
    return segment->callee = own ? segment->function : function_without_symbol(segment);
}

ALWAYS_INLINE Function *callee_of(Segment *segment) {
    return segment->callee ? segment->callee : find_callee(segment);
}

/* A call counts if its callee does. */
ALWAYS_INLINE void count_call(Arc *arc, const Frame *frame) {
    if (arc && frame->inside && stack->enabled)
        arc->calls++;
}

ALWAYS_INLINE void push_call(Segment *site, Segment *target, Return returns, FrameKind kind) {
    Frame *frame = stack_push(callee_of(target), site, returns, kind, target->opens);
    count_call(frame->arc, frame);
}

/* The function's frame in the chain of tail calls on top of the stack, or NULL. */
static Frame *find_in_chain(const Function *function) {
    for (Frame *frame = stack->top; function->running; frame = frame_at(frame, -1)) {
        if (frame->node->function == function)
            return frame;
        if (frame->kind == FRAME_CALLED)
            break;
    }
    return NULL;
}

/* Functions can tail-call one another for ever in a stack that does not grow, and so must this one. */
static void tail_call(Segment *site, Segment *target, bool is_call) {
    Function *callee = callee_of(target);
    const Frame *earlier = find_in_chain(callee);
    if (earlier && !is_call) {
        while (stack->top != earlier)
            stack_pop();
        return;
    }
    Arc *arc = options.calls ? arc_of_call(site, stack->top->node->function, callee) : NULL;
    if (earlier && stack->top->kind == FRAME_REPEATED)
        stack_pop();
    const Frame *frame = stack_push(callee, site, stack->top->returns,
                                    earlier ? FRAME_REPEATED : FRAME_TAIL_CALLED, target->opens);
    if (is_call)
        count_call(arc, frame);
}

static bool is_in_other_section(const Function *one, const Function *other) {
    return one->in_text != other->in_text || (one->in_text && one->object != other->object);
}

/* Gives the target a frame of its own, unless it belongs in the top one. */
static void follow_jump(Segment *site, Segment *target, bool through_stub) {
    const Frame *top = stack->top;
    const Function *owner = top->node->function;
    if (top == stack->bottom) {
        stack_push(callee_of(target), &no_segment, top->returns, FRAME_CALLED, target->opens);
    } else if (owner->traits & FUNCTION_FORWARDS && owner != target->function) {
        Frame forwarder = *top;
        stack_pop();
        if (forwarder.kind == FRAME_CALLED)
            push_call(forwarder.site, target, forwarder.returns, FRAME_CALLED);
        else
            tail_call(forwarder.site, target, true);
    } else if (through_stub || is_in_other_section(owner, target->function) ||
               (target->is_entry && (callee_of(target) != owner || (target->opens && !top->opens_scope)))) {
        tail_call(site, target, true);
    } else if (options.simulates && owner->family != target->function->family) {
        tail_call(site, target, false);
    }
}

static bool stays_in_frame(const Segment *site, const Segment *target, bool within_function) {
    uint64_t depth = stack->top->returns.stack_pointer - running.stack_pointer;
    bool resumes = site->ending == ENDING_RETURN && target->function->name && !target->is_entry;
    return !resumes && !stack->next_goroutine &&
           depth - 1 < (within_function ? LARGEST_FRAME : LARGEST_FRAME_AT_TAIL_CALL);
}

static Return return_of_coroutine(void) {
    return (Return){.stack_pointer = running.stack_pointer + sizeof(uint64_t), .after = &no_segment};
}

/* Most indirect jumps are tail calls or stay in their function. The others leave frames, or the stack. */
static void follow_indirect_jump(Segment *site, Segment *target, bool through_stub) {
    bool within_function =
        site->ending != ENDING_RETURN && site->function->family == target->function->family;
    /* Where an outermost frame starts is not known, but a signal handler can leave its stack from there. */
    bool is_outermost = stack->top->returns.stack_pointer == NO_STACK_POINTER;
    /* Jumps between generated code and its runtime leave the whole frame on the stack. */
    bool is_generated = !target->function->object || (!site->function->object && site->instruction_count);
    bool keeps_frame = within_function || (is_generated && !site->loads_stack);
    bool stays =
        is_outermost ? !(stack->interrupted && site->moves_stack) : stays_in_frame(site, target, keeps_frame);
    /* All code without symbols seems to be one function. */
    bool may_switch = !within_function || (!target->function->name && site->moves_stack);
    /* A tail call may drop arguments that were passed on the stack. */
    may_switch &= site->ending == ENDING_RETURN || site->loads_stack || target->follows_call ||
                  running.stack_pointer - stack->top->returns.stack_pointer > MOST_POPPED;
    if (!stays && unwind_to(site, target, running.stack_pointer, is_outermost)) {
        site = &no_segment;
    } else if (!stays && !is_outermost && may_switch) {
        if (target->follows_call)
            unwind_lose_track();
        unwind_start_coroutine(site);
        push_call(stack->switch_site, target, return_of_coroutine(), FRAME_CALLED);
    }
    follow_jump(site, target, through_stub);
}

/* Makes the top frame that of the target's function, if that is in the chain of tail calls on top. */
static bool pop_chain_to(const Segment *target) {
    const Frame *frame = stack->top;
    for (; frame->node->function->family != target->function->family; frame = frame_at(frame, -1))
        if (frame->kind == FRAME_CALLED)
            return false;
    while (stack->top != frame)
        stack_pop();
    return true;
}

/* A return to another place than the call's is a jump, as in a retpoline, setcontext or a switch of
 * coroutines. */
static void follow_odd_return(Segment *site, Segment *target) {
    if (stack->goroutine && stack->in_coroutine && stack->top->returns.after->end == target->address)
        unwind_move_goroutine(running.stack_pointer);
    uint64_t expected = stack->top->returns.stack_pointer;
    /* A callee may pop its arguments, and a helper of generated code may build its caller's frame. */
    uint64_t popped = running.stack_pointer - expected;
    if (stack->top->returns.after->end == target->address &&
        (target->function->object ? popped <= LARGEST_FRAME_AT_TAIL_CALL
                                  : popped + LARGEST_FRAME < 2 * (uint64_t)LARGEST_FRAME)) {
        stack_pop_call();
        return;
    }
    bool ends_call =
        stack->top != stack->bottom && (expected == running.stack_pointer || expected == NO_STACK_POINTER);
    if (ends_call && stack->top->in_doubt && target->follows_call)
        unwind_lose_track();
    if (ends_call)
        stack_pop_call();
    stack->in_coroutine &= frame_depth(stack, stack->top) > stack->own_depth;
    if (!ends_call || target->is_entry || !target->function->name || !pop_chain_to(target))
        follow_indirect_jump(site, target, false);
}

/* They count for the instruction that called them. */
static void charge_stubs(Segment *site) {
    running.totals[COLUMN_INSTRUCTIONS] += running.stub_instructions;
    if (!segment_is_lumped(site))
        segment_for_stubs(site, stack->context)->runs += running.stub_instructions;
    running.stub_instructions = 0;
    if (!running.stub_jumps)
        return;
    site->stubs->guarded_runs += running.stub_jumps;
    site->stubs->events[0].misses[0] += running.stub_mispredictions;
    running.totals[COLUMN_INDIRECT_BRANCHES] += running.stub_jumps;
    running.totals[COLUMN_INDIRECT_BRANCHES + 1] += running.stub_mispredictions;
    running.stub_jumps = running.stub_mispredictions = 0;
}

static void follow(Segment *site, Segment *target, bool through_stub) {
    if (site->ending == ENDING_CALL) {
        push_call(site, target, return_of(site), FRAME_CALLED);
    } else if (site->ending == ENDING_RETURN && stack_returns_to(target->address)) {
        stack_pop_call();
        /* A coroutine that was started by a call has ended, and its starter has yet to switch back. */
        if (stack->in_coroutine && frame_depth(stack, stack->top) == stack->own_depth)
            stack_push(callee_of(target), stack->switch_site, return_of_coroutine(), FRAME_CALLED,
                       target->opens);
        /* After a call that a signal handler made up, a transfer may still be under way. */
        if (target->is_entry || stack->top->node->function->traits & FUNCTION_FORWARDS)
            follow_jump(&no_segment, target, false);
    } else if (site->ending == ENDING_RETURN) {
        follow_odd_return(site, target);
    } else if (site->ending == ENDING_INDIRECT_JUMP) {
        follow_indirect_jump(site, target, through_stub);
    } else {
        follow_jump(site, target, through_stub);
    }
}

static __attribute__((noinline)) void make_slots(Context *context, Function *function) {
    context_make_slots(context, function);
    running.slots = context->slots->runs;
}

ALWAYS_INLINE void run_in(Context *context, Segment *segment) {
    running.from = &no_segment;
    if (!segment->lump) {
        running.context = context;
        if (segment->context != context)
            segment_move(segment, context);
        return;
    }
    running.context = (Context *)(uintptr_t)segment->lump;
    if (!segment->slot)
        return;
    Slots *slots = context->slots;
    if (slots && slots->function == segment->function && slots->runs[0] >= segment->function->slot_count)
        running.slots = slots->runs;
    else
        make_slots(context, segment->function);
}

ALWAYS_INLINE bool is_stub(const Function *function) {
    return function->traits & FUNCTION_IS_STUB;
}

static __attribute__((noinline)) void enter_in_any_way(Segment *target) {
    const KnownCall *known = short_call(stack->top);
    Context *stub_caller = known && is_stub(known->target->callee) ? known->caller : NULL;
    known_calls_complete_frames();
    uint8_t stub_kind = stack->top->kind;
    Segment *site = running.from;
    running.from = &no_segment;
    uint64_t stub_instructions = running.stub_instructions;
    bool through_stub = stub_instructions != 0;
    if (through_stub && site->instruction_count)
        charge_stubs(site);
    stack_charge();
    Context *before = stack->steady;
    const Frame *caller = stack->top;
    if (!stack->counting)
        threads_drop_uncounted();
    if (options.follows_calls)
        follow(site, target, through_stub);
    const Frame *top = stack->top;
    Context *context = stack->context = stack_context_of(top, target);
    if (stack->counting != context_counts(context))
        threads_set_counting(!stack->counting);
    const Function *owner = context->node->function;
    stack->steady = context->state == STATE_INSIDE && (!(owner->traits & UNUSUAL_TRAITS) || is_stub(owner))
                        ? context
                        : NULL;
    if (before && stack->steady && !target->opens) {
        /* A known call is counted as a call, which a jump into the middle of a function must not be. */
        bool may_count = !options.calls || target->is_entry ||
                         (site->ending == ENDING_JUMP && (through_stub || is_stub(owner)));
        bool is_tail_call =
            top->kind == FRAME_TAIL_CALLED && frame_at(top, -1) == caller && top->site == site && may_count;
        if (site->ending == ENDING_CALL || is_tail_call)
            known_calls_add(top, target, before, stub_instructions);
        else if (stub_caller && !is_stub(owner) && top == caller && top->kind == stub_kind)
            known_calls_add(top, target, stub_caller, stub_instructions);
    }
    run_in(context, target);
}

/* Whether the function may be in the chain of tail calls that ends in a frame. */
ALWAYS_INLINE bool may_be_in_chain(CallMode mode, const Frame *frame, const Function *function) {
    for (; short_call(frame); frame = frame_below(mode, frame)) {
        if (short_call(frame)->target->callee == function)
            return true;
        if (short_call(frame)->return_address)
            return false;
    }
    return function->running != 0;
}

/* The functions below are short ways between steady contexts. Each says whether it has followed the transfer,
 * and changes nothing if the case is another. */
ALWAYS_INLINE bool repeat_call(CallMode mode, const Segment *target) {
    const Segment *site = running.from;
    const Frame *top = stack->top;
    KnownCall *call = known_call_find(mode, site, target, stack->steady);
    if (!call || top == stack->last)
        return false;
    uint64_t stack_pointer = running.stack_pointer + sizeof(uint64_t);
    if (!call->return_address) {
        if (may_be_in_chain(mode, top, target->callee) ||
            (site->ending != ENDING_JUMP && !stays_in_frame(site, target, false)))
            return false;
        stack_pointer = top->returns.stack_pointer;
    }
    known_call_open(mode, call, stack->steady, stack_pointer);
    return true;
}

/* With simulation a stub has a frame, whose place the target takes. */
ALWAYS_INLINE bool repeat_forwarding(CallMode mode, const Segment *target) {
    const Frame *top = stack->top;
    if (running.from->ending != ENDING_INDIRECT_JUMP || !is_stub(running.from->function) ||
        !short_call(top) || short_call(top)->target->callee != running.from->function)
        return false;
    KnownCall *call = known_call_find(mode, short_call(top)->site, target, short_call(top)->caller);
    if (!call || (!call->return_address && may_be_in_chain(mode, frame_below(mode, top), target->callee)))
        return false;
    uint64_t stack_pointer = top->returns.stack_pointer;
    known_call_close(mode);
    known_call_open(mode, call, stack->steady, stack_pointer);
    return true;
}

ALWAYS_INLINE bool return_from_short_frames(CallMode mode, const Segment *target) {
    if (running.from->ending != ENDING_RETURN)
        return false;
    const Frame *called = stack->top;
    while (short_call(called) && !short_call(called)->return_address)
        called = frame_below(mode, called);
    if (!short_call(called) || short_call(called)->return_address != target->address ||
        called->returns.stack_pointer != running.stack_pointer || target->is_entry)
        return false;
    do
        known_call_close(mode);
    while (stack->top >= called);
    return true;
}

ALWAYS_INLINE bool return_plainly(const Segment *target) {
    known_calls_complete_frames();
    const Frame *top = stack->top;
    Context *context = top->returns.context;
    const Frame *called = top->kind == FRAME_CALLED ? top : frame_at(top, -1);
    if (!stack_returns_to(target->address) || !context || context->task != stack->task || target->is_entry ||
        running.stub_instructions || !stack->steady ||
        (called != top && (called->kind != FRAME_CALLED || called->node->function->traits & UNUSUAL_TRAITS)))
        return false;
    stack_charge();
    while (stack->top >= called)
        stack_close_frame();
    stack->context = stack->steady = context;
    return true;
}

static __attribute__((noinline)) void enter_after_transfer(Segment *segment) {
    CallMode mode = call_mode();
    Ending ending = running.from->ending;
    if (ending == ENDING_RETURN ? return_from_short_frames(mode, segment) || return_plainly(segment)
                                : repeat_forwarding(mode, segment) || repeat_call(mode, segment))
        run_in(stack->steady, segment);
    else
        enter_in_any_way(segment);
}

void calls_enter(Segment *segment) {
    if (running.from != &no_segment)
        enter_after_transfer(segment);
    else if (running.context && stack->steady)
        run_in(stack->steady, segment);
    else
        enter_in_any_way(segment);
}

/* Defines a SegmentEntry that tries one short way first, with constants for its mode. */
#define DEFINE_ENTRY(name, width, notes_recursion, condition)                                                \
    static void name(Segment *segment) {                                                                     \
        const CallMode mode = {width, notes_recursion};                                                      \
        if (condition)                                                                                       \
            run_in(stack->steady, segment);                                                                  \
        else                                                                                                 \
            calls_enter(segment);                                                                            \
    }

#define DEFINE_ENTRIES(name, ...)                                                                            \
    DEFINE_ENTRY(name##_called, __VA_ARGS__, repeat_forwarding(mode, segment) || repeat_call(mode, segment)) \
    DEFINE_ENTRY(name##_returned, __VA_ARGS__, return_from_short_frames(mode, segment))

DEFINE_ENTRIES(narrow, 1, false)
DEFINE_ENTRIES(narrow_noting, 1, true)
DEFINE_ENTRIES(wide, COLUMN_BRANCHES, false)
DEFINE_ENTRIES(wide_noting, COLUMN_BRANCHES, true)

SegmentEntry *calls_choose_entry(const Segment *segment) {
    static SegmentEntry *const entries[2][2][2] = {
        {{narrow_called, narrow_returned}, {narrow_noting_called, narrow_noting_returned}},
        {{wide_called, wide_returned}, {wide_noting_called, wide_noting_returned}},
    };
    CallMode mode = call_mode();
    Ending arrival = running.from->ending;
    if (mode.width > COLUMN_BRANCHES || (arrival < ENDING_CALL && !segment->is_entry))
        return calls_enter;
    return entries[mode.width > 1][mode.notes_recursion][arrival == ENDING_RETURN];
}

void calls_drop_last_segment(void) {
    Segment *last = running.from;
    uint64_t *runs = last->slot ? &running.slots[last->slot] : last->lump ? &(uint64_t){1} : &last->runs;
    if (*runs == 0)
        return;
    --*runs;
    running.totals[COLUMN_INSTRUCTIONS] -= segment_count(last, COLUMN_INSTRUCTIONS);
}

/* A handler may send the program elsewhere. Go's makes a goroutine call a function, and those of threads in
 * user space return into one that an earlier signal interrupted. */
void calls_leave_handler(uint64_t address, uint64_t stack_pointer) {
    static Segment jump = {.function = &no_function, .ending = ENDING_INDIRECT_JUMP};
    bool moves_stack = !stack->interrupted || stack_pointer != stack->interrupted_stack_pointer;
    if (!options.follows_calls || (!moves_stack && address == stack->interrupted_address)) {
        if (stack->interrupted)
            threads_end_handler();
        return;
    }
    if (stack->interrupted)
        unwind_leave_handler(moves_stack);
    stack->steady = NULL;
    running.context = NULL;
    running.stack_pointer = stack_pointer;
    /* At the same stack pointer it is in the same frame, however large that is. */
    running.from = moves_stack ? &jump : &no_segment;
}
