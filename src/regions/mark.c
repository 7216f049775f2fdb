/* Begins and ends regions.
 *
 * The quick paths serve a site that the thread has used before, properly nested. They read the clock once,
 * and their fixed cost is known (timing.h). Everything else takes the careful paths: first use, names made at
 * run time, the heap, misuse, forks, resets and Valgrind. Those cost what they cost, so inside another region
 * they read the clock again and exclude the difference. */
#include "gate.h"
#include "process.h"
#include "timing.h"

#include <errno.h>
#include <malloc.h>

#define QUICK static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

QUICK uint16_t site_id(const struct cprof_site *site) {
    return __atomic_load_n(&site->id_, __ATOMIC_ACQUIRE);
}

QUICK bool has_room(const struct cprof_thread *thread) {
    return thread->top < &thread->frames[CPROF_MAX_DEPTH];
}

/* Leaves the start to the caller, whose last act should be to read the clock. */
QUICK struct cprof_frame *push(struct cprof_thread *thread, struct cprof_record *record) {
    struct cprof_frame *frame = ++thread->top;
    frame->key = (uintptr_t)record;
    frame->nested_ns = 0;
    BUMP(record->open, 1);
    return frame;
}

QUICK void pop(struct cprof_thread *thread, struct cprof_record *record, uint64_t now) {
    struct cprof_frame *frame = thread->top--;
    int64_t ticks = (int64_t)(now - thread->excluded - frame->start - thread->timing.inner_cost);
    thread->excluded += thread->timing.outer_cost;

    /* The costs are averages, so taking them off can leave too little. */
    uint64_t ns = cprof_clock_to_ns(&thread->timing.clock, ticks > 0 ? (uint64_t)ticks : 0);
    uint64_t nested_ns = frame->nested_ns;
    ns = ns > nested_ns ? ns : nested_ns;
    frame[-1].nested_ns += ns;
    cprof_record_add_call(record, ns, ns - nested_ns, now);
}

static int64_t heap_in_use(void) {
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
#elif defined(__GLIBC__)
    struct mallinfo heap = mallinfo();
    return (int64_t)(unsigned)heap.uordblks + (unsigned)heap.hblkhd;
#else
    return 0;
#endif
}

static struct cprof_thread *ready_thread(void) {
    struct cprof_thread *thread = cprof_thread_current;
    if (thread && thread->own.in_use)
        return thread;
    int saved_errno = errno;
    thread = cprof_thread_attach(cprof_timing());
    errno = saved_errno;
    return thread;
}

/* A name that cannot be used is not remembered, so that each of its calls comes here to be reported. */
static uint16_t look_up(struct cprof_site *site) {
    uint16_t id = site_id(site);
    if (id != CPROF_ID_NONE)
        return id;
    id = cprof_names_find(site->name);
    if (id == CPROF_ID_NONE) {
        struct cprof_process *process = cprof_process_lock();
        id = cprof_names_add(site->name);
        cprof_process_unlock(process);
    }
    if (id != CPROF_ID_OTHER)
        __atomic_store_n(&site->id_, id, __ATOMIC_RELEASE);
    return id;
}

static void skip_too_deep(struct cprof_thread *thread, struct cprof_record *record) {
    if (thread->too_deep++ == 0)
        (++thread->top)->key = CPROF_FRAME_SPECIAL;
    record->unmeasured++;
    cprof_record_add_misuse(record, CPROF_TOO_DEEP);
}

APART void begin_carefully(struct cprof_site *site, bool heap) {
    struct cprof_thread *thread = ready_thread();
    if (!thread || thread->timing.clock.kind == CPROF_CLOCK_STOPPED)
        cprof_gate_begin(site->name);
    if (!thread)
        return;
    bool nested = thread->top != thread->frames;
    uint64_t entered = nested ? cprof_clock_read(thread->timing.clock.kind) : 0;

    uint16_t id = look_up(site);
    struct cprof_record *record = cprof_thread_record(thread, id);
    if (!record)
        return;
    if (id == CPROF_ID_OTHER)
        cprof_record_add_misuse(record, CPROF_BAD_NAME);
    if (!has_room(thread)) {
        skip_too_deep(thread, record);
        return;
    }
    struct cprof_frame *frame = push(thread, record);
    if (heap) {
        frame->key |= CPROF_FRAME_SPECIAL;
        frame->heap_before = heap_in_use();
        record->heap_open++;
    }

    uint64_t now = cprof_clock_read(thread->timing.clock.kind);
    if (nested)
        thread->excluded += now - entered;
    frame->start = now - thread->excluded;
}

