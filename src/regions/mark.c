/* Begins and ends regions.
 *
 * The quick paths serve a site, or a name at an address, that the thread has used before, properly nested.
 * They read the clock once, and their fixed cost is known from calibration. Everything else takes the careful
 * paths: first use, the heap, misuse, forks, resets and Valgrind. Their cost varies, so inside
 * another region they read the clock again and exclude the difference. */
#include "copies.h"
#include "process.h"
#include "thread.h"
#include "toggle.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define OUT_OF_LINE static __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

CPROF_INLINE_ uint16_t site_id(const struct cprof_site *site) {
    return __atomic_load_n(&site->id_, __ATOMIC_ACQUIRE);
}

CPROF_INLINE_ bool has_room(const struct cprof_thread *thread) {
    return thread->top < &thread->frames[CPROF_MAX_DEPTH];
}

/* Leaves the start to the caller, whose last act should be to read the clock. */
CPROF_INLINE_ struct cprof_frame *push(struct cprof_thread *thread, struct cprof_record *record) {
    struct cprof_frame *frame = ++thread->top;
    frame->key = (uintptr_t)record;
    frame->nested_ns = 0;
    BUMP(record->open, 1);
    return frame;
}

CPROF_INLINE_ void pop(struct cprof_thread *thread, struct cprof_record *record, uint64_t now) {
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

/* With another allocator glibc's heap stays empty, as it is in a program that has yet to allocate. One trial
 * allocation tells the two apart. */
static bool heap_is_known(struct cprof_thread *thread) {
    static _Atomic enum { UNTRIED, KNOWN, UNKNOWN } heap;
    /* The other allocator may have heap forms of its own. */
    if (heap == UNTRIED && !thread->probing_heap) {
        int saved_errno = errno;
        thread->probing_heap = true;
        void *volatile trial = heap_in_use() == 0 ? malloc(4096) : NULL;
        heap = heap_in_use() != 0 ? KNOWN : UNKNOWN;
        free(trial);
        thread->probing_heap = false;
        errno = saved_errno;
    }
    return heap == KNOWN;
}

enum { BATCHES = 15, BATCH_CALLS = 128 };

/* A quick begin and end read the clock once each, so they cannot time their own bookkeeping. Its cost is
 * measured once on empty regions, and taken off each region and each one around it. */
static struct cprof_timing timing;

/* Not qsort, which may call malloc. */
static void insert_sorted(uint64_t *values, unsigned count, uint64_t value) {
    for (; count > 0 && values[count - 1] > value; count--)
        values[count] = values[count - 1];
    values[count] = value;
}

/* The median batch is one that ran warm and was not interrupted. */
static uint64_t cost_per_call(const uint64_t sorted[static BATCHES]) {
    return (sorted[BATCHES / 2] + BATCH_CALLS / 2) / BATCH_CALLS;
}

static uint64_t time_sites(struct cprof_site *site) {
    uint64_t start = cprof_clock_read(timing.clock.kind);
    for (unsigned call = 0; call < BATCH_CALLS; call++) {
        cprof_site_begin(site);
        cprof_site_end(site);
    }
    return cprof_clock_read(timing.clock.kind) - start;
}

static uint64_t time_names(const char *name) {
    uint64_t start = cprof_clock_read(timing.clock.kind);
    for (unsigned call = 0; call < BATCH_CALLS; call++) {
        cprof_begin(name);
        cprof_end(name);
    }
    return cprof_clock_read(timing.clock.kind) - start;
}

/* The thread is set up as if it had used the region before, so that only the quick paths run. */
static void measure_costs(struct cprof_thread *thread, struct cprof_record *record) {
    struct cprof_site site = {"calibration", CPROF_ID_OTHER};
    cprof_record_init(record, site.name, 0);
    thread->own.in_use = true;
    thread->own.records[site.id_] = record;
    *cprof_thread_recent_id(thread, site.name) = site.id_;

    uint64_t inner[BATCHES], outer[BATCHES], named[BATCHES];
    cprof_thread_current = thread;
    for (unsigned batch = 0; batch < BATCHES; batch++) {
        POKE(record->total_ns, 0);
        insert_sorted(outer, batch, time_sites(&site));
        insert_sorted(inner, batch, PEEK(record->total_ns));
        insert_sorted(named, batch, time_names(site.name));
    }
    cprof_thread_current = NULL;
    timing.inner_cost = cost_per_call(inner);
    timing.outer_cost = cost_per_call(outer);
    if (cost_per_call(named) > timing.outer_cost)
        timing.name_cost = cost_per_call(named) - timing.outer_cost;
}

static void calibrate(void) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    timing.clock = cprof_clock_choose();
    pthread_setcancelstate(cancel_state, &cancel_state);
    if (timing.clock.kind == CPROF_CLOCK_STOPPED)
        return;

    /* At a scale of one, and with nothing taken off, the record's times are plain ticks. */
    struct cprof_timing plain = {.clock = {timing.clock.kind, UINT64_C(1) << CPROF_CLOCK_SCALE_BITS}};
    struct cprof_thread *thread = cprof_thread_new(&plain);
    struct cprof_record *record = cprof_pages_new(sizeof *record);
    if (thread && record)
        measure_costs(thread, record);
    if (thread)
        cprof_thread_free(thread);
    if (record)
        munmap(record, sizeof *record);
}

