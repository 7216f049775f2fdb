/* What Valgrind's messages say about a process. */
#ifndef CPROF_RUN_LOG_H
#define CPROF_RUN_LOG_H

#include "base/input.h"

typedef struct {
    char *version;
    char *failure;     /* why Valgrind gave up, as a sentence with the fix */
    char *refused;     /* a setuid program that it would not run */
    char *unsupported; /* an instruction that it cannot run, as a sentence with the fix */
    char *signal;      /* that killed the process, by name */
    char *hint;        /* a likely reason for missing names */
} Log;

/* Reads to the end of the input, which may be NULL. */
void log_read(Log *log, Input *input);
void log_clear(Log *log);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Log, log_clear)

#endif
