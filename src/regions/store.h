/* Where a process's records live. Given CPROF_REGIONS_DIR that is a file mapped into memory, so that what was
 * measured outlasts any death of the process. Otherwise, or once the file fails, it is private memory. */
#ifndef CPROF_REGIONS_STORE_H
#define CPROF_REGIONS_STORE_H

#include "record.h"

#include <limits.h>

/* Starts as all zeros, and is never freed. The caller keeps other threads out. */
struct cprof_store {
    struct cprof_record *spare;
    size_t spare_count;
    size_t used;
    bool spare_in_file;
    bool file_failed;
    struct cprof_file_header *header;
    char path[PATH_MAX]; /* no descriptor is kept: a program may close or reuse those it did not open */
};

/* Null when out of memory. */
struct cprof_record *cprof_store_add(struct cprof_store *store, const char *name, uint32_t thread);

/* Tells the reader of the folder that something is missing. The store may be null. */
void cprof_store_note_loss(struct cprof_store *store);

#endif
