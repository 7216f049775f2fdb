/* The commands that drive a server: one that is repeated until the server is ready, and then the load. */
#ifndef CPROF_PROCESS_LOAD_H
#define CPROF_PROCESS_LOAD_H

#include "process/tree.h"

#include <stdbool.h>

typedef enum { LOAD_PROBING, LOAD_READY, LOAD_RUNNING, LOAD_DONE, LOAD_FAILED } LoadPhase;

typedef struct {
    char **ready;
    char **during;
    bool quiet;         /* drops the load's output, which otherwise goes to standard error */
    int switch_fd;      /* its first byte is set to 1 while the load runs, and then to 0 */
    int64_t give_up_at; /* the monotonic time by which the server must be ready; 0 for never */

    LoadPhase phase;
    pid_t pid; /* of the command that is running, or 0; it is foreign to the server's tree */
    int64_t next_start;
    char problem[256]; /* once it has failed */
} Load;

void load_clear(Load *load);

/* The longest that may pass between two steps. */
enum { LOAD_PAUSE_MS = 50 };

/* Starts the next command if its time has come. */
void load_step(Load *load, Tree *tree);

/* Takes the wait status of the command `pid`. */
void load_reap(Load *load, Tree *tree, int status);

/* Ends the load early. Its command becomes part of the tree, to be stopped with it. */
void load_fail(Load *load, Tree *tree, const char *format, ...) G_GNUC_PRINTF(3, 4);

static inline bool load_is_active(const Load *load) {
    return load && load->phase < LOAD_DONE;
}

#endif
