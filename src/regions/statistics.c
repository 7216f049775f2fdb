#include "statistics.h"

#define LOWER(field, value) ((field) = (value) < (field) ? (value) : (field))
#define RAISE(field, value) ((field) = (value) > (field) ? (value) : (field))

enum { READ_ATTEMPTS = 1000 };
static const double OUTLIER_RANGES = 1.5;

struct moments {
    long double count;
    long double mean;
    long double spread; /* the sum of squared distances from the mean */
};

/* A count that stands still over the reading leaves at most one call half added to the sums. */
static uint64_t add_bucket(struct cprof_statistics *merged, unsigned i, const struct cprof_bucket *bucket) {
    uint64_t count = 0, sum = 0;
    cprof_uint128 squares = 0;
    for (unsigned attempt = 0; attempt < READ_ATTEMPTS && count != atomic_load(&bucket->count); attempt++) {
        count = atomic_load(&bucket->count);
        sum = atomic_load(&bucket->sum);
        squares = (cprof_uint128)atomic_load(&bucket->squares_high) << 64 | atomic_load(&bucket->squares_low);
    }
    merged->stats.histogram[i] += count;
    merged->sums[i] += sum;
    merged->squares[i] += squares;
    return count;
}

/* Returns the number of calls added. */
static uint64_t add_histogram(struct cprof_statistics *merged, const struct cprof_record *record) {
    uint64_t calls = atomic_load(&record->calls), last_ns = atomic_load(&record->last_ns), filed = 0;
    for (unsigned i = 0; i < CPROF_BUCKETS; i++)
        filed += add_bucket(merged, i, &record->buckets[i]);
    if (filed >= calls) /* the thread has moved on, and has filed that last call itself */
        return filed;

    uint64_t distance;
    size_t bucket = cprof_bucket_find(last_ns, &distance);
    merged->stats.histogram[bucket]++;
    merged->sums[bucket] += distance;
    merged->squares[bucket] += (cprof_uint128)distance * distance;
    return filed + 1;
}

static void add_times(struct cprof_statistics *merged, const struct cprof_record *record) {
    struct cprof_stats *stats = &merged->stats;
    uint64_t calls = add_histogram(merged, record);
    if (calls == 0)
        return;

    if (stats->calls == 0)
        stats->min_ns = UINT64_MAX;
    stats->calls += calls;
    stats->self_ns += PEEK(record->self_ns);
    stats->total_ns += PEEK(record->total_ns);
    /* Inner calls of a recursion that is still open have added to the self time alone. */
    RAISE(stats->total_ns, stats->self_ns);
    LOWER(stats->min_ns, PEEK(record->min_ns));
    RAISE(stats->max_ns, PEEK(record->max_ns));
    if (PEEK(record->last_ended) >= merged->last_ended) {
        merged->last_ended = PEEK(record->last_ended);
        stats->last_ns = PEEK(record->last_ns);
    }
}

static void add_heap(struct cprof_stats *stats, const struct cprof_record *record) {
    uint64_t calls = atomic_load(&record->heap_calls);
    if (calls == 0)
        return;
    if (stats->heap_calls == 0) {
        stats->heap_min_bytes = INT64_MAX;
        stats->heap_max_bytes = INT64_MIN;
    }
    stats->heap_calls += calls;
    /* Unsigned, so that a damaged file cannot overflow it. */
    stats->heap_total_bytes =
        (int64_t)((uint64_t)stats->heap_total_bytes + (uint64_t)PEEK(record->heap_total_bytes));
    LOWER(stats->heap_min_bytes, PEEK(record->heap_min_bytes));
    RAISE(stats->heap_max_bytes, PEEK(record->heap_max_bytes));
}

void cprof_statistics_add(struct cprof_statistics *merged, const struct cprof_record *record) {
    if (atomic_load(&record->stale))
        return;
    add_times(merged, record);
    add_heap(&merged->stats, record);
    for (unsigned kind = 0; kind < CPROF_MISUSE_KINDS; kind++)
        merged->stats.misuse[kind] += PEEK(record->misuse[kind]);
}

