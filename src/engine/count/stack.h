/* A shadow of the program's call stack, which charges each call with what ran until it ended.
 *
 * Every thread has one, and so has each signal handler while it runs: a handler is no part of the function
 * that it interrupts. A coroutine's frames lie on top of the thread's own for as long as it runs, so it
 * counts as called by the code that last left the thread's own stack. */
#ifndef CPROF_ENGINE_COUNT_STACK_H
#define CPROF_ENGINE_COUNT_STACK_H

#include "engine/count/contexts.h"
#include "engine/options.h"

/* The stack pointer of a frame that nothing called. */
#define NO_STACK_POINTER UINT64_MAX

/* What a frame takes from the call instruction behind it. A tail call keeps that of the frame below. */
typedef struct {
    uint64_t stack_pointer; /* once it has returned */
    const Segment *after;   /* it returns to the end of this, in the same function */
    Context *context;       /* in which that ran, if it was steady */
} Return;

typedef enum {
    FRAME_CALLED,
    FRAME_TAIL_CALLED,
    FRAME_REPEATED, /* tail-called again within one chain of tail calls; the next such frame replaces it */
} FrameKind;

/* It is no larger than Callgrind's, as a program may recurse millions of calls deep. */
typedef struct {
    union {
        Node *node;
        uintptr_t short_call; /* odd if the frame is short; see known_calls.h */
    };
    Arc *arc;      /* NULL in an outermost frame, and where calls are not recorded */
    Segment *site; /* that called it */
    Return returns;
    uint8_t kind;       /* FrameKind */
    bool opens_scope;   /* its function is one of --only */
    bool inside;        /* of a scope, through itself or a caller */
    bool in_doubt;      /* it may be that of another coroutine; see unwind.c */
    uint32_t chain;     /* its number in heap/sites.c, or 0 until that needs one */
    uint64_t entered[]; /* the totals at its start */
} Frame;

typedef struct {
    const char *name;
    bool chosen; /* by --region */
} Region;

typedef struct {
    const Region *region;
    Task *task; /* before it was opened */
} OpenRegion;

typedef struct Stack {
    Frame *top;
    Frame *bottom; /* a frame that stands for no function */
    Frame *last;   /* that there is room for */
    Context *context;
    Context *steady; /* the same, if it is inside any scope and no switch has been touched since; else NULL */
    Task *task;
    bool enabled;  /* no switch holds counting off */
    bool counting; /* that, and inside any scope; otherwise `frozen` stands in for the totals */

    bool in_coroutine;
    bool coroutine_moved;               /* another thread has resumed it meanwhile */
    size_t own_depth;                   /* the thread's own frames below the coroutine */
    Segment *switch_site;               /* where those left off */
    uint64_t goroutine, next_goroutine; /* see unwind.h; 0 for none */

    bool collecting; /* the switch of Callgrind's toggle request */
    bool timed;      /* by Google Benchmark */
    bool in_library; /* libcprof is running */
    uint32_t chosen_regions;
    uint32_t region_count, region_room;
    OpenRegion *regions;

    struct Block *resized; /* by the call of realloc that is under way */

    struct Stack *interrupted; /* by the signal that this one handles */
    uint64_t interrupted_address, interrupted_stack_pointer;
    uint64_t frozen[COLUMN_COUNT];
    Running saved; /* while another stack is the current one */
} Stack;

extern Running running;
extern Stack *stack;
extern size_t frame_size;

/* Stand for code that is not known. */
extern Function no_function;
extern Segment no_segment;

static inline Frame *frame_at(const Frame *frame, ptrdiff_t distance) {
    return (Frame *)((char *)frame + distance * (ptrdiff_t)frame_size);
}

static inline size_t frame_depth(const Stack *owner, const Frame *frame) {
    return (size_t)((char *)frame - (char *)owner->bottom) / frame_size;
}

/* Gives a zeroed stack its frames, and takes them back. */
void stack_init(Stack *fresh);
void stack_clear(Stack *ended);
void stack_grow(void);

/* Makes `next` the current stack. */
void stack_switch(Stack *next);

/* Charges the open calls of a stack that is not the current one with their costs so far. */
void stack_settle(Stack *suspended);

/* Is called as a function starts or stops the timing of a Google Benchmark. */
extern void (*stack_set_timed)(bool timed);

