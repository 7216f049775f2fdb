/* Measures what a region costs against two bare reads of the counter, and whether memory grows with calls.
 * Prints one line for each figure, and fails if one misses its target. The argument labels the lines. */
#include <cprof.h>

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { CALLS = 20000, ROUNDS = 201, MEMORY_ROUNDS = 1000 };

static const double COST_TARGET = 1.2;    /* times two reads */
static const double THREAD_TARGET = 1.05; /* times the cost on one thread: the same, within noise */
static const double NO_TARGET = 0;

typedef void workload(void);

struct trial {
    workload *work;
    pthread_barrier_t *barrier;
    int processor;
    double ns, bare_ns, ratio;
};

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void read_counter(void) {
#ifdef __x86_64__
    __asm__ volatile("rdtsc" : : : "rax", "rdx");
#else
    now_ns();
#endif
}

static void bare_reads(void) {
    for (int i = 0; i < CALLS; i++) {
        read_counter();
        read_counter();
    }
}

static void scopes(void) {
    for (int i = 0; i < CALLS; i++) {
        CPROF_SCOPE("scope");
    }
}

static void nested_scopes(void) {
    for (int i = 0; i < CALLS / 2; i++) {
        CPROF_SCOPE("outer");
        CPROF_SCOPE("inner");
    }
}

static void kept_sites(void) {
    struct cprof_site site = {"site", 0};
    for (int i = 0; i < CALLS; i++) {
        cprof_site_begin(&site);
        cprof_site_end(&site);
    }
}

static void plain_names(void) {
    char name[] = "made at run time";
    for (int i = 0; i < CALLS; i++) {
        cprof_begin(name);
        cprof_end(name);
    }
}

static void changing_names(void) {
    char name[] = "worker 0";
    for (int i = 0; i < CALLS; i++) {
        name[sizeof name - 2] = (char)('0' + i % 8);
        cprof_begin(name);
        cprof_end(name);
    }
}

static void heap_scopes(void) {
    for (int i = 0; i < CALLS / 100; i++) {
        CPROF_SCOPE_HEAP("heap");
    }
}

static double time_per_call(workload *work) {
    double start = now_ns();
    work();
    return (now_ns() - start) / (work == heap_scopes ? CALLS / 100 : CALLS);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[static ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, compare_doubles);
    return values[ROUNDS / 2];
}

/* Left alone, the scheduler may keep both threads on one processor for the whole of so short a run. */
static void move_to_processor(int nth) {
    cpu_set_t allowed, chosen;
    CPU_ZERO(&chosen);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && nth-- == 0)
            CPU_SET(cpu, &chosen);
    sched_setaffinity(0, sizeof chosen, &chosen);
}

/* The two loops alternate, so that a change of clock speed touches both alike. */
static void *run_trial(void *data) {
    struct trial *trial = data;
    double ns[ROUNDS], bare_ns[ROUNDS], ratios[ROUNDS];
    move_to_processor(trial->processor);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(trial->barrier);
        bare_ns[round] = time_per_call(bare_reads);
        ns[round] = time_per_call(trial->work);
        ratios[round] = ns[round] / bare_ns[round];
    }
    trial->ns = median(ns);
    trial->bare_ns = median(bare_ns);
    trial->ratio = median(ratios);
    return NULL;
}

/* The result of the slower thread. */
static struct trial measure(workload *work, int threads) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    pthread_t ids[2];
    struct trial trials[2] = {{work, &barrier, 0, 0, 0, 0}, {work, &barrier, 1, 0, 0, 0}};
    for (int i = 0; i < threads; i++)
        if (pthread_create(&ids[i], NULL, run_trial, &trials[i]) != 0)
            abort();
    for (int i = 0; i < threads; i++)
        pthread_join(ids[i], NULL);
    pthread_barrier_destroy(&barrier);
    return trials[trials[1].ratio > trials[0].ratio];
}

static bool report(const char *label, const char *what, double ns, double base_ns, double ratio,
                   double target) {
    bool met = target == NO_TARGET || ratio <= target;
    printf("%-16s %-26s %7.1f ns / %4.1f ns = %5.2f", label, what, ns, base_ns, ratio);
    if (target != NO_TARGET)
        printf("  target %.2f  %s", target, met ? "ok" : "MISSED");
    putchar('\n');
    return met;
}

static bool report_cost(const char *label, const char *what, struct trial trial, double target) {
    return report(label, what, trial.ns, trial.bare_ns, trial.ratio, target);
}

static long resident_kib(void) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    char *resident;
    strtol(line, &resident, 10);
    return strtol(resident, NULL, 10) * sysconf(_SC_PAGESIZE) / 1024;
}

static bool report_memory(const char *label) {
    scopes();
    resident_kib(); /* its own first use faults pages in */
    long before = resident_kib();
    for (int round = 0; round < MEMORY_ROUNDS; round++)
        scopes();
    long growth = resident_kib() - before;
    printf("%-16s %-26s %7ld KiB in %d calls  target 0  %s\n", label, "memory growth", growth,
           MEMORY_ROUNDS * CALLS, growth <= 0 ? "ok" : "MISSED");
    return growth <= 0;
}

int main(int argc, char **argv) {
    const char *label = argc > 1 ? argv[1] : "";
    struct trial one = measure(scopes, 1), two = measure(scopes, 2);
    bool met = report_cost(label, "scope", one, COST_TARGET);
    met &= report_cost(label, "scope, two threads", two, COST_TARGET);
    met &= report(label, "two threads against one", two.ns, one.ns, two.ratio / one.ratio, THREAD_TARGET);
    met &= report_cost(label, "nested scope", measure(nested_scopes, 1), COST_TARGET);
    met &= report_cost(label, "run-time name, site kept", measure(kept_sites, 1), COST_TARGET);
    met &= report_cost(label, "run-time name", measure(plain_names, 1), COST_TARGET);
    report_cost(label, "name rewritten each call", measure(changing_names, 1), NO_TARGET);
    report_cost(label, "heap scope", measure(heap_scopes, 1), NO_TARGET);
    met &= report_memory(label);
    return !met;
}
