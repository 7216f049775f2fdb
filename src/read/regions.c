#include "read/regions.h"

#include "read/read.h"
#include "read/region_record.h"

#include <math.h>

typedef enum { UNSIGNED, SIGNED, REAL } Type;

#define STATISTIC(field, type, per_row, meaning)                                                             \
    { #field, offsetof(struct cprof_stats, field), type, per_row, meaning }

/* A region's total includes the regions inside it, so only calls and self time add up over rows. */
static const struct {
    const char *name;
    size_t offset;
    Type type;
    bool per_row;
    const char *meaning;
} statistics[] = {
    STATISTIC(total_ns, UNSIGNED, true, "time inside the region"),
    STATISTIC(self_ns, UNSIGNED, false, "time inside it and outside any nested region"),
    STATISTIC(calls, UNSIGNED, false, "times that it ended"),
    STATISTIC(mean_ns, REAL, true, "mean time of a call"),
    STATISTIC(stddev_ns, REAL, true, "standard deviation of a call's time"),
    STATISTIC(min_ns, UNSIGNED, true, "shortest call"),
    STATISTIC(median_ns, REAL, true, "median call, from the histogram"),
    STATISTIC(p90_ns, REAL, true, "90th percentile, from the histogram"),
    STATISTIC(p99_ns, REAL, true, "99th percentile, from the histogram"),
    STATISTIC(max_ns, UNSIGNED, true, "longest call"),
    STATISTIC(last_ns, UNSIGNED, true, "latest call"),
    STATISTIC(trimmed_mean_ns, REAL, true, "mean without the outliers"),
    STATISTIC(trimmed_stddev_ns, REAL, true, "standard deviation without the outliers"),
    STATISTIC(outliers, UNSIGNED, false, "calls over 1.5 interquartile ranges outside the quartiles"),
    STATISTIC(heap_total_bytes, SIGNED, true, "heap growth over all calls"),
    STATISTIC(heap_min_bytes, SIGNED, true, "least heap growth in a call"),
    STATISTIC(heap_max_bytes, SIGNED, true, "most heap growth in a call"),
};

Profiler *regions_new_profiler(unsigned wanted, bool heap) {
    Profiler *profiler = profiler_new(PROFILER_REGIONS, wanted);
    profiler->detail = DETAIL_PROCESSES | DETAIL_THREADS;
    for (size_t i = 0; i < G_N_ELEMENTS(statistics) && (heap || statistics[i].type != SIGNED); i++) {
        profiler_add_event(profiler, statistics[i].name, NULL);
        profiler_event(profiler, i)->meaning = statistics[i].meaning;
        profiler_event(profiler, i)->per_row = statistics[i].per_row;
    }
    return profiler;
}

static GArray *histogram_of(const struct cprof_stats *stats) {
    GArray *histogram = g_array_new(false, false, sizeof(Bucket));
    for (unsigned i = 0; i < CPROF_BUCKETS; i++) {
        Bucket bucket = {cprof_bucket_min_ns(i), cprof_bucket_max_ns(i), stats->histogram[i]};
        if (bucket.calls)
            g_array_append_val(histogram, bucket);
    }
    return histogram;
}

static bool add_row(Profiler *profiler, const RegionRow *row, GError **error) {
    int64_t costs[MAX_EVENTS];
    for (size_t i = 0; i < profiler_width(profiler); i++) {
        const void *field = (const char *)&row->stats + statistics[i].offset;
        costs[i] = statistics[i].type == REAL ? llround(*(const double *)field) : *(const int64_t *)field;
    }
    Site site = {.function = tally_add(&profiler->functions,
                                       &(Function){.name = profiler_intern(profiler, row->name)}),
                 .stack = NO_STACK,
                 .task = read_task(profiler, NULL, (uint32_t)row->pid, row->thread)};
    g_ptr_array_add(profiler->regions.histograms, histogram_of(&row->stats));
    return profiler_add_cost(profiler, &site, costs, error);
}

Profiler *regions_read(const char *folder, unsigned wanted, GError **error) {
    RegionSplit split = wanted & DETAIL_THREADS     ? REGION_SPLIT_THREAD
                        : wanted & DETAIL_PROCESSES ? REGION_SPLIT_PROCESS
                                                    : REGION_SPLIT_NONE;
    g_autoptr(RegionRecord) record = region_record_read(folder, split, error);
    if (!record)
        return NULL;
    bool heap = false;
    for (unsigned i = 0; i < record->rows->len; i++)
        heap |= ((const RegionRow *)record->rows->pdata[i])->stats.heap_calls > 0;
    g_autoptr(Profiler) profiler = regions_new_profiler(wanted, heap);
    for (unsigned i = 0; i < record->rows->len; i++)
        if (!add_row(profiler, record->rows->pdata[i], error))
            return NULL;
    for (unsigned i = 0; i < record->misuses->len; i++)
        profiler_note(profiler, "%s", (const char *)record->misuses->pdata[i]);
    if (record->lost)
        profiler_note_gap(profiler,
                          "a process could not record all its regions; the temporary folder may be full");
    return g_steal_pointer(&profiler);
}
