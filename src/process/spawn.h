/* The one place where programs start: from an argument vector, never through a shell. */
#ifndef CPROF_PROCESS_SPAWN_H
#define CPROF_PROCESS_SPAWN_H

#include "base/input.h"

#include <sys/types.h>

#define INHERIT (-1)

typedef struct {
    const char *const *argv; /* the first is looked up on cprof's own PATH */
    char **env;              /* NULL for cprof's own */
    const char *folder;      /* NULL for cprof's own */
    int fds[3];              /* its standard streams, or INHERIT */
    bool sealed;             /* it inherits no other open file, and no ignored signal */
    const char *pinned;      /* a folder that it gets as PINNED_FD; may be NULL */
} Spawn;

enum { PINNED_FD = 47 };

/* Makes a closed pipe and a file size limit errors of write, not signals. Children get the caller's own
 * settings back. */
void spawn_prepare_signals(void);

/* 0 on failure. The child is killed if cprof dies. */
pid_t spawn_start(const Spawn *spawn, GError **error);

/* A helper whose output cprof reads. */
typedef struct {
    pid_t pid;
    Input *output;
} Helper;

typedef enum { ERRORS_DROPPED, ERRORS_SHOWN, ERRORS_READ } HelperErrors;

bool helper_start(Helper *helper, const char *const *argv, char **env, const char *folder,
                  HelperErrors errors, GError **error);

/* Closes its output and waits for it. True if it exited with 0. */
bool helper_finish(Helper *helper);

#endif
