/* What the library keeps for a whole process: its settings, its memory, and its records under one lock. */
#ifndef CPROF_REGIONS_PROCESS_H
#define CPROF_REGIONS_PROCESS_H

#include "names.h"
#include "record.h"

#include <limits.h>
#include <pthread.h>

/* What the environment asks of the library. It is read once, as the library loads, so a program may clear or
 * overwrite its environment. A setuid program's is ignored. */
struct cprof_settings {
    char folder[PATH_MAX]; /* CPROF_REGIONS_DIR: where to leave the records; or empty */
    uint64_t socket;       /* the number of cprof's socket (requests.h); or 0 */
    char counted[128 *
                 1024]; /* CPROF_REGION, which Linux keeps shorter than this; empty if there is a folder */
    bool monotonic;     /* CPROF_CLOCK=monotonic */
    bool under_valgrind;
    bool fast_engine; /* CPROF_REGION is set, and the fast engine answers */
};

const struct cprof_settings *cprof_settings(void);

/* Makes a client request. Without Valgrind it does nothing, and gives 0. */
uintptr_t cprof_valgrind_request(uintptr_t code, const void *first, const void *second);

/* Zeroed memory straight from the kernel, resident only where touched; null on failure. Recording never calls
 * malloc, so it neither shows in the heap figures nor re-enters an allocator that has regions of its own. */
void *cprof_pages_new(size_t size);

/* Where records live. Under `cprof regions` each batch of them is a file mapped into memory, so that what was
 * measured outlasts any death of the process. Otherwise, or once a file fails, it is private memory. */
struct cprof_store {
    struct cprof_record *spare;
    size_t spare_count;
    size_t used;
    struct cprof_file_header *header; /* of the spare records; null if they are not in a file */
    bool file_failed;
};

/* Null when out of memory. */
struct cprof_record *cprof_store_add(struct cprof_store *store, const char *name, uint32_t thread);

/* These tell the reader of the files what is missing from them. */
void cprof_store_note_loss(void);
void cprof_store_note_unknown_heap(void);

/* A forked child finds it all zeros: unlocked, and with nothing recorded. */
struct cprof_process {
    pthread_mutex_t lock;
    int holder_errno;
    int holder_cancel_state;
    uint32_t numbered_threads;
    struct cprof_thread *idle_threads;
    struct cprof_store store;
    struct cprof_record *records[CPROF_ID_LIMIT]; /* a list for each region */
};

/* Null, and not locked, if there was no memory for it. The holder cannot be cancelled, and unlocking restores
 * errno, so the host program sees nothing of the system calls in between. */
struct cprof_process *cprof_process_lock(void);
void cprof_process_unlock(struct cprof_process *process);

#endif
