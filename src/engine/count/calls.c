#include "engine/count/calls.h"

#include "engine/count/threads.h"
#include "engine/count/unwind.h"

/* As LARGEST_FRAME, for a jump between functions. It allows for what stubs and thunks push. */
enum { LARGEST_FRAME_AT_TAIL_CALL = 256 };

enum { UNUSUAL_TRAITS = FUNCTION_FORWARDS | FUNCTION_STARTS_COUNTING | FUNCTION_STOPS_COUNTING };

#define INLINE static inline __attribute__((always_inline))

static __attribute__((noinline)) Function *find_callee(Segment *segment) {
    bool own = segment->function->name || (options.simulates && segment->function->object);
    return segment->callee = own ? segment->function : function_without_symbol(segment);
}

INLINE Function *callee_of(Segment *segment) {
    return segment->callee ? segment->callee : find_callee(segment);
}

/* A call counts if its callee does. */
INLINE void count_call(Arc *arc, const Frame *frame) {
    if (arc && frame->inside && stack->enabled)
        arc->calls++;
}

INLINE void push_call(Segment *site, Segment *target, Return returns, FrameKind kind) {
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

/* Most indirect jumps are tail calls or stay in their function. The others leave frames, or the stack. */
static void follow_indirect_jump(Segment *site, Segment *target, bool through_stub) {
    bool within_function =
        site->ending != ENDING_RETURN && site->function->family == target->function->family;
    /* Where an outermost frame starts is not known, but a signal handler can leave its stack from there. */
    bool is_outermost = stack->top->returns.stack_pointer == NO_STACK_POINTER;
    bool stays = is_outermost ? !(stack->interrupted && site->moves_stack)
                              : stays_in_frame(site, target, within_function);
    /* All code without symbols seems to be one function. */
    bool may_switch = !within_function || (!target->function->name && site->moves_stack);
    if (!stays && unwind_to(site, target, running.stack_pointer, is_outermost)) {
        site = &no_segment;
    } else if (!stays && !is_outermost && may_switch) {
        unwind_start_coroutine(site);
        Return returns = {.stack_pointer = running.stack_pointer + sizeof(uint64_t),
                          .function = &no_function};
        push_call(stack->switch_site, target, returns, FRAME_CALLED);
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
    uint64_t expected = stack->top->returns.stack_pointer;
    bool ends_call =
        stack->top != stack->bottom && (expected == running.stack_pointer || expected == NO_STACK_POINTER);
    if (ends_call)
        stack_pop_call();
    stack->in_coroutine &= frame_depth(stack, stack->top) > stack->own_depth;
    if (!ends_call || target->is_entry || !target->function->name || !pop_chain_to(target))
        follow_indirect_jump(site, target, false);
}

INLINE void move_segment(Segment *segment, Context *context) {
    if (segment->context == context)
        return;
    segment_settle(segment);
    segment->context = context;
}

/* They count for the instruction that called them. */
INLINE void charge_stubs(Segment *site) {
    if (!site->stubs)
        site->stubs = segment_for_stubs(site);
    move_segment(site->stubs, stack->context);
    site->stubs->runs += running.stub_instructions;
    running.totals[COLUMN_INSTRUCTIONS] += running.stub_instructions;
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

INLINE void run_in(Context *context, Segment *segment) {
    running.context = stack->context = context;
    running.lump = segment->lump;
    if (!segment->lump)
        move_segment(segment, context);
}

INLINE bool is_stub(const Function *function) {
    return function->traits & FUNCTION_IS_STUB;
}

/* With simulation a stub has a frame, so a site makes two calls: to the stub, and to what takes its place. */
static void remember_call(const Frame *frame, Segment *target, Context *caller, Context *callee) {
    Segment *site = frame->site;
    if (is_stub(target->function))
        site = site->stubs ? site->stubs : (site->stubs = segment_for_stubs(site));
    site->called = target;
    site->caller_context = caller;
    site->callee_context = callee;
    site->arc = frame->arc;
}

static __attribute__((noinline)) void enter_in_any_way(Segment *site, Segment *target, bool through_stub) {
    Context *before = stack->steady;
    if (!stack->counting)
        threads_drop_uncounted();
    if (options.follows_calls)
        follow(site, target, through_stub);
    const Frame *top = stack->top;
    Context *context = stack_context_of(top, target);
    if (stack->counting != context_counts(context))
        threads_set_counting(!stack->counting);
    const Function *owner = context->node->function;
    stack->steady = context->state == STATE_INSIDE && (!(owner->traits & UNUSUAL_TRAITS) || is_stub(owner))
                        ? context
                        : NULL;
    if (before && stack->steady && !target->opens) {
        if (site->ending == ENDING_CALL ||
            (site->ending == ENDING_JUMP && target->is_entry && context != before &&
             top->kind == FRAME_TAIL_CALLED && top->site == site))
            remember_call(top, target, before, context);
        else if (is_stub(before->node->function) && !is_stub(owner) && top->kind == FRAME_CALLED &&
                 top->site->ending == ENDING_CALL && top->returns.context)
            remember_call(top, target, top->returns.context, context);
    }
    run_in(context, target);
}

/* Most of a run's time outside the program goes on three cases, which the steady context gets by short ways:
 * a call that is like the last from its site, a plain return, and a segment that last ran in another context.
 * Each function that gives a context gives NULL if the case is another. */
INLINE bool is_like_last_call(const Segment *last, const Segment *target, const Context *caller) {
    return last->called == target && last->caller_context == caller &&
           (!last->arc || last->arc->callee == arc_key(target->callee));
}

INLINE Context *open_like_last_call(const Segment *last, Segment *site, Return returns, FrameKind kind) {
    stack_open_frame(last->callee_context->node, last->arc, site, returns)->kind = (uint8_t)kind;
    if (last->arc)
        last->arc->calls++;
    return last->callee_context;
}

INLINE Context *repeat_call(Segment *site, const Segment *target, FrameKind kind) {
    const Segment *last = site->called != target && site->stubs ? site->stubs : site;
    if (!is_like_last_call(last, target, stack->steady) || stack->top == stack->last ||
        (kind == FRAME_TAIL_CALLED && target->callee->running))
        return NULL;
    return open_like_last_call(last, site, kind == FRAME_CALLED ? return_of(site) : stack->top->returns,
                               kind);
}

INLINE Context *repeat_forwarding(const Segment *target) {
    const Frame *top = stack->top;
    Segment *site = top->site;
    Return returns = top->returns;
    if (!is_stub(top->node->function) || top->kind != FRAME_CALLED ||
        !is_like_last_call(site, target, returns.context))
        return NULL;
    stack_close_frame();
    return open_like_last_call(site, site, returns, FRAME_CALLED);
}

INLINE Context *return_plainly(const Segment *target) {
    const Frame *top = stack->top;
    Context *context = top->returns.context;
    if (!stack_returns_to(target->address) || !context || context->task != stack->task || target->is_entry)
        return NULL;
    if (top->kind != FRAME_CALLED) {
        top = frame_at(top, -1);
        if (top->kind != FRAME_CALLED || top->node->function->traits & UNUSUAL_TRAITS)
            return NULL;
        stack_close_frame();
    }
    stack_close_frame();
    return context;
}

void calls_enter(Segment *segment) {
    Segment *site = running.from;
    running.from = &no_segment;
    bool through_stub = running.stub_instructions != 0;
    if (through_stub && site->instruction_count) {
        if (site->lump)
            running.lumped += running.stub_instructions;
        else
            charge_stubs(site);
        running.stub_instructions = 0;
    }
    stack_charge_lump(stack->context);
    Context *context = !stack->steady                  ? NULL
                       : site->ending == ENDING_CALL   ? repeat_call(site, segment, FRAME_CALLED)
                       : site->ending == ENDING_RETURN ? return_plainly(segment)
                       : site == &no_segment           ? running.context
                       : site->ending == ENDING_JUMP   ? repeat_call(site, segment, FRAME_TAIL_CALLED)
                                                       : repeat_forwarding(segment);
    if (context)
        run_in(stack->steady = context, segment);
    else
        enter_in_any_way(site, segment, through_stub);
}

void calls_drop_last_segment(void) {
    Segment *last = running.from;
    uint64_t count = segment_count(last, COLUMN_INSTRUCTIONS);
    if (last->lump) {
        running.lumped -= count;
    } else if (last->runs > 0) {
        last->runs--;
        running.totals[COLUMN_INSTRUCTIONS] -= count;
    }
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
    running_interrupt(&running);
    running.stack_pointer = stack_pointer;
    /* At the same stack pointer it is in the same frame, however large that is. */
    running.from = moves_stack ? &jump : &no_segment;
}
