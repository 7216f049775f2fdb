#include "timing.h"

#include "pages.h"

#include <pthread.h>

enum { BATCHES = 15, BATCH_CALLS = 128 };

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
        cprof_pages_free(record, sizeof *record);
}

const struct cprof_timing *cprof_timing(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, calibrate);
    return &timing;
}