/* Charges the current context with the instructions that have run since it last was. */
static inline void stack_charge(void) {
    stack->context->lumped += running.totals[COLUMN_INSTRUCTIONS] - running.charged;
    running.charged = running.totals[COLUMN_INSTRUCTIONS];
}

static inline Node *node_of_call(Function *callee, Node *caller, Segment *site) {
    if (!options.stacks)
        return callee->node ? callee->node : (callee->node = node_find(callee, NULL, NULL));
    Node *node = caller->recent_callee;
    if (!node || node->function != callee || node->inlined != site->inlined)
        node = caller->recent_callee = node_find(callee, caller, site);
    return node;
}

static inline uint64_t arc_key(const Function *callee) {
    return (uintptr_t)callee + (callee->running != 0);
}

static inline Arc *arc_of_call(Segment *site, Function *caller, const Function *callee) {
    Arc *arc = site->arc;
    if (arc && arc->callee == arc_key(callee) && arc->caller == caller)
        return arc;
    return site->arc = arc_find(site, caller, arc_key(callee));
}

/* The context in which a segment runs in a frame of the current stack. */
ALWAYS_INLINE Context *stack_context_of(const Frame *frame, const Segment *segment) {
    Node *node = frame->node;
    State state = !stack->enabled   ? STATE_PAUSED
                  : frame->inside   ? STATE_INSIDE
                  : segment->scopes ? STATE_INLINED_SCOPE
                                    : STATE_OUTSIDE;
    Context *context = node->recent_context;
    if (!context || context->task != stack->task || context->state != state)
        context = node->recent_context = context_find(node, stack->task, state);
    return context;
}

/* Runs the statement for each column `i` of the totals, with no loop for the usual widths. */
#define FOR_EACH_TOTAL(width, statement)                                                                     \
    _Pragma("GCC unroll 16") for (unsigned i = 0; i < COLUMN_COUNT; i++) {                                   \
        if ((i == 1 || i == COLUMN_BRANCHES) && i == (width))                                                \
            break;                                                                                           \
        statement;                                                                                           \
    }

/* Starts a frame on the current stack. The caller counts the call, if it is one. */
ALWAYS_INLINE Frame *stack_push(Function *callee, Segment *site, Return returns, FrameKind kind,
                                bool opens_scope) {
    if (stack->top == stack->last)
        stack_grow();
    const Frame *caller = stack->top;
    bool inside = caller->inside;
    /* A call that a signal cut short has no function yet, and so cannot be a caller. */
    while (caller != stack->bottom && caller->node->function == &no_function)
        caller = frame_at(caller, -1);
    Arc *arc =
        options.calls && caller != stack->bottom ? arc_of_call(site, caller->node->function, callee) : NULL;
    Frame *frame = stack->top = frame_at(stack->top, 1);
    *frame = (Frame){.node = node_of_call(callee, caller->node, site),
                     .arc = arc,
                     .site = site,
                     .returns = returns,
                     .kind = (uint8_t)kind,
                     .opens_scope = opens_scope,
                     .inside = inside | opens_scope | (site->scopes != 0)};
    FOR_EACH_TOTAL(options.width, frame->entered[i] = running.totals[i])
    callee->running++;
    if (callee->traits & FUNCTION_STOPS_COUNTING)
        stack_set_timed(false);
    return frame;
}

/* Gives the frame's function. */
ALWAYS_INLINE const Function *stack_close_frame(void) {
    Frame *frame = stack->top;
    Function *function = frame->node->function;
    Arc *arc = frame->arc;
    stack->top = frame_at(frame, -1);
    if (arc)
        FOR_EACH_TOTAL(options.width, arc->costs[i] += running.totals[i] - frame->entered[i])
    function->running--;
    return function;
}

ALWAYS_INLINE void stack_pop(void) {
    if (stack_close_frame()->traits & FUNCTION_STARTS_COUNTING)
        stack_set_timed(true);
}

/* Ends the innermost call, with the tail calls that it made. */
ALWAYS_INLINE void stack_pop_call(void) {
    while (stack->top->kind != FRAME_CALLED)
        stack_pop();
    stack_pop();
}

/* For the call that the site has just made. */
static inline Return return_of(const Segment *site) {
    return (Return){running.stack_pointer + sizeof(uint64_t), site, stack->steady};
}

/* Whether the return that has just run ends the innermost call. */
static inline bool stack_returns_to(uint64_t address) {
    return stack->top->returns.stack_pointer == running.stack_pointer &&
           stack->top->returns.after->end == address;
}

#endif
