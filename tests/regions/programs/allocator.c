/* A malloc that is not glibc's, to preload. It never reuses memory. */
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char arena[1 << 26];
static _Atomic size_t used;

void *malloc(size_t size) {
    size_t rounded = (size + 31) & ~(size_t)15;
    size_t end = used += rounded;
    return end <= sizeof arena / 2 ? arena + end - rounded : NULL;
}

void *calloc(size_t count, size_t size) {
    size_t rounded = (count * size + 31) & ~(size_t)15;
    return arena + (used += rounded) - rounded;
}

void *realloc(void *old, size_t size) {
    void *block = malloc(size);
    return block && old ? memmove(block, old, size) : block;
}

void free(void *block) {
    (void)block;
}
