#include "clock.h"

#include "process.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { CALIBRATION_NS = 500000, PAIRING_ATTEMPTS = 16 };

struct instant {
    uint64_t ticks;
    uint64_t ns;
};

uint64_t cprof_clock_monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

/* The kernel takes the counter off this list if it drifts, halts when idle, or differs between processors. */
static bool counter_is_dependable(void) {
#ifdef __x86_64__
    int fd = open("/sys/devices/system/clocksource/clocksource0/available_clocksource", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char list[256] = " ";
    ssize_t length = read(fd, list + 1, sizeof list - 2);
    close(fd);
    return length > 0 && strstr(list, " tsc ");
#else
    return false;
#endif
}

/* Reads both clocks at one instant. The tightest of several attempts is one that nothing interrupted. */
static struct instant read_both(void) {
    struct instant best = {0};
    uint64_t tightest = UINT64_MAX;
    for (unsigned attempt = 0; attempt < PAIRING_ATTEMPTS; attempt++) {
        uint64_t before = cprof_clock_read(CPROF_CLOCK_COUNTER);
        uint64_t ns = cprof_clock_monotonic_ns();
        uint64_t width = cprof_clock_read(CPROF_CLOCK_COUNTER) - before;
        if (width < tightest) {
            tightest = width;
            best = (struct instant){before + width / 2, ns};
        }
    }
    return best;
}

/* Zero if either clock failed to advance. */
static uint64_t measure_counter_scale(void) {
    struct instant first = read_both();
    /* Bounded, because a program under test may have had its clock frozen. */
    for (unsigned spins = 0; spins < CALIBRATION_NS; spins++)
        if (cprof_clock_monotonic_ns() - first.ns >= CALIBRATION_NS)
            break;
    struct instant last = read_both();
    if (last.ticks <= first.ticks || last.ns < first.ns + CALIBRATION_NS)
        return 0;
    return (uint64_t)(((cprof_uint128)(last.ns - first.ns) << CPROF_CLOCK_SCALE_BITS) /
                      (last.ticks - first.ticks));
}

struct cprof_clock cprof_clock_choose(void) {
    const struct cprof_settings *settings = cprof_settings();
    if (!settings->folder[0] && settings->under_valgrind)
        return (struct cprof_clock){CPROF_CLOCK_STOPPED, 0};
    uint64_t scale = !settings->monotonic && counter_is_dependable() ? measure_counter_scale() : 0;
    if (scale)
        return (struct cprof_clock){CPROF_CLOCK_COUNTER, scale};
    return (struct cprof_clock){CPROF_CLOCK_MONOTONIC, UINT64_C(1) << CPROF_CLOCK_SCALE_BITS};
}
