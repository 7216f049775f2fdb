/* A malloc that is not glibc's, to preload into a program of one thread. It never reuses memory. */
#include <string.h>

static _Alignas(16) char arena[1 << 26];
static size_t used;

static void *take(size_t size) {
    char *block = arena + used;
    used += (size + 31) & ~(size_t)15;
    return used <= sizeof arena / 2 ? block : NULL;
}

void *malloc(size_t size) {
    return take(size);
}

void *calloc(size_t count, size_t size) {
    return take(count * size);
}

void *realloc(void *old, size_t size) {
    void *block = take(size);
    return block && old ? memmove(block, old, size) : block;
}

void free(void *block) {
    (void)block;
}
