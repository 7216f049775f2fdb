#include "engine/count/known_calls.h"

_Static_assert(sizeof(KnownCall) == 64, "one must fill a cache line");

KnownCall *known_calls;

void known_calls_init(void) {
    char *memory = arena_allocate(&counts_arena, (sizeof(KnownCall) << KNOWN_CALL_BITS) + sizeof(KnownCall));
    known_calls = (KnownCall *)(void *)(memory + -(uintptr_t)memory % sizeof(KnownCall));
}

/* What runs in short frames is charged to the context below them all, so each passes its share up. */
static void pass_up(const KnownCall *call, uint64_t instructions) {
    call->callee->lumped += instructions;
    call->caller->lumped -= instructions;
}

static void settle(KnownCall *call) {
    if (call->calls == 0)
        return;
    pass_up(call, call->instructions);
    if (call->stub_instructions && !segment_is_lumped(call->site))
        segment_for_stubs(call->site, call->caller)->runs += call->calls * call->stub_instructions;
    if (call->arc) {
        call->arc->calls += call->calls;
        call->arc->costs[COLUMN_INSTRUCTIONS] += call->instructions;
    }
    call->calls = call->instructions = 0;
}

void known_calls_settle(void) {
    known_calls_complete_frames();
    for (size_t i = 0; i < (size_t)1 << KNOWN_CALL_BITS; i++)
        settle(&known_calls[i]);
}

void known_calls_add(const Frame *frame, const Segment *target, Context *caller, uint64_t stub_instructions) {
    /* The jumps of stubs would need counts of their own. */
    if (stub_instructions > (options.branch_sim ? 0 : UINT8_MAX))
        return;
    KnownCall *call = known_call_slot(frame->site, target, caller);
    settle(call);
    *call = (KnownCall){.site = frame->site,
                        .target = target,
                        .caller = caller,
                        .callee = stack->steady,
                        .arc = frame->arc,
                        .stub_instructions = (uint8_t)stub_instructions,
                        .was_running = target->callee->running > 1,
                        .return_address = (frame->kind == FRAME_CALLED ? frame->returns.after->end : 0) &
                                          (((uint64_t)1 << 48) - 1)};
}

void known_calls_complete_frames(void) {
    if (!stack || !short_call(stack->top))
        return;
    Frame *frame = stack->top;
    while (short_call(frame))
        frame = frame_at(frame, -1);
    stack_charge();
    while (frame != stack->top) {
        const Frame *below = frame;
        frame = frame_at(frame, 1);
        KnownCall *call = short_call(frame);
        call->calls++;
        pass_up(call, running.totals[COLUMN_INSTRUCTIONS] - frame->entered[COLUMN_INSTRUCTIONS]);
        Return returns = {frame->returns.stack_pointer, call->site, call->caller};
        *frame = (Frame){.node = call->callee->node,
                         .arc = call->arc,
                         .site = call->site,
                         .returns = call->return_address ? returns : below->returns,
                         .kind = call->return_address ? FRAME_CALLED : FRAME_TAIL_CALLED,
                         .inside = true};
        frame->node->function->running += !call_mode().notes_recursion;
        stack->context = call->callee;
    }
}
