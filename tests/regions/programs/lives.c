/* The ways in which threads and processes start and end, and recording fails. Needs the linker's --wrap for
 * the two functions below. */
#include "scenario.h"

#include <cprof.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static bool disk_full, old_kernel;

int __wrap_posix_fallocate(int fd, off_t offset, off_t size);
int __real_posix_fallocate(int fd, off_t offset, off_t size);
int __wrap_madvise(void *pages, size_t size, int advice),
    __real_madvise(void *pages, size_t size, int advice);

int __wrap_posix_fallocate(int fd, off_t offset, off_t size) {
    return disk_full ? ENOSPC : __real_posix_fallocate(fd, offset, size);
}

int __wrap_madvise(void *pages, size_t size, int advice) {
    return old_kernel && advice == MADV_WIPEONFORK ? -1 : __real_madvise(pages, size, advice);
}

static void work(int calls) {
    for (int i = 0; i < calls; i++) {
        CPROF_SCOPE("work");
    }
}

static uint64_t calls_of(const char *name) {
    struct cprof_stats stats;
    cprof_read(name, &stats);
    return stats.calls;
}

static void plain(void) {
    work(5);
}

static void killed(void) {
    work(5);
    raise(SIGKILL);
}

static void quick_exit_call(void) {
    work(5);
    _exit(0);
}

static void exec(void) {
    work(3);
    execl("/proc/self/exe", "lives", "plain", (char *)NULL);
    CHECK(false);
}

static void fork_with(pid_t (*start)(void)) {
    work(3);
    CPROF_BEGIN("across");
    if (start() == 0) {
        CHECK(calls_of("work") == 0);
        work(2);
        CPROF_END("across");
        CHECK(calls_of("work") == 2);
        _exit(0);
    }
    await_child();
    CPROF_END("across");
    CHECK(calls_of("work") == 3);
}

static pid_t clone_directly(void) {
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static void forked(void) {
    fork_with(fork);
}

static void cloned(void) {
    fork_with(clone_directly);
}

static void forked_on_old_kernel(void) {
    old_kernel = true;
    fork_with(fork);
}

static void *work_once(void *unused) {
    work(1);
    return unused;
}

static void many_threads(void) {
    for (int i = 0; i < CPROF_MAX_THREADS + 500; i++)
        run_thread(work_once);
}

static void *read_forever(void *unused) {
    while (calls_of("work") > 0)
        continue;
    return unused;
}

/* The reader holds the library's lock for most of the time. */
static void fork_while_reading(void) {
    work(1);
    pthread_t reader;
    CHECK(pthread_create(&reader, NULL, read_forever, NULL) == 0);
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            alarm(20);
            work(1);
            _exit(0);
        }
        await_child();
    }
}

static void use_names(int count) {
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %d", i);
        cprof_begin(name);
        cprof_end(name);
        CHECK(calls_of(name) == 1);
    }
}

static void tidy_host(void) {
    clearenv();
    work(1);
    for (int fd = 3; fd < 64; fd++)
        close(fd);
    CHECK(chdir("/") == 0);
    use_names(600);
}

static void shut_in(void) {
    CHECK(chroot(".") == 0);
    work(1);
}

/* Closes its descriptors, clears its environment and, given the right, changes its user. */
static void become_daemon(void) {
    closefrom(3);
    clearenv();
    CHECK(getuid() != 0 || setuid(65534) == 0);
}

static void daemons(void) {
    int self = open("/proc/self/exe", O_PATH);
    for (int execs = 0; execs < 2; execs++) {
        if (fork() == 0) {
            CHECK(dup2(self, STDIN_FILENO) == STDIN_FILENO);
            become_daemon();
            work(100);
            if (execs)
                fexecve(STDIN_FILENO, (char *[]){"lives", "plain", NULL}, (char *[]){NULL});
            _exit(execs);
        }
        await_child();
    }
    work(1);
}

static void exit_inside(void) {
    work(5);
    CPROF_SCOPE("work");
    exit(0);
}

static void heap_and_plain(void) {
    work(1);
    { CPROF_SCOPE_HEAP("none"); }
    CPROF_SCOPE_HEAP("some");
    static void *volatile kept;
    kept = malloc(10000);
    CHECK(kept != NULL);
}

static void full_at_start(void) {
    disk_full = true;
    use_names(3);
}

static void full_later(void) {
    work(5);
    full_at_start();
}

static void limit(__rlimit_resource_t resource, rlim_t value) {
    CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static void small_files(void) {
    limit(RLIMIT_FSIZE, 4096);
    use_names(3);
}

static void no_descriptors(void) {
    limit(RLIMIT_NOFILE, 0);
    use_names(3);
}

static void no_memory(void) {
    limit(RLIMIT_AS, 0);
    work(5);
    CHECK(calls_of("work") == 0);
}

static uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

/* However the machine is loaded, a region lies between a span inside it and a span around it. */
static void true_to_the_clock(void) {
    uint64_t before = monotonic_ns();
    CPROF_BEGIN("sleep");
    uint64_t start = monotonic_ns();
    usleep(100000);
    uint64_t inside = monotonic_ns() - start;
    CPROF_END("sleep");
    uint64_t around = monotonic_ns() - before;

    struct cprof_stats stats;
    CHECK(cprof_read("sleep", &stats));
    CHECK(stats.total_ns >= inside - inside / 1000 && stats.total_ns <= around + around / 1000);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"plain", plain},
        {"killed", killed},
        {"_exit", quick_exit_call},
        {"exec", exec},
        {"fork", forked},
        {"clone", cloned},
        {"fork-on-old-kernel", forked_on_old_kernel},
        {"many-threads", many_threads},
        {"fork-while-reading", fork_while_reading},
        {"tidy-host", tidy_host},
        {"daemons", daemons},
        {"shut-in", shut_in},
        {"exit-inside", exit_inside},
        {"heap", heap_and_plain},
        {"full-at-start", full_at_start},
        {"full-later", full_later},
        {"small-files", small_files},
        {"no-descriptors", no_descriptors},
        {"no-memory", no_memory},
        {"true-to-the-clock", true_to_the_clock},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argv[argc > 1]);
}
