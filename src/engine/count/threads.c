#include "engine/count/threads.h"

static struct {
    Stack **stacks; /* by Valgrind's number: that of the thread, or of its innermost signal handler */
    uint64_t highest;
    uint64_t current;
    uint64_t created;
    bool process_counts;
    uint64_t inside; /* the stacks that are counting */
    uint64_t ran_meanwhile;
    uint64_t timed; /* the stacks that are timing a Google Benchmark */
    bool pass_counts;
} threads;

/* While a thread times a benchmark in a pass that counts, so do all that time none, as they are its helpers.
 */
static void set_timed(bool timed) {
    threads.timed = threads.timed + timed - stack->timed;
    stack->collecting = stack->timed = timed;
    threads_switch_process(threads.timed > 0 && threads.pass_counts, 0);
}

void threads_set_pass_counts(uint64_t counts, uint64_t unused) {
    (void)unused;
    threads.pass_counts = counts;
}

void threads_init(unsigned thread_limit) {
    threads.stacks = arena_allocate(&counts_arena, thread_limit * sizeof(Stack *));
    threads.process_counts = options.instrument_at_start;
    stack_set_timed = set_timed;
    contexts_init(options.arc_width);
}

void threads_apply_switches(Stack *owner) {
    owner->enabled =
        threads.process_counts && !owner->in_library && (owner->collecting || owner->chosen_regions > 0);
    owner->steady = NULL;
    (owner == stack ? &running : &owner->saved)->context = NULL;
}

void threads_set_counting(bool counting) {
    stack->counting = counting;
    threads.inside += counting ? 1 : UINT64_MAX;
    for (unsigned i = 0; i < options.width; i++)
        stack->frozen[i] = running.totals[i];
}

void threads_drop_uncounted(void) {
    if (threads.inside > 0 && !stack->in_library && !stack->interrupted)
        threads.ran_meanwhile += running.totals[COLUMN_INSTRUCTIONS] - stack->frozen[COLUMN_INSTRUCTIONS];
    for (unsigned i = 0; i < options.width; i++)
        running.totals[i] = stack->frozen[i];
    running.charged = running.totals[COLUMN_INSTRUCTIONS];
}

static void switch_to(Stack *next) {
    if (stack)
        stack_charge();
    if (stack && !stack->counting)
        threads_drop_uncounted();
    stack_switch(next);
}

static Stack *stack_new(uint64_t thread) {
    Stack *fresh = arena_borrow(&counts_arena, sizeof *fresh);
    stack_init(fresh);
    fresh->task = task_find(thread, NULL, NULL);
    fresh->collecting = options.collect_at_start;
    fresh->saved.from = &no_segment;
    threads_apply_switches(fresh);
    return fresh;
}

/* Gives the stack that it interrupted. */
static Stack *stack_free(Stack *ended) {
    Stack *interrupted = ended->interrupted;
    if (ended == stack)
        switch_to(interrupted);
    stack_settle(ended);
    threads.inside -= ended->counting;
    stack_clear(ended);
    arena_release(&counts_arena, ended, sizeof *ended);
    return interrupted;
}

void threads_create(uint64_t thread, uint64_t unused) {
    threads_end(thread, unused);
    threads.stacks[thread] = stack_new(options.threads ? ++threads.created : 0);
    threads.highest = thread > threads.highest ? thread : threads.highest;
}

void threads_run(uint64_t thread, uint64_t unused) {
    if (!threads.stacks[thread])
        threads_create(thread, unused);
    threads.current = thread;
    if (stack != threads.stacks[thread])
        switch_to(threads.stacks[thread]);
}

void threads_end(uint64_t thread, uint64_t unused) {
    (void)unused;
    while (threads.stacks[thread])
        threads.stacks[thread] = stack_free(threads.stacks[thread]);
}

void threads_enter_handler(uint64_t address, uint64_t stack_pointer) {
    Stack *handler = threads.stacks[threads.current] = stack_new(stack->task->thread);
    handler->interrupted = stack;
    handler->interrupted_address = address;
    handler->interrupted_stack_pointer = stack_pointer;
    switch_to(handler);
}

