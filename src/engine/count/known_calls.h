/* Calls that have been made before, and the short frames that they open.
 *
 * Most of a run's time outside the program would go on following calls. But nearly every call is like an
 * earlier one: from the same site, in the same context, to the same target. Such a call fills in only what
 * its return needs, and that counts it in its own record. The rest of the frame, the arc and the two contexts
 * wait until something else needs them. */
#ifndef CPROF_ENGINE_COUNT_KNOWN_CALLS_H
#define CPROF_ENGINE_COUNT_KNOWN_CALLS_H

#include "engine/count/stack.h"

/* A call or tail call between two steady contexts, in one of the processor's cache lines. */
typedef struct KnownCall {
    Segment *site;
    const Segment *target;
    Context *caller, *callee;
    Arc *arc;
    uint64_t calls, instructions; /* that the arc and the contexts do not have yet */
    uint8_t stub_instructions;    /* on the way to the target */
    bool was_running;             /* its function, before the call */
    uint64_t return_address : 48; /* 0 for a tail call */
} KnownCall;

enum { KNOWN_CALL_BITS = 13 };
extern KnownCall *known_calls;

void known_calls_init(void);

/* Takes the frame that has just been pushed in full. The current context must be steady. */
void known_calls_add(const Frame *frame, const Segment *target, Context *caller, uint64_t stub_instructions);

/* Fills in the short frames. All code outside this module and calls.c may look at the stack only after this.
 */
void known_calls_complete_frames(void);

/* Hands all counts over to the arcs and contexts. */
void known_calls_settle(void);

/* The options that matter here. Constants for them make the functions below faster. */
typedef struct {
    unsigned width;       /* of the totals */
    bool notes_recursion; /* calls are recorded, and their contexts do not tell whether the callee is running
                           */
} CallMode;

ALWAYS_INLINE CallMode call_mode(void) {
    return (CallMode){options.width, options.calls && !options.stacks};
}

/* NULL unless the frame is short. */
ALWAYS_INLINE KnownCall *short_call(const Frame *frame) {
    return frame->short_call & 1 ? (KnownCall *)(frame->short_call - 1) : NULL;
}

ALWAYS_INLINE Frame *frame_below(CallMode mode, const Frame *frame) {
    return (Frame *)((uint64_t *)frame - mode.width) - 1;
}

ALWAYS_INLINE KnownCall *known_call_slot(const Segment *site, const Segment *target, const Context *caller) {
    uint32_t key = (uint32_t)((uintptr_t)site + 2 * (uintptr_t)target + (uintptr_t)caller);
    return &known_calls[key * 0x9e3779b1 >> (32 - KNOWN_CALL_BITS)];
}

/* NULL if the call is not known. */
ALWAYS_INLINE KnownCall *known_call_find(CallMode mode, const Segment *site, const Segment *target,
                                         const Context *caller) {
    KnownCall *call = known_call_slot(site, target, caller);
    bool is_same = call->site == site && call->target == target && call->caller == caller &&
                   call->stub_instructions == running.stub_instructions &&
                   (!mode.notes_recursion || call->was_running == (target->callee->running != 0));
    return is_same ? call : NULL;
}

/* There must be room for the frame. */
ALWAYS_INLINE void known_call_open(CallMode mode, KnownCall *call, Context *caller, uint64_t stack_pointer) {
    Frame *frame = stack->top = (Frame *)&stack->top->entered[mode.width];
    frame->short_call = (uintptr_t)call + 1;
    frame->returns.stack_pointer = stack_pointer;
    frame->returns.context = caller;
    running.totals[COLUMN_INSTRUCTIONS] += running.stub_instructions;
    running.stub_instructions = 0;
    FOR_EACH_TOTAL(mode.width, frame->entered[i] = running.totals[i])
    if (mode.notes_recursion)
        call->target->callee->running++;
    stack->steady = call->callee;
}

/* Ends the top frame, which is short. */
ALWAYS_INLINE void known_call_close(CallMode mode) {
    Frame *frame = stack->top;
    KnownCall *call = (KnownCall *)(frame->short_call - 1);
    call->calls++;
    call->instructions += running.totals[COLUMN_INSTRUCTIONS] - frame->entered[COLUMN_INSTRUCTIONS];
    Arc *arc = call->arc;
    if (mode.width > 1 && arc)
        FOR_EACH_TOTAL(mode.width, if (i > 0) arc->costs[i] += running.totals[i] - frame->entered[i])
    if (mode.notes_recursion)
        call->target->callee->running--;
    stack->steady = frame->returns.context;
    stack->top = frame_below(mode, frame);
}

#endif
