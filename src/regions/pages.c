#include "pages.h"

#include <sys/mman.h>

void *cprof_pages_new(size_t size) {
    void *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    /* A huge page would make megabytes of a sparse table resident at the first touch. */
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

void cprof_pages_free(void *pages, size_t size) {
    munmap(pages, size);
}

bool cprof_pages_wipe_on_fork(void *pages, size_t size) {
    return madvise(pages, size, MADV_WIPEONFORK) == 0;
}

void cprof_pages_wipe(void *pages, size_t size) {
    madvise(pages, size, MADV_DONTNEED);
}
