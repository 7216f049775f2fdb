/* Loads and unloads each library that is named, then keeps rewriting a function of its own making. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { VERSIONS = 5000, PAGE_SIZE = 4096 };

static int run_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return 1;
    ((void (*)(void))dlsym(library, "plugin_run"))();
    return dlclose(library);
}

static int run_generated(void) {
    /* mov eax, N; add eax, [rdi]; ret */
    static const unsigned char pattern[] = {0xb8, 0, 0, 0, 0, 0x03, 0x07, 0xc3};
    unsigned char *page =
        mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 1;
    memcpy(page, pattern, sizeof pattern);
    for (int32_t version = 0; version < VERSIONS; version++) {
        memcpy(page + 1, &version, sizeof version);
        for (int32_t call = 0; call < version % 50 + 1; call++)
            if (((int32_t(*)(const int32_t *))page)(&call) != version + call)
                return 1;
    }
    return munmap(page, PAGE_SIZE);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (run_library(argv[i]) != 0)
            return 1;
    return run_generated();
}
