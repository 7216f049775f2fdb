#include "engine/count/contexts.h"

#include "engine/options.h"
#include "engine/simulate/line_use.h"

enum { FIRST_CAPACITY = 2, LISTED_CALLEES = 6 };

typedef struct {
    Entry entry;
    Function function;
} FunctionEntry;

Context no_context = {.state = STATE_PAUSED};
Context *all_contexts;
Table all_arcs = {.arena = &counts_arena};

static Table tasks = {.arena = &counts_arena, .entry_size = sizeof(Task)};
static Table contexts = {.arena = &counts_arena, .entry_size = sizeof(Context)};
static Table nodes = {.arena = &counts_arena, .entry_size = sizeof(Node)};
static Table functions = {.arena = &counts_arena, .entry_size = sizeof(FunctionEntry)};
static unsigned arc_width;

void contexts_init(unsigned width) {
    arc_width = width;
    all_arcs.entry_size = sizeof(Arc) + width * sizeof(uint64_t);
}

Task *task_find(uint64_t thread, Task *outer, const char *region) {
    return table_add(&tasks, thread, (uintptr_t)outer, (uintptr_t)region);
}

/* Most nodes have few callees and one context. Those lie near them in memory, which a hash table does not. */
Node *node_find(Function *function, Node *caller, Segment *site) {
    uint64_t inlined = site ? site->inlined : 0;
    Node **link = caller ? &caller->first_callee : NULL;
    for (unsigned place = 1; link && *link; place++) {
        if ((*link)->function == function && (*link)->inlined == inlined)
            return *link;
        link = place < LISTED_CALLEES ? &(*link)->next_callee : NULL;
    }
    Node *node = link ? *link = arena_allocate(&counts_arena, sizeof *node)
                      : table_add(&nodes, (uintptr_t)function, (uintptr_t)caller, inlined);
    node->function = function;
    node->caller = caller;
    node->inlined = inlined;
    node->site = node->site ? node->site : site;
    return node;
}

Context *context_find(Node *node, Task *task, State state) {
    static Context **end = &all_contexts;
    Context *context = node->first_context;
    if (!context) {
        context = node->first_context = arena_allocate(&counts_arena, sizeof *context);
        *context = (Context){.node = node, .task = task, .state = state};
    } else if (context->task != task || context->state != state) {
        context = table_add(&contexts, (uintptr_t)node, (uintptr_t)task, state);
    }
    if (!context->next && end != &context->next) {
        *end = context;
        end = &context->next;
    }
    return context;
}

Arc *arc_find(Segment *site, Function *caller, uint64_t callee) {
    return table_add(&all_arcs, (uintptr_t)site, (uintptr_t)caller, callee);
}

Function *function_without_symbol(const Segment *segment) {
    const Function *all = segment->function;
    Function *function =
        &((FunctionEntry *)table_add(&functions, (uintptr_t)all, segment->address, 0))->function;
    if (!function->address)
        *function = (Function){.family = all->family,
                               .object = all->object,
                               .address = segment->address,
                               .in_text = all->in_text};
    return function;
}

static Segment *new_stubs(const Segment *site) {
    Segment *stubs = arena_allocate(&counts_arena, segment_size(1, 1));
    /* Not every instruction of a stub is a jump, so that is counted as a guarded event is. */
    stubs->event_count = options.branch_sim;
    if (options.branch_sim)
        stubs->events[0] = (Event){.kind = EVENT_GUARDED_DATA, .column = COLUMN_INDIRECT_BRANCHES};
    stubs->function = site->function;
    stubs->address = site->address + (uint64_t)(int64_t)segment_offsets(site)[site->instruction_count - 1];
    stubs->instruction_count = 1;
    return stubs;
}

Segment *segment_for_stubs(Segment *site, Context *context) {
    if (!site->stubs)
        site->stubs = new_stubs(site);
    if (site->stubs->context != context)
        segment_move(site->stubs, context);
    return site->stubs;
}

static size_t slots_size(uint64_t highest) {
    return sizeof(Slots) + (highest + 1) * sizeof(uint64_t);
}

