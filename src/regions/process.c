#include "process.h"

#include "pages.h"

#include <errno.h>

static struct cprof_process *shared;

static void wipe_in_child(void) {
    cprof_pages_wipe(shared, sizeof *shared);
}

static void create(void) {
    shared = cprof_pages_new(sizeof *shared);
    if (!shared)
        cprof_store_note_loss(NULL);
    else if (!cprof_pages_wipe_on_fork(shared, sizeof *shared))
        pthread_atfork(NULL, NULL, wipe_in_child);
}

struct cprof_process *cprof_process_lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, create);
    errno = saved_errno;
    if (!shared)
        return NULL;
    pthread_mutex_lock(&shared->lock);
    shared->holder_errno = saved_errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shared->holder_cancel_state);
    return shared;
}

void cprof_process_unlock(struct cprof_process *process) {
    int saved_errno = process->holder_errno, cancel_state = process->holder_cancel_state;
    pthread_mutex_unlock(&process->lock);
    pthread_setcancelstate(cancel_state, &cancel_state);
    errno = saved_errno;
}
