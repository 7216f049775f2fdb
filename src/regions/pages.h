/* Memory straight from the kernel. Recording never calls malloc, so it neither shows in the heap figures nor
 * re-enters an allocator that has regions of its own. */
#ifndef CPROF_REGIONS_PAGES_H
#define CPROF_REGIONS_PAGES_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, and resident only where touched. Null on failure. */
void *cprof_pages_new(size_t size);
void cprof_pages_free(void *pages, size_t size);

/* Has a child see zeros here, however it was forked. False before Linux 4.14. */
bool cprof_pages_wipe_on_fork(void *pages, size_t size);

void cprof_pages_wipe(void *pages, size_t size);

#endif
