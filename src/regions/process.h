/* What the threads of a process share, under one lock. A forked child finds it all zeros: unlocked, and with
 * nothing recorded. */
#ifndef CPROF_REGIONS_PROCESS_H
#define CPROF_REGIONS_PROCESS_H

#include "names.h"
#include "store.h"

#include <pthread.h>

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
