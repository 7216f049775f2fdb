#include "view/variation.h"

static const char *intern(Variation *variation, const char *name) {
    return name ? g_string_chunk_insert_const(variation->names, name) : NULL;
}

/* `counts` has a row of `width` counts for each run. */
static Range range_of(const int64_t *counts, unsigned runs, size_t width, size_t column) {
    Range range = {.least = INT64_MAX, .most = INT64_MIN};
    for (size_t run = 0; run < runs; run++) {
        range.least = MIN(range.least, counts[run * width + column]);
        range.most = MAX(range.most, counts[run * width + column]);
    }
    return range;
}

static int widest_first(const void *a, const void *b) {
    const Range *one = a;
    const Range *other = b;
    int order = COMPARE(other->most - other->least, one->most - one->least);
    return order ? order : g_strcmp0(one->name, other->name);
}

static unsigned median_of(const GPtrArray *runs) {
    for (unsigned candidate = 0;; candidate++) {
        int64_t total = ((const Profiler *)g_ptr_array_index(runs, candidate))->totals[0];
        unsigned below = 0;
        for (unsigned run = 0; run < runs->len; run++) {
            int64_t other = ((const Profiler *)g_ptr_array_index(runs, run))->totals[0];
            below += other < total || (other == total && run < candidate);
        }
        if (below == (runs->len - 1) / 2)
            return candidate;
    }
}

Variation *variation_new(const GPtrArray *runs) {
    Variation *variation = g_new(Variation, 1);
    *variation = (Variation){runs->len, median_of(runs), g_array_new(false, false, sizeof(Range)),
                             g_array_new(false, false, sizeof(Range)), g_string_chunk_new(1 << 12)};
    const Profiler *first = g_ptr_array_index(runs, 0);
    size_t width = profiler_width(first);
    g_autofree int64_t *totals = g_new0(int64_t, runs->len * width);
    g_auto(Tally) rows = tally_make(sizeof(Function), runs->len * width);
    for (size_t run = 0; run < runs->len; run++) {
        const Profiler *profiler = g_ptr_array_index(runs, run);
        counts_add(totals + run * width, profiler->totals, width);
        for (uint32_t i = 0; i < profiler->sites.count; i++) {
            const Site *site = tally_key(&profiler->sites, i);
            Function key = {intern(variation, profiler_function(profiler, site->function)->name),
                            intern(variation, site->file), NULL, FORM_REAL};
            counts_add(tally_at(&rows, &key) + run * width, tally_counts(&profiler->sites, i), width);
        }
    }
    for (size_t column = 0; column < width; column++) {
        Range range = range_of(totals, runs->len, width, column);
        range.name = range.event = intern(variation, profiler_event(first, column)->name);
        g_array_append_val(variation->totals, range);
    }
    FOR_EACH_KEY (const Function, function, &rows) {
        for (size_t column = 0; column < width; column++) {
            Range range = range_of(tally_counts_of(&rows, function), runs->len, width, column);
            if (range.least == range.most)
                continue;
            range.name = function->name;
            range.file = function->file;
            range.event = g_array_index(variation->totals, Range, column).event;
            g_array_append_val(variation->functions, range);
            break;
        }
    }
    g_array_sort(variation->functions, widest_first);
    return variation;
}

void variation_free(Variation *variation) {
    g_array_unref(variation->totals);
    g_array_unref(variation->functions);
    g_string_chunk_free(variation->names);
    g_free(variation);
}