void threads_end_handler(void) {
    threads.stacks[threads.current] = stack_free(stack);
}

void threads_toggle(uint64_t unused, uint64_t also_unused) {
    (void)unused, (void)also_unused;
    stack->collecting = !stack->collecting;
    threads_apply_switches(stack);
}

bool threads_find_stack(bool (*test)(Stack *owner, void *context), void *context) {
    for (uint64_t thread = 0; thread <= threads.highest; thread++)
        for (Stack *owner = threads.stacks[thread]; owner; owner = owner->interrupted)
            if (test(owner, context))
                return true;
    return false;
}

static bool apply_switches(Stack *owner, void *unused) {
    (void)unused;
    threads_apply_switches(owner);
    return false;
}

void threads_switch_process(uint64_t on, uint64_t unused) {
    (void)unused;
    threads.process_counts = on;
    threads_find_stack(apply_switches, NULL);
}

void threads_flip_library(uint64_t unused, uint64_t also_unused) {
    (void)unused, (void)also_unused;
    stack->in_library = !stack->in_library;
    threads_apply_switches(stack);
}

/* A region that is open already adds nothing to the task, so recursion makes no new ones. */
static void open_region(const Region *region) {
    stack->regions[stack->region_count++] = (OpenRegion){region, stack->task};
    stack->chosen_regions += region->chosen;
    const Task *task = stack->task;
    while (task->outer && task->region != region->name)
        task = task->outer;
    if (task->region != region->name && options.regions)
        stack->task = task_find(stack->task->thread, stack->task, region->name);
}

void threads_begin_region(uint64_t region, uint64_t unused) {
    (void)unused;
    if (stack->region_count == stack->region_room) {
        size_t size = stack->region_room * sizeof(OpenRegion);
        stack->region_room = 2 * stack->region_room + 1;
        stack->regions =
            arena_extend(&counts_arena, stack->regions, size, stack->region_room * sizeof(OpenRegion));
    }
    open_region((const Region *)region);
    stack->in_library = true;
    threads_apply_switches(stack);
}

/* Ends the innermost call of the region. Those that began inside it stay open. */
void threads_end_region(uint64_t region, uint64_t unused) {
    (void)unused;
    uint32_t count = stack->region_count;
    uint32_t after = count;
    while (after > 0 && (uintptr_t)stack->regions[after - 1].region != region)
        after--;
    if (after > 0) {
        stack->task = stack->regions[after - 1].task;
        stack->region_count = after - 1;
        for (uint32_t i = after - 1; i < count; i++)
            stack->chosen_regions -= stack->regions[i].region->chosen;
        for (uint32_t i = after; i < count; i++)
            open_region(stack->regions[i].region);
    }
    stack->in_library = true;
    threads_apply_switches(stack);
}

static bool settle(Stack *owner, void *unused) {
    (void)unused;
    stack_settle(owner);
    return false;
}

uint64_t threads_settle(void) {
    Stack *current = stack;
    switch_to(NULL);
    threads_find_stack(settle, NULL);
    switch_to(current);
    uint64_t meanwhile = threads.ran_meanwhile;
    threads.ran_meanwhile = 0;
    return meanwhile;
}

// NOLINTNEXTLINE(misc-no-recursion): a task is as deep as there are distinct regions open
static Task *in_first_thread(const Task *task) {
    return task ? task_find(1, in_first_thread(task->outer), task->region) : NULL;
}

void threads_forget_others(void) {
    for (uint64_t thread = 0; thread <= threads.highest; thread++)
        if (thread != threads.current)
            threads_end(thread, 0);
    threads.created = 1;
    for (Stack *owner = stack; owner && options.threads; owner = owner->interrupted) {
        owner->task = in_first_thread(owner->task);
        for (uint32_t i = 0; i < owner->region_count; i++)
            owner->regions[i].task = in_first_thread(owner->regions[i].task);
        threads_apply_switches(owner);
    }
}