void context_make_slots(Context *context, Function *function) {
    Slots **link = &context->slots;
    while (*link && (*link)->function != function)
        link = &(*link)->next;
    Slots *slots = *link;
    if (slots)
        *link = slots->next;
    if (!slots || slots->runs[0] < function->slot_count) {
        /* What is borrowed has a power of two as its size. */
        size_t size = (size_t)1 << (64 - __builtin_clzl(slots_size(function->slot_count) - 1));
        slots = arena_extend(&counts_arena, slots, slots ? slots_size(slots->runs[0]) : 0, size);
        slots->function = function;
        slots->runs[0] = (size - slots_size(0)) / sizeof(uint64_t);
    }
    slots->next = context->slots;
    context->slots = slots;
}

static Counts *slot_of(const Context *context, const Segment *segment) {
    uint32_t mask = context->capacity - 1;
    uint32_t at = (uint32_t)((uintptr_t)segment * 0x9e3779b97f4a7c15 >> 40) & mask;
    while (context->counts[at].segment && context->counts[at].segment != segment)
        at = (at + 1) & mask;
    return &context->counts[at];
}

/* The capacity is a power of two, so three quarters of what is borrowed get used. */
static void grow(Context *context) {
    Context old = *context;
    context->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    context->counts = arena_borrow(&counts_arena, context->capacity * sizeof(Counts));
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.counts[i].segment)
            *slot_of(context, old.counts[i].segment) = old.counts[i];
    arena_release(&counts_arena, old.counts, old.capacity * sizeof(Counts));
}

static Counts *counts_of(Context *context, Segment *segment) {
    Counts *counts = context->capacity ? slot_of(context, segment) : NULL;
    if (counts && counts->segment)
        return counts;
    if (8 * (uint64_t)++context->used > 7 * (uint64_t)context->capacity)
        grow(context);
    counts = slot_of(context, segment);
    counts->segment = segment;
    return counts;
}

static size_t misses_size(const Segment *segment) {
    return (1 + 2 * (size_t)segment->event_count) * sizeof(uint64_t);
}

/* `counts` is NULL where they are dropped. */
static void settle_misses(Segment *segment, Counts *counts) {
    uint64_t any = segment->guarded_runs;
    for (size_t i = 0; i < segment->event_count; i++)
        any |= segment->events[i].misses[0];
    if (!any)
        return;
    if (counts && !counts->misses)
        counts->misses = arena_allocate(&counts_arena, misses_size(segment));
    if (counts)
        counts->misses[0] += segment->guarded_runs;
    segment->guarded_runs = 0;
    for (size_t i = 0; i < 2 * (size_t)segment->event_count; i++) {
        if (counts)
            counts->misses[1 + i] += segment->events[i / 2].misses[i % 2];
        segment->events[i / 2].misses[i % 2] = 0;
    }
}

void segment_move(Segment *segment, Context *context) {
    Context *left = segment->context;
    segment->context = context;
    line_use_leave_context(segment);
    if (segment->runs == 0)
        return;
    Counts *counts = context_counts(left) ? counts_of(left, segment) : NULL;
    if (counts)
        counts->runs += segment->runs;
    left->lumped -= segment->runs * (uint64_t)(segment->instruction_count - segment->continues);
    segment->runs = 0;
    if (segment->event_count)
        settle_misses(segment, counts);
}

static void zero_context(Context *context) {
    /* A forked child need not copy the pages that are zero already. */
    if (context->lumped)
        context->lumped = 0;
    for (Slots *slots = context->slots; slots; slots = slots->next)
        for (uint64_t slot = 1; slot <= slots->runs[0]; slot++)
            if (slots->runs[slot])
                slots->runs[slot] = 0;
    for (Counts *counts = context->counts; counts < context->counts + context->capacity; counts++) {
        if (!counts->runs)
            continue;
        counts->runs = 0;
        for (size_t i = 0; counts->misses && i < misses_size(counts->segment) / sizeof(uint64_t); i++)
            counts->misses[i] = 0;
    }
}

static void zero_arc(void *entry) {
    Arc *arc = entry;
    arc->calls = 0;
    for (unsigned i = 0; i < arc_width; i++)
        arc->costs[i] = 0;
}

void contexts_zero(void) {
    for (Context *context = all_contexts; context; context = context->next)
        zero_context(context);
    table_visit(&all_arcs, zero_arc);
}
