/* Where counts end up: under the function, stack, thread and regions in which their code ran.
 *
 * A segment gathers its counts in itself for as long as it keeps running in one context, and hands them over
 * when it is found running in another. So the usual run of a segment costs one comparison, however finely the
 * profile is split. All of this belongs to the thread that replays the trace, where there is one. */
#ifndef CPROF_ENGINE_COUNT_CONTEXTS_H
#define CPROF_ENGINE_COUNT_CONTEXTS_H

#include "engine/count/segment.h"
#include "engine/system/table.h"

/* A function. If stacks are recorded, there is one node for each chain of calls that reaches it. */
typedef struct Node {
    Entry *link;
    Function *function;
    struct Node *caller;
    uint64_t inlined; /* of its call site */
    Segment *site;    /* the first that it was called from */
    struct Context *first_context, *recent_context;
    struct Node *recent_callee;
    struct Node *first_callee, *next_callee; /* a list of the first few; a hash table has the others */
    DumpNumber number;
} Node;

/* A thread, or a region that is open within a task. */
typedef struct Task {
    Entry *link;
    uint64_t thread; /* 0 unless threads are told apart */
    struct Task *outer;
    const char *region; /* NULL where `outer` is */
    DumpNumber number;
} Task;

/* Why code counts or not. All that runs in one context counts alike, so each state needs its own. */
typedef enum { STATE_INSIDE, STATE_INLINED_SCOPE, STATE_OUTSIDE, STATE_PAUSED } State;

typedef struct {
    Segment *segment; /* NULL in an empty slot */
    uint64_t runs;
    uint64_t *misses; /* its guarded runs, then the misses of each event; NULL while all are zero */
} Counts;

/* The runs of a short function's segments in one context. Such a function often runs in another context at
 * each call, and then one pointer changes, and not each of its segments. */
typedef struct Slots {
    struct Slots *next; /* of another function, whose code has run in the same frame */
    Function *function;
    uint64_t runs[]; /* by slot; the first has the highest that there is room for */
} Slots;

typedef struct Context {
    Entry *link;
    Node *node;
    Task *task;
    uint64_t state;
    uint64_t
        lumped;   /* its instructions, less those that segments have handed over; only with options.lumps */
    Slots *slots; /* the most recently used first */
    struct Context *next; /* in the order of their making */
    Counts *counts;       /* a hash table */
    uint32_t capacity, used;
} Context;

/* The calls from one segment, while one function was running, to another. */
typedef struct Arc {
    Entry *link;
    Segment *site;
    Function *caller;
    uint64_t callee; /* its address, plus one if it was already running */
    uint64_t calls;
    uint64_t costs[];
} Arc;

/* Where a segment starts out: it differs from every context, and from the NULL that forces a change. */
extern Context no_context;

/* The head of the list of all contexts. */
extern Context *all_contexts;
extern Table all_arcs;

/* `width` is the number of columns in use. */
void contexts_init(unsigned width);

Task *task_find(uint64_t thread, Task *outer, const char *region);
Node *node_find(Function *function, Node *caller, Segment *site);
Context *context_find(Node *node, Task *task, State state);
Arc *arc_find(Segment *site, Function *caller, uint64_t callee);

/* The function that begins at a segment without a symbol. */
Function *function_without_symbol(const Segment *segment);

/* A segment that stands for the last instruction of `site`, to be charged with the stubs that it calls. */
Segment *segment_for_stubs(Segment *site, Context *context);

/* Makes the first of the context's slots those of the function, with room for all its segments so far. */
void context_make_slots(Context *context, Function *function);

static inline bool context_counts(const Context *context) {
    return context->state <= STATE_INLINED_SCOPE;
}

/* Hands a segment's counts over to its context, and gives it another, which may be the same. */
void segment_move(Segment *segment, Context *context);

/* Forgets the counts of all contexts and arcs. */
void contexts_zero(void);

#endif
