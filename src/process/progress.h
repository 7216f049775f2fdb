/* A line on the terminal that says what cprof is waiting for. It appears only once the wait is long. */
#ifndef CPROF_PROCESS_PROGRESS_H
#define CPROF_PROCESS_PROGRESS_H

#include "base/input.h"

typedef struct {
    bool enabled; /* standard error is a terminal */
    bool shown;
    bool mid_line; /* the program's output stops inside a line, which must not be overwritten */
    int64_t started;
    int64_t drawn;
} Progress;

Progress progress_make(void);

/* Adds the time so far. Too frequent calls are dropped. */
void progress_show(Progress *progress, const char *format, ...) G_GNUC_PRINTF(2, 3);
void progress_hide(Progress *progress);

ReadProgress progress_for_reading(Progress *progress);

/* The columns of the terminal at `fd`, or 0 if it is not one. */
size_t terminal_width(int fd);

/* False for a terminal that another job has: writing to it would disturb, and reading it would stop cprof. */
bool terminal_is_ours(int fd);

#endif
