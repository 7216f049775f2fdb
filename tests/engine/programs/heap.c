/* Allocates in ways whose counts can be worked out by hand. The argument names the way. It prints nothing,
 * as stdio would allocate too. */
#define _GNU_SOURCE 1
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

/* 8 blocks of 1,000 bytes in all, each freed at once. */
APART static void whole_family(void) {
    void *aligned = NULL;
    free(kept = malloc(100));
    free(kept = calloc(10, 20));
    free(kept = realloc(NULL, 50));
    free(kept = reallocarray(NULL, 5, 10));
    free(kept = memalign(64, 128));
    free(kept = aligned_alloc(64, 192));
    free(kept = valloc(200));
    if (posix_memalign(&aligned, 64, 80) == 0)
        free(aligned);
}

/* A block of no bytes counts as one byte. */
APART static void empty(void) {
    free(kept = malloc(0)); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
    free(NULL);
}

APART static void failing(void *block) {
    void *aligned = NULL;
    kept = malloc(too_much);
    kept = calloc(too_much, 4);
    kept = realloc(block, too_much);
    kept = reallocarray(block, too_much + 1, 2);
    if (posix_memalign(&aligned, 3, 80) == 0)
        abort();
}

APART static void *first(size_t size) {
    return malloc(size);
}

APART static void *grow(void *block, size_t size) {
    return kept = realloc(block, size);
}

/* The peak is 7,000 bytes: 5,000 of grow's and 2,000 of first's. */
APART static void family(void) {
    whole_family();
    empty();
    void *lasting = first(2000);
    failing(lasting);
    void *growing = grow(grow(first(10), 3000), 5000);
    grow(grow(growing, 30), 0);
    free(lasting);
}

/* The process's peak comes before this runs. Its own is 700 bytes: 300 of first's and 400 of grow's. */
APART static void after_the_peak(void *older) {
    void *small = first(300);
    void *large = grow(NULL, 400);
    free(older);
    free(large);
    free(small);
    free(first(600));
}

APART static void late_scope(void) {
    free(first(9000));
    after_the_peak(first(1000));
}

static void *odd(int depth);

/* Each level keeps a block, and so is live at the peak. */
APART static void *even(int depth) { // NOLINT(misc-no-recursion)
    kept = malloc(10);
    return kept = depth ? odd(depth - 1) : NULL;
}

APART static void *leaf(void) {
    return kept = malloc(1000);
}

APART static void *odd(int depth) { // NOLINT(misc-no-recursion)
    kept = malloc(100);
    if (depth == 5)
        leaf();
    return kept = even(depth - 1);
}

APART static void *work(void *unused) {
    for (int i = 0; i < 50000; i++)
        free(grow(first(24), 48));
    return unused;
}

APART static void threads(void) {
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

APART static void child(void *inherited) {
    kept = malloc(300);
    free(inherited);
    kept = malloc(400);
    _exit(0);
}

APART static void forks(void) {
    void *inherited = first(5000);
    if (fork() == 0)
        child(inherited);
    wait(NULL);
}

/* An exec of a folder fails only after the counts are written, and the peak then moves. */
APART static void failed_exec(void) {
    void *block = first(1000);
    execl("/", "/", NULL);
    free(block);
    grow(NULL, 3000);
}

static sigjmp_buf escape;

APART static void handle(int signal) {
    kept = malloc(7); // NOLINT(bugprone-signal-handler): as some programs do
    if (signal == SIGUSR2)
        siglongjmp(escape, 1);
}

/* Takes the place of the C library's, to be interrupted. */
__attribute__((noipa, weak)) void *pvalloc(size_t size) {
    raise(SIGUSR1);
    return kept = malloc(size);
}

APART static void signals(void) {
    signal(SIGUSR1, handle);
    signal(SIGUSR2, handle);
    kept = pvalloc(9);
    if (!sigsetjmp(escape, 1))
        raise(SIGUSR2);
    first(20);
}

APART static void maps(void) {
    kept = mmap(NULL, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* At the exec, which fails, it still looks like a program with an allocator of its own. */
APART static void asks_late(void) {
    maps();
    execl("/", "/", NULL);
    first(100000);
}

int main(int count, char **arguments) {
    const char *way = count > 1 ? arguments[1] : "";
    if (strcmp(way, "family") == 0)
        family();
    if (strcmp(way, "late") == 0)
        late_scope();
    if (strcmp(way, "recursion") == 0)
        even(20);
    if (strcmp(way, "threads") == 0)
        threads();
    if (strcmp(way, "fork") == 0)
        forks();
    if (strcmp(way, "exec") == 0)
        failed_exec();
    if (strcmp(way, "signals") == 0)
        signals();
    if (strcmp(way, "maps") == 0)
        maps();
    if (strcmp(way, "asks_late") == 0)
        asks_late();
    return 0;
}
