/* Allocates 100 blocks from a static array. A macro names the allocator's interface: NEW, MALLOC, or with
 * neither a function of the program's own. With PLAIN the array is ordinary data. */
#include <cstddef>

alignas(16) static char storage[1 << 20];
static std::size_t used;
static void *volatile kept;

static inline __attribute__((always_inline)) void *take(std::size_t size) {
    used += size;
    return storage + used - size;
}

#if defined NEW
void *operator new(std::size_t size) {
    return take(size);
}

void operator delete(void *) noexcept {
}
void operator delete(void *, std::size_t) noexcept {
}
#define ALLOCATE operator new
#elif defined MALLOC
extern "C" void *malloc(std::size_t size) {
    return take(size);
}
#define ALLOCATE malloc
#elif defined PLAIN
#define ALLOCATE take
#else
static void *allocate_block(std::size_t size) {
    return take(size);
}
#define ALLOCATE allocate_block
#endif

int main() {
    for (int i = 0; i < 100; i++)
        kept = ALLOCATE(32);
}
