/* The clock that regions are timed by: the processor's counter where the kernel trusts it, and otherwise the
 * monotonic clock. Under Valgrind it stands still, so that instruction counts repeat exactly. */
#ifndef CPROF_REGIONS_CLOCK_H
#define CPROF_REGIONS_CLOCK_H

#include "record.h"

enum cprof_clock_kind { CPROF_CLOCK_STOPPED, CPROF_CLOCK_MONOTONIC, CPROF_CLOCK_COUNTER };

enum { CPROF_CLOCK_SCALE_BITS = 32 };

struct cprof_clock {
    enum cprof_clock_kind kind;
    uint64_t scale; /* nanoseconds per tick, in fixed point */
};

/* Chooses the clock. Calibrating the counter takes half a millisecond. */
struct cprof_clock cprof_clock_choose(void);

uint64_t cprof_clock_monotonic_ns(void);

/* In ticks. */
static inline uint64_t cprof_clock_read(enum cprof_clock_kind kind) {
#ifdef __x86_64__
    if (kind == CPROF_CLOCK_COUNTER)
        return __builtin_ia32_rdtsc();
#endif
    return kind == CPROF_CLOCK_STOPPED ? 0 : cprof_clock_monotonic_ns();
}

static inline uint64_t cprof_clock_to_ns(const struct cprof_clock *clock, uint64_t ticks) {
    return (uint64_t)((cprof_uint128)ticks * clock->scale >> CPROF_CLOCK_SCALE_BITS);
}

#endif