/* Ends the region's innermost call, giving up any that are open inside it. */
static void end_call(struct cprof_thread *thread, struct cprof_record *record, uint64_t now) {
    if (record->unmeasured > 0 && (thread->too_deep > 0 || PEEK(record->open) == 0)) {
        record->unmeasured--;
        if (thread->too_deep > 0 && --thread->too_deep == 0)
            thread->top--;
        return;
    }
    if (PEEK(record->open) == 0) {
        cprof_record_add_misuse(record, CPROF_UNMATCHED);
        return;
    }
    while (cprof_frame_record(thread->top) != record)
        cprof_thread_abandon(thread, CPROF_CROSSED);
    cprof_record_refresh(record);
    if (thread->top->key & CPROF_FRAME_SPECIAL)
        cprof_record_add_heap(record, heap_in_use() - thread->top->heap_before);
    pop(thread, record, now);
}

APART void end_carefully(struct cprof_site *site, uint64_t now) {
    cprof_gate_end(site->name);
    struct cprof_thread *thread = ready_thread();
    struct cprof_record *record = thread ? cprof_thread_record(thread, look_up(site)) : NULL;
    if (!record)
        return;
    end_call(thread, record, now);
    if (thread->top != thread->frames)
        thread->excluded += cprof_clock_read(thread->timing.clock.kind) - now;
}

QUICK void begin(struct cprof_thread *thread, struct cprof_site *site, enum cprof_clock_kind clock) {
    struct cprof_record *record = thread->own.records[site_id(site)];
    if (LIKELY(record && has_room(thread))) {
        struct cprof_frame *frame = push(thread, record);
        frame->start = cprof_clock_read(clock) - thread->excluded;
    } else {
        begin_carefully(site, false);
    }
}

QUICK void end(struct cprof_thread *thread, struct cprof_site *site, enum cprof_clock_kind clock) {
    uint64_t now = cprof_clock_read(clock);
    struct cprof_record *record = thread->own.records[site_id(site)];
    if (LIKELY(thread->top->key == (uintptr_t)record && !PEEK(record->stale)))
        pop(thread, record, now);
    else
        end_carefully(site, now);
}

/* Apart, so that the counter's paths need not save registers for a call to the monotonic clock. */
APART void begin_without_counter(struct cprof_thread *thread, struct cprof_site *site) {
    if (thread && thread->timing.clock.kind == CPROF_CLOCK_MONOTONIC)
        begin(thread, site, CPROF_CLOCK_MONOTONIC);
    else
        begin_carefully(site, false);
}

APART void end_without_counter(struct cprof_thread *thread, struct cprof_site *site) {
    if (thread && thread->timing.clock.kind == CPROF_CLOCK_MONOTONIC)
        end(thread, site, CPROF_CLOCK_MONOTONIC);
    else
        end_carefully(site, 0);
}

void cprof_begin_(struct cprof_site *site) {
    struct cprof_thread *thread = cprof_thread_current;
    if (LIKELY(thread && thread->timing.clock.kind == CPROF_CLOCK_COUNTER))
        begin(thread, site, CPROF_CLOCK_COUNTER);
    else
        begin_without_counter(thread, site);
}

void cprof_begin_heap_(struct cprof_site *site) {
    begin_carefully(site, true);
}

void cprof_end_(struct cprof_site *site) {
    struct cprof_thread *thread = cprof_thread_current;
    if (LIKELY(thread && thread->timing.clock.kind == CPROF_CLOCK_COUNTER))
        end(thread, site, CPROF_CLOCK_COUNTER);
    else
        end_without_counter(thread, site);
}
