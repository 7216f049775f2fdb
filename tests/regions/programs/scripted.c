/* Regions on a scripted clock, so that every time is known exactly. Reading the clock takes time, and so does
 * looking at the heap: neither may show in any region. Needs CPROF_CLOCK=monotonic, and the linker's --wrap
 * for the functions below. */
#include "scenario.h"

#include <cprof.h>
#include <errno.h>
#include <malloc.h>
#include <setjmp.h>
#include <time.h>

static volatile uint64_t now_ns;
static unsigned locks_and_maps;

int __wrap_clock_gettime(clockid_t clock, struct timespec *time);
struct mallinfo2 __wrap_mallinfo2(void), __real_mallinfo2(void);
int __wrap_pthread_mutex_lock(pthread_mutex_t *lock), __real_pthread_mutex_lock(pthread_mutex_t *lock);
void *__wrap_mmap(void *at, size_t size, int access, int flags, int fd, off_t offset);
void *__real_mmap(void *at, size_t size, int access, int flags, int fd, off_t offset);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    uint64_t ns = now_ns += 7;
    *time = (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    return 0;
}

struct mallinfo2 __wrap_mallinfo2(void) {
    now_ns += 5000;
    return __real_mallinfo2();
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *lock) {
    now_ns += 300;
    locks_and_maps++;
    return __real_pthread_mutex_lock(lock);
}

void *__wrap_mmap(void *at, size_t size, int access, int flags, int fd, off_t offset) {
    locks_and_maps++;
    return __real_mmap(at, size, access, flags, fd, offset);
}

static void spend(const char *name, uint64_t ns) {
    cprof_begin(name);
    now_ns += ns;
    cprof_end(name);
}

static void nesting(void) {
    CPROF_SCOPE("outer");
    now_ns += 1000;
    for (uint64_t i = 1; i <= 4; i++) {
        CPROF_SCOPE("middle");
        now_ns += 100 * i;
        spend("inner", 10);
    }
}

static void descend(int levels) { /* NOLINT(misc-no-recursion) */
    CPROF_SCOPE("recursive");
    now_ns += 100;
    if (levels > 1) {
        CPROF_SCOPE("between");
        now_ns += 1;
        descend(levels - 1);
    }
}

static void recursion(void) {
    descend(3);
}

static int leave(int way) {
    for (int i = 0; i < 1; i++) {
        CPROF_SCOPE("left");
        now_ns += 10;
        if (way == 0)
            return way;
        if (way == 1)
            break;
        if (way == 2)
            continue;
        goto out;
    }
out:
    now_ns += 1000;
    return way;
}

static void exits(void) {
    for (int way = 0; way < 4; way++)
        leave(way);
}

static void heap(void) {
    static void *volatile blocks[2];
    free(blocks[0] = malloc(1));
    CPROF_SCOPE("around");
    for (size_t i = 0; i < 2; i++) {
        CPROF_SCOPE_HEAP("grow");
        blocks[i] = malloc(i ? 4000000 : 10000);
        spend("first use inside", 5);
    }
    cprof_begin_heap("shrink");
    free(blocks[0]);
    cprof_end("shrink");
}

static void one_buffer(void) {
    char name[] = "job 0";
    for (unsigned i = 0; i < 30; i++) {
        name[4] = (char)('0' + i % 3);
        spend(name, 1 + i % 3);
    }
}

static void *spend_in_thread(void *unused) {
    struct cprof_stats stats;
    CHECK(!cprof_read_thread("shared", &stats));
    spend("shared", 300);
    CHECK(cprof_read_thread("shared", &stats) && stats.total_ns == 300);
    return unused;
}

static void read_and_reset(void) {
    struct cprof_stats stats;
    CHECK(!cprof_read("shared", &stats) && !cprof_read(NULL, &stats) && stats.calls == 0);
    spend("shared", 100);
    spend("kept", 1);
    run_thread(spend_in_thread);
    CHECK(cprof_read("shared", &stats) && stats.calls == 2 && stats.mean_ns == 200 && stats.last_ns == 300);
    CHECK(cprof_read_thread("shared", &stats) && stats.calls == 1 && stats.max_ns == 100);

    cprof_reset("shared");
    CHECK(!cprof_read("shared", &stats) && cprof_read("kept", &stats));
    CPROF_BEGIN("shared");
    now_ns += 20;
    cprof_reset_all();
    now_ns -= 300; /* the lock that the reset took */
    CPROF_END("shared");
}

static void steady_state(void) {
    unsigned after_first_use = 0;
    for (int i = 0; i < 1000; i++) {
        errno = EDOM;
        nesting();
        one_buffer();
        CHECK(errno == EDOM);
        if (i == 0)
            after_first_use = locks_and_maps;
    }
    CHECK(after_first_use > 0 && locks_and_maps == after_first_use);
}

static void *leave_open(void *unused) {
    CPROF_BEGIN("open in thread");
    return unused;
}

static void misuse(void) {
    CPROF_BEGIN("open at exit");
    CPROF_BEGIN("sound");
    CPROF_END("stray\x1b");
    CPROF_BEGIN("first");
    now_ns += 10;
    CPROF_BEGIN_HEAP("second");
    spend("within", 20);
    CPROF_END("first");
    now_ns += 40;
    CPROF_END("second");
    CPROF_END("sound");
    spend("second", 3);
    run_thread(leave_open);
}

static void long_jump(void) {
    static jmp_buf target;
    CPROF_SCOPE("catcher");
    if (!setjmp(target)) {
        CPROF_SCOPE("thrower");
        now_ns += 10;
        longjmp(target, 1);
    }
}

static void too_deep(void) {
    CPROF_SCOPE("base");
    for (int i = 0; i < CPROF_MAX_DEPTH + 9; i++)
        CPROF_BEGIN("deep");
    spend("beyond", 1000000000);
    for (int i = 0; i < CPROF_MAX_DEPTH + 9; i++)
        CPROF_END("deep");
    spend("after", 5);
}

static void bad_names(void) {
    char name[CPROF_MAX_NAME + 2] = {0};
    memset(name, 'x', CPROF_MAX_NAME);
    spend(name, 1);
    name[CPROF_MAX_NAME] = 'x';
    spend(name, 10);
    spend("", 10);
    spend(NULL, 10);
}

static void print(void) {
    spend("=cmd(\"a\",b)", 1500);
    spend("=cmd(\"a\",b)", 1501);
    spend("caf\xc3\xa9\n\x1b\xc2\x9b\xff", 2000000000);
    CPROF_END("stray");
    CHECK(cprof_print(stdout, 0) && cprof_print(stdout, CPROF_CSV | CPROF_BY_THREAD));
    FILE *full = fopen("/dev/full", "w");
    CHECK(full && !cprof_print(full, 0) && errno == ENOSPC);
    fclose(full);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"nesting", nesting},
        {"recursion", recursion},
        {"exits", exits},
        {"heap", heap},
        {"one-buffer", one_buffer},
        {"read-and-reset", read_and_reset},
        {"steady-state", steady_state},
        {"misuse", misuse},
        {"long-jump", long_jump},
        {"too-deep", too_deep},
        {"bad-names", bad_names},
        {"print", print},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argv[argc > 1]);
}