/* The first call must come from a thread that has no state yet. */
static const struct cprof_timing *calibrated_timing(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, calibrate);
    return &timing;
}

static struct cprof_thread *ready_thread(void) {
    struct cprof_thread *thread = cprof_thread_current;
    if (thread && thread->own.in_use)
        return thread;
    int saved_errno = errno;
    thread = cprof_thread_attach(calibrated_timing());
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
    cprof_thread_exclude_lone_mark(thread);
}

OUT_OF_LINE void begin_carefully(struct cprof_site *site, bool heap) {
    if (cprof_copies_forward(heap ? CPROF_MARK_BEGIN_HEAP : CPROF_MARK_BEGIN, site))
        return;
    struct cprof_thread *thread = ready_thread();
    if (!thread)
        return;
    bool nested = thread->top != thread->frames;
    uint64_t entered = nested ? cprof_clock_read(thread->timing.clock.kind) : 0;

    bool heap_known = heap && heap_is_known(thread);
    uint16_t id = look_up(site);
    cprof_toggle_begin(thread, id, site->name);
    struct cprof_record *record = cprof_thread_record(thread, id);
    if (!record)
        return;
    if (heap && !heap_known)
        cprof_store_note_unknown_heap();
    if (id == CPROF_ID_OTHER)
        cprof_record_add_misuse(record, CPROF_BAD_NAME);
    if (!has_room(thread)) {
        skip_too_deep(thread, record);
        thread->excluded += cprof_clock_read(thread->timing.clock.kind) - entered;
        return;
    }
    struct cprof_frame *frame = push(thread, record);
    if (heap_known) {
        frame->key |= CPROF_FRAME_SPECIAL;
        frame->heap_before = heap_in_use();
        record->heap_open++;
    }

    uint64_t now = cprof_clock_read(thread->timing.clock.kind);
    if (nested)
        thread->excluded += now - entered;
    frame->start = now - thread->excluded;
}

/* Deals with an end whose call is not on the stack, and returns whether this is one. */
static bool dismiss_end(struct cprof_thread *thread, struct cprof_record *record) {
    bool open = PEEK(record->open) > 0;
    if (record->unmeasured > 0 && (thread->too_deep > 0 || !open)) {
        record->unmeasured--;
        if (thread->too_deep > 0 && --thread->too_deep == 0)
            thread->top--;
        return true;
    }
    if (!open)
        cprof_record_add_misuse(record, CPROF_UNMATCHED);
    return !open;
}

/* Ends the region's innermost call, giving up any that are open inside it. */
static void end_call(struct cprof_thread *thread, struct cprof_record *record, uint64_t now) {
    while (cprof_frame_record(thread->top) != record)
        cprof_thread_abandon(thread, CPROF_CROSSED);
    cprof_record_refresh(record);
    if (thread->top->key & CPROF_FRAME_SPECIAL)
        cprof_record_add_heap(record, heap_in_use() - thread->top->heap_before);
    pop(thread, record, now);
}

OUT_OF_LINE void end_carefully(struct cprof_site *site, uint64_t now) {
    if (cprof_copies_forward(CPROF_MARK_END, site))
        return;
    struct cprof_thread *thread = ready_thread();
    if (!thread)
        return;
    uint16_t id = look_up(site);
    cprof_toggle_end(thread, id, site->name);
    struct cprof_record *record = cprof_thread_record(thread, id);
    if (!record)
        return;
    if (dismiss_end(thread, record))
        cprof_thread_exclude_lone_mark(thread);
    else
        end_call(thread, record, now);
    if (thread->top != thread->frames)
        thread->excluded += cprof_clock_read(thread->timing.clock.kind) - now;
}

