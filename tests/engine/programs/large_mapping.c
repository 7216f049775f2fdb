/* Prints where Valgrind puts a mapping that is too large to fit below the tool. */
#include <stdio.h>
#include <sys/mman.h>

int main(void) {
    void *address = mmap(NULL, 2UL << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    printf("%p\n", address);
    return address == MAP_FAILED;
}
