/* Does jobs side by side, each in a forked copy of cprof, so that one that fails spares the others. */
#ifndef CPROF_PROCESS_WORKERS_H
#define CPROF_PROCESS_WORKERS_H

#include "process/progress.h"

typedef struct {
    size_t most; /* at a time; 0 for one on each processor that cprof may use */
    /* Runs in the worker, and gives its exit status. */
    int (*work)(void *job, void *data);
    /* Runs in cprof once the worker has ended, with its status as waitpid gives it. */
    void (*finish)(void *job, int status, void *data);
    void *data;
    Progress *progress;
    size_t total; /* the jobs of all calls, and those that are done, for the progress line */
    size_t done;
} Workers;

/* Starts the jobs in order. SIGINT, SIGTERM, SIGHUP and SIGQUIT go on to the workers, and make it fail once
 * they have ended. */
bool workers_run(Workers *workers, const GPtrArray *jobs, GError **error);

#endif