CPROF_INLINE_ bool begin_quickly(struct cprof_thread *thread, struct cprof_record *record,
                                 enum cprof_clock_kind clock) {
    if (!LIKELY(record && has_room(thread)))
        return false;
    struct cprof_frame *frame = push(thread, record);
    frame->start = cprof_clock_read(clock) - thread->excluded;
    return true;
}

CPROF_INLINE_ bool end_quickly(struct cprof_thread *thread, struct cprof_record *record, uint64_t now) {
    if (!LIKELY(thread->top->key == (uintptr_t)record && !PEEK(record->stale)))
        return false;
    pop(thread, record, now);
    return true;
}

CPROF_INLINE_ struct cprof_record *site_record(const struct cprof_thread *thread,
                                               const struct cprof_site *site) {
    return thread->own.records[site_id(site)];
}

CPROF_INLINE_ enum cprof_clock_kind clock_of(const struct cprof_thread *thread) {
    return thread ? thread->timing.clock.kind : CPROF_CLOCK_STOPPED;
}

CPROF_INLINE_ void begin_site(struct cprof_thread *thread, struct cprof_site *site,
                              enum cprof_clock_kind clock) {
    if (clock == CPROF_CLOCK_STOPPED || !begin_quickly(thread, site_record(thread, site), clock))
        begin_carefully(site, false);
}

CPROF_INLINE_ void end_site(struct cprof_thread *thread, struct cprof_site *site,
                            enum cprof_clock_kind clock) {
    uint64_t now = cprof_clock_read(clock);
    if (clock == CPROF_CLOCK_STOPPED || !end_quickly(thread, site_record(thread, site), now))
        end_carefully(site, now);
}

/* Out of line, so that the counter's paths need not save registers for a call to the monotonic clock. */
OUT_OF_LINE void begin_without_counter(struct cprof_site *site, struct cprof_thread *thread) {
    begin_site(thread, site, clock_of(thread));
}

OUT_OF_LINE void end_without_counter(struct cprof_site *site, struct cprof_thread *thread) {
    end_site(thread, site, clock_of(thread));
}

void cprof_begin_(struct cprof_site *site) {
    struct cprof_thread *thread = cprof_thread_current;
    if (LIKELY(clock_of(thread) == CPROF_CLOCK_COUNTER))
        begin_site(thread, site, CPROF_CLOCK_COUNTER);
    else
        begin_without_counter(site, thread);
}

void cprof_begin_heap_(struct cprof_site *site) {
    begin_carefully(site, true);
}

void cprof_end_(struct cprof_site *site) {
    struct cprof_thread *thread = cprof_thread_current;
    if (LIKELY(clock_of(thread) == CPROF_CLOCK_COUNTER))
        end_site(thread, site, CPROF_CLOCK_COUNTER);
    else
        end_without_counter(site, thread);
}

/* The address is only a hint: a buffer may hold another name each time. */
CPROF_INLINE_ struct cprof_record *recent_record(struct cprof_thread *thread, const char *name) {
    struct cprof_record *record = thread->own.records[*cprof_thread_recent_id(thread, name)];
    return name && record && strcmp(name, record->name) == 0 ? record : NULL;
}

static void remember(const struct cprof_site *site) {
    if (cprof_thread_current)
        *cprof_thread_recent_id(cprof_thread_current, site->name) = site->id_;
}

void cprof_begin_named_(const char *name) {
    struct cprof_thread *thread = cprof_thread_current;
    enum cprof_clock_kind clock = clock_of(thread);
    if (LIKELY(clock != CPROF_CLOCK_STOPPED && begin_quickly(thread, recent_record(thread, name), clock)))
        return;
    struct cprof_site site = {name, CPROF_ID_NONE};
    begin_carefully(&site, false);
    remember(&site);
}

void cprof_end_named_(const char *name) {
    struct cprof_thread *thread = cprof_thread_current;
    enum cprof_clock_kind clock = clock_of(thread);
    uint64_t now = cprof_clock_read(clock);
    if (LIKELY(clock != CPROF_CLOCK_STOPPED && end_quickly(thread, recent_record(thread, name), now))) {
        thread->excluded += thread->timing.name_cost;
        return;
    }
    struct cprof_site site = {name, CPROF_ID_NONE};
    end_carefully(&site, now);
    remember(&site);
}
