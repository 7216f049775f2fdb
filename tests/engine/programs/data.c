/* Data whose misses in a 32 KiB D1 of 64-byte lines can be worked out by hand; see test_data.c. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum { LINE = 64, LINES = 4096, BYTES = LINE * LINES, NODES = 1000 };

_Alignas(LINE) volatile char sparse[BYTES];
_Alignas(LINE) volatile long dense[BYTES / sizeof(long)];
/* Neighbours within one word. */
__asm__(".pushsection .data\n"
        ".balign 64\n"
        ".type odd, @object; .size odd, 3; odd: .zero 3\n"
        ".type even, @object; .size even, 2; even: .zero 61\n"
        ".popsection");
extern volatile char odd[3], even[2];
static __thread volatile char local[BYTES];

/* Reads the first `used` bytes of each line. */
APART static void scan(const volatile char *bytes, int used) {
    for (int line = 0; line < LINES; line++)
        for (int i = 0; i < used; i++)
            (void)bytes[line * LINE + i];
}

APART static void fill(void) {
    for (size_t i = 0; i < BYTES / sizeof(long); i++)
        dense[i] = 1;
}

APART static void *xmalloc(size_t size) {
    void *block = aligned_alloc(LINE, size);
    if (!block)
        abort();
    return block;
}

APART static void *obtain(size_t size) {
    return __builtin_assume_aligned(xmalloc(size) ?: (abort(), NULL), LINE);
}

APART static void use_heap(void) {
    char *half = xmalloc(BYTES);
    char *quarter = obtain(BYTES);
    fill();
    scan(half, 32);
    scan(quarter, 16);
    free(half);
    free(quarter);
}

/* Both lines get the same address again and again. */
APART static void reuse_address(void) {
    for (int i = 0; i < NODES; i++) {
        volatile long *first = malloc(24);
        first[2] = 1;
        free((void *)first);
        volatile long *second = malloc(24);
        second[0] = second[1] = 2;
        free((void *)second);
    }
}

APART static void use_mapping(void) {
    char *mapped = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    scan(mapped, 8);
    munmap(mapped, BYTES);
}

APART static void use_stack(void) {
    _Alignas(LINE) volatile char buffer[BYTES];
    scan(buffer, 2);
}

static void *in_thread(void *unused) {
    use_stack();
    scan(local, 3);
    return unused;
}

int main(int count, char **words) {
    scan(sparse, 4);
    for (int i = 0; i < 7; i++)
        odd[2] = 1, even[0] = 2, even[1] = 3;
    use_heap();
    reuse_address();
    use_mapping();
    use_stack();
    pthread_t thread;
    if (count > 1 && strcmp(words[1], "thread") == 0) {
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
        scan(local, 1);
    }
    if (count > 1 && strcmp(words[1], "fork") == 0) {
        char *shared = xmalloc(BYTES);
        fill();
        scan(sparse, 4);
        if (fork() == 0) {
            scan(shared, 1);
            scan(sparse, 4);
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}
