#include "run/google_benchmark.h"

#include "base/error.h"
#include "base/pattern.h"
#include "engine/protocol.h"

#include <string.h>

#define REPORT_FILE "google-benchmark"

/* The library's second pass. It spreads the cost of entering and leaving the loop to about one instruction.
 */
enum { USUAL_ITERATIONS = 10 };

void google_benchmark_configure(Valgrind *valgrind, const Request *request) {
    /* "--benchmark_filter=^BM_Sort/iterations:7$" or "--benchmark_min_time=7x": no short pass comes first. */
    Pattern *fixed = pattern_constant("^--benchmark_(?:filter=\\^.*/iterations:\\d|min_time=\\d+x$)");
    bool is_fixed = false;
    for (const char *const *word = request->argv; *word; word++)
        is_fixed |= pattern_match(fixed, *word);
    valgrind_add(valgrind, "--google-benchmark=%s/" REPORT_FILE, valgrind->run_folder);
    valgrind_add(valgrind, "--least-iterations=%d", is_fixed ? 1 : USUAL_ITERATIONS);
}

static int by_datum_and_function(const void *one, const void *other, void *sites) {
    const Site *a = tally_key(sites, *(const uint32_t *)one);
    const Site *b = tally_key(sites, *(const uint32_t *)other);
    int order = COMPARE(a->datum, b->datum);
    order = order ? order : COMPARE(a->function, b->function);
    /* qsort_r need not be stable, and the order decides where remainders go. */
    return order ? order : COMPARE(*(const uint32_t *)one, *(const uint32_t *)other);
}

static int64_t rounded(int64_t count, int64_t divisor) {
    return (count + divisor / 2) / divisor;
}

/* Each site passes its remainder on to the next, so that many costs below one do not all vanish. The total is
 * then rounded once, and each function is within one of its true share. */
static void divide_sites(Tally *sites, int64_t *totals, size_t spared_column, int64_t iterations) {
    g_autofree uint32_t *order = g_new(uint32_t, sites->count + 1);
    for (uint32_t i = 0; i < sites->count; i++)
        order[i] = i;
    qsort_r(order, sites->count, sizeof *order, by_datum_and_function, sites);
    for (size_t column = 0; column < sites->width; column++) {
        if (column == spared_column)
            continue;
        int64_t sum = 0;
        for (uint32_t i = 0; i < sites->count; i++) {
            int64_t *cost = &tally_counts(sites, order[i])[column];
            int64_t before = rounded(sum, iterations);
            sum += *cost;
            *cost = rounded(sum, iterations) - before;
        }
        totals[column] = rounded(sum, iterations);
    }
}

static void divide(Profiler *profiler, int64_t iterations) {
    /* A peak is the same however many iterations reach it. */
    size_t peak = (size_t)profiler_find_event(profiler, "peak_bytes");
    divide_sites(&profiler->sites, profiler->totals, peak, iterations);
    memcpy(profiler->gains, profiler->totals, sizeof profiler->gains);
    divide_sites(&profiler->accesses, profiler->access_totals, SIZE_MAX, iterations);
    for (uint32_t i = 0; i < profiler->calls.count; i++) {
        int64_t *counts = tally_counts(&profiler->calls, i);
        for (size_t column = 0; column < profiler->calls.width; column++)
            counts[column] = rounded(counts[column], column == peak ? 1 : iterations);
    }
}

bool google_benchmark_divide(Profiler *profiler, const Valgrind *valgrind, GError **error) {
    g_autofree char *path = g_build_filename(valgrind->run_folder, REPORT_FILE, NULL);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    g_file_get_contents(path, &bytes, &size, NULL);
    BenchmarkReport all = {0};
    for (size_t at = 0; at + sizeof all <= size; at += sizeof all) {
        const BenchmarkReport *report = (const void *)(bytes + at);
        all.iterations += report->iterations;
        all.skipped |= report->skipped;
        all.forked |= report->forked;
    }
    if (all.skipped)
        return FAIL(error, CPROF_ERROR_MEASUREMENT,
                    "it skipped itself or reported an error; to leave it out, give the program "
                    "--benchmark_filter=-NAME");
    if (all.forked)
        return FAIL(error, CPROF_ERROR_MEASUREMENT,
                    "its timed loop starts a process, which cannot be counted per iteration; run it as a "
                    "command instead");
    if (!all.iterations)
        return FAIL(error, CPROF_ERROR_MEASUREMENT,
                    "no timed loop of Google Benchmark ran to its end; if the library is linked statically, "
                    "do not strip the program");
    divide(profiler, (int64_t)all.iterations);
    return true;
}