/* Newton's method, falling from above, since sqrt would make users link the maths library. */
static long double square_root(long double x) {
    if (!(x > 0))
        return 0;
    long double root = x + 1;
    for (;;) {
        long double next = (root + x / root) / 2;
        if (!(next < root))
            return root;
        root = next;
    }
}

/* Keeps an estimate among the times that a bucket's calls can have taken. */
static long double confine(const struct cprof_statistics *merged, unsigned bucket, long double ns) {
    RAISE(ns, (long double)cprof_bucket_min_ns(bucket));
    LOWER(ns, (long double)cprof_bucket_max_ns(bucket));
    RAISE(ns, (long double)merged->stats.min_ns);
    LOWER(ns, (long double)merged->stats.max_ns);
    return ns;
}

/* The bucket must not be empty. The subtraction that ruins a variance is done in integers, and is exact. */
static struct moments bucket_moments(const struct cprof_statistics *merged, unsigned bucket) {
    uint64_t count = merged->stats.histogram[bucket];
    uint64_t whole = merged->sums[bucket] / count, remainder = merged->sums[bucket] % count;
    cprof_uint128 explained = (cprof_uint128)whole * ((cprof_uint128)merged->sums[bucket] + remainder);
    long double fraction = (long double)remainder / count;

    struct moments moments = {.count = count};
    moments.mean = confine(merged, bucket, (long double)cprof_bucket_min_ns(bucket) + whole + fraction);
    if (merged->squares[bucket] > explained)
        moments.spread = (long double)(merged->squares[bucket] - explained) - fraction * remainder;
    return moments;
}

/* Combines the buckets that reach into a range of times, by the pairwise update of Chan, Golub and LeVeque.
 */
static struct moments moments_between(const struct cprof_statistics *merged, long double low,
                                      long double high) {
    struct moments all = {0};
    for (unsigned i = 0; i < CPROF_BUCKETS; i++) {
        if (merged->stats.histogram[i] == 0 || cprof_bucket_max_ns(i) < low || cprof_bucket_min_ns(i) > high)
            continue;
        struct moments part = bucket_moments(merged, i);
        long double gap = part.mean - all.mean, share = part.count / (all.count + part.count);
        all.spread += part.spread + gap * gap * all.count * share;
        all.mean += gap * share;
        all.count += part.count;
    }
    return all;
}

static double deviation(struct moments moments) {
    return moments.count > 1 ? (double)square_root(moments.spread / (moments.count - 1)) : 0;
}

/* Finds the nearest rank's bucket, and takes the calls there to be evenly spaced with the bucket's own mean
 * and spread. That is exact for one call, for two, and for any number of equal ones. */
static double percentile(const struct cprof_statistics *merged, unsigned percent) {
    uint64_t rank = (uint64_t)(((cprof_uint128)merged->stats.calls * percent + 99) / 100);
    unsigned bucket = 0;
    while (rank > merged->stats.histogram[bucket])
        rank -= merged->stats.histogram[bucket++];

    struct moments moments = bucket_moments(merged, bucket);
    long double n = moments.count;
    long double step = n > 1 ? square_root(12 * moments.spread / (n * (n * n - 1))) : 0;
    return (double)confine(merged, bucket, moments.mean + step * (rank - (n + 1) / 2));
}

void cprof_statistics_summarise(const struct cprof_statistics *merged, struct cprof_stats *stats) {
    *stats = merged->stats;
    if (stats->calls == 0)
        return;

    struct moments all = moments_between(merged, 0, UINT64_MAX);
    stats->mean_ns = (double)all.mean;
    stats->stddev_ns = deviation(all);
    stats->median_ns = percentile(merged, 50);
    stats->p90_ns = percentile(merged, 90);
    stats->p99_ns = percentile(merged, 99);

    double lower = percentile(merged, 25), upper = percentile(merged, 75);
    double reach = OUTLIER_RANGES * (upper - lower);
    struct moments kept = moments_between(merged, lower - reach, upper + reach);
    stats->outliers = (uint64_t)(all.count - kept.count);
    stats->trimmed_mean_ns = (double)kept.mean;
    stats->trimmed_stddev_ns = deviation(kept);
}
