/* The commands that drive a server: one that is repeated until the server is ready, and then the load. */
#ifndef CPROF_PROCESS_LOAD_H
#define CPROF_PROCESS_LOAD_H

#include "process/descendants.h"

#include <stdbool.h>
#include <stdio.h>

typedef enum { LOAD_PROBING, LOAD_READY, LOAD_RUNNING, LOAD_DONE, LOAD_FAILED } LoadPhase;

typedef struct {
    bool quiet;   /* drops the load's output, which otherwise goes to standard error */
    bool patient; /* waits without end for the server to be ready, since the run has a timeout */

    char **ready;
    char **during;
    FILE *switch_file; /* its first byte is 1 while the load runs, and otherwise 0 */
    int64_t opened;
    LoadPhase phase;
    pid_t pid; /* of the command that is running, or 0; it is among the foreign processes */
    int64_t next_start;
    char problem[256]; /* once it has failed */
} Load;

/* Fills in the rest of a Load from the two command lines, and makes the file. */
bool load_open(Load *load, const char *ready, const char *during, const char *switch_path, GError **error);
void load_clear(Load *load);

/* The longest that may pass between two steps. */
enum { LOAD_PAUSE_MS = 50 };

/* Starts the next command if its time has come. */
void load_step(Load *load, Descendants *descendants);

/* Takes the wait status of the command `pid`. */
void load_reap(Load *load, Descendants *descendants, int status);

/* Ends the load early. Its command stops being foreign, so it is stopped with the server. */
void load_fail(Load *load, Descendants *descendants, const char *format, ...) G_GNUC_PRINTF(3, 4);

static inline bool load_is_active(const Load *load) {
    return load && load->phase < LOAD_DONE;
}

#endif
