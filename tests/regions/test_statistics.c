/* The statistics, against the same figures worked out from the sorted samples. */
#include "regions/names.h"
#include "regions/statistics.h"
#include "support/shell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RECORDS = 3, MOST_SAMPLES = 2000 };

#define assert_near(value, expected) assert_true(fabsl((value) - (expected)) <= 1e-12L * (expected) + 1e-9L)

static struct cprof_record records[RECORDS];

static struct cprof_stats summarise(const uint64_t *samples, size_t count) {
    memset(records, 0, sizeof records);
    for (size_t i = 0; i < RECORDS; i++)
        cprof_record_init(&records[i], "name", 1);
    for (size_t i = 0; i < count; i++) {
        records[i % RECORDS].open = 1;
        cprof_record_add_call(&records[i % RECORDS], samples[i], samples[i] / 2, i);
    }
    struct cprof_statistics merged = {0};
    for (size_t i = 0; i < RECORDS; i++)
        cprof_statistics_add(&merged, &records[i]);
    struct cprof_stats stats;
    cprof_statistics_summarise(&merged, &stats);
    return stats;
}

static int compare_samples(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static unsigned bucket_of(uint64_t ns) {
    unsigned bucket = 0;
    while (cprof_bucket_max_ns(bucket) < ns)
        bucket++;
    return bucket;
}

static void check_moments(const uint64_t *samples, size_t count, double mean_ns, double stddev_ns) {
    long double mean = 0, spread = 0;
    for (size_t i = 0; i < count; i++)
        mean += samples[i];
    mean /= count;
    for (size_t i = 0; i < count; i++)
        spread += (samples[i] - mean) * (samples[i] - mean);
    assert_near(mean_ns, mean);
    assert_near(stddev_ns, count > 1 ? sqrtl(spread / (count - 1)) : 0);
}

static void check_percentile(const uint64_t *sorted, size_t count, size_t percent, double estimate) {
    unsigned bucket = bucket_of(sorted[(count * percent + 99) / 100 - 1]);
    assert_in_range((uint64_t)estimate, cprof_bucket_min_ns(bucket), cprof_bucket_max_ns(bucket));
    assert_in_range((uint64_t)estimate, sorted[0], sorted[count - 1]);
}

static void test_buckets_cover_every_time_once(void **state G_GNUC_UNUSED) {
    assert_int_equal(cprof_bucket_min_ns(0), 0);
    assert_int_equal(cprof_bucket_max_ns(CPROF_BUCKETS - 1), UINT64_MAX);
    for (unsigned i = 0; i < CPROF_BUCKETS; i++) {
        uint64_t low = cprof_bucket_min_ns(i), high = cprof_bucket_max_ns(i), distance;
        assert_true(high - low <= low / 8);
        assert_int_equal(cprof_bucket_find(low, &distance), i);
        assert_int_equal(cprof_bucket_find(high, &distance), i);
        assert_int_equal(distance, high - low);
    }
}

static void test_random_samples(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int round = 0; round < 200; round++) {
        uint64_t samples[MOST_SAMPLES], histogram[CPROF_BUCKETS] = {0}, total = 0, self = 0;
        size_t count = (size_t)g_rand_int_range(random, 1, round % 2 ? 8 : MOST_SAMPLES);
        double low = g_rand_double_range(random, -1, 35), high = low + g_rand_double_range(random, 0, 12);
        for (size_t i = 0; i < count; i++) {
            samples[i] = (uint64_t)exp2(g_rand_double_range(random, low, high));
            histogram[bucket_of(samples[i])]++;
            total += samples[i];
            self += samples[i] / 2;
        }
        struct cprof_stats stats = summarise(samples, count);
        assert_int_equal(stats.calls, count);
        assert_int_equal(stats.total_ns, total);
        assert_int_equal(stats.self_ns, self);
        assert_int_equal(stats.last_ns, samples[count - 1]);
        assert_memory_equal(stats.histogram, histogram, sizeof histogram);
        check_moments(samples, count, stats.mean_ns, stats.stddev_ns);

        qsort(samples, count, sizeof *samples, compare_samples);
        assert_int_equal(stats.min_ns, samples[0]);
        assert_int_equal(stats.max_ns, samples[count - 1]);
        check_percentile(samples, count, 50, stats.median_ns);
        check_percentile(samples, count, 90, stats.p90_ns);
        check_percentile(samples, count, 99, stats.p99_ns);
    }
}

static void test_tiny_deviation_of_huge_times(void **state G_GNUC_UNUSED) {
    const uint64_t day = UINT64_C(86400000000000);
    const uint64_t samples[] = {day + 4, day + 7, day + 13, day + 16};
    assert_near(summarise(samples, 4).stddev_ns, sqrtl(30));
}

static void test_percentiles_of_an_even_spread(void **state G_GNUC_UNUSED) {
    uint64_t samples[1000];
    for (uint64_t i = 0; i < 1000; i++)
        samples[i] = 1000 * (i + 1);
    struct cprof_stats stats = summarise(samples, 1000);
    assert_near(stats.median_ns, 500000);
    assert_near(stats.p90_ns, 900000);
    assert_near(stats.p99_ns, 990000);
    assert_int_equal(stats.outliers, 0);
}

/* The quartiles are 1,240 and 1,750, which puts the fences at 475 and 2,515. */
static void test_outliers_on_both_sides(void **state G_GNUC_UNUSED) {
    uint64_t samples[105] = {3, 400, 2600, 90000000, 2500};
    for (uint64_t i = 0; i < 100; i++)
        samples[5 + i] = 1000 + 10 * i;
    struct cprof_stats stats = summarise(samples, 105);
    assert_int_equal(stats.outliers, 4);
    check_moments(samples + 4, 101, stats.trimmed_mean_ns, stats.trimmed_stddev_ns);
}

/* As when the process is killed between filing one call and storing the next. */
static void test_filed_call_counts_once(void **state G_GNUC_UNUSED) {
    summarise((uint64_t[]){100}, 1);
    cprof_record_file_last(&records[0]);
    struct cprof_statistics merged = {0};
    cprof_statistics_add(&merged, &records[0]);
    assert_int_equal(merged.stats.calls, 1);
}

static void test_names_up_to_the_limit(void **state G_GNUC_UNUSED) {
    char name[32];
    for (unsigned i = 0; i < CPROF_MAX_REGIONS; i++) {
        g_snprintf(name, sizeof name, "region %u", i);
        assert_int_equal(cprof_names_find(name), CPROF_ID_NONE);
        assert_int_equal(cprof_names_add(name), CPROF_ID_FIRST + i);
    }
    assert_int_equal(cprof_names_add("one too many"), CPROF_ID_OTHER);
    assert_string_equal(cprof_names_text(cprof_names_find("region 4321")), "region 4321");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_buckets_cover_every_time_once),
        cmocka_unit_test(test_random_samples),
        cmocka_unit_test(test_tiny_deviation_of_huge_times),
        cmocka_unit_test(test_percentiles_of_an_even_spread),
        cmocka_unit_test(test_outliers_on_both_sides),
        cmocka_unit_test(test_filed_call_counts_once),
        cmocka_unit_test(test_names_up_to_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
