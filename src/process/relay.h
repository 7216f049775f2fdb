/* Carries the program's output to where it belongs, when the program cannot simply write there itself: in a
 * hermetic run, which must always see a pipe, and on a terminal, where the progress line must step aside. */
#ifndef CPROF_PROCESS_RELAY_H
#define CPROF_PROCESS_RELAY_H

#include "process/progress.h"

#include <limits.h>
#include <poll.h>
#include <termios.h>

typedef struct {
    int from; /* -1 when it is closed, or was never opened */
    int to;   /* -1 drops the output */
    int program_end;
    Progress *progress; /* NULL unless `to` is a terminal */
    int failure;        /* the errno of a write that failed, after which the program's own writes do */
    bool terminal;
    struct termios original; /* of the real terminal */
    struct termios mirrored; /* the stand-in's, when they were last copied to it */
    size_t length;
    char held[PIPE_BUF]; /* as much as a pipe that polls as writable takes without blocking */
} Relay;

#define RELAY_UNUSED ((Relay){.from = -1, .program_end = -1})

/* With `terminal`, the program gets a terminal of the same size, so that it buffers as it would alone. The
 * modes that it sets there, as a full-screen program does, are copied to the real one. */
bool relay_open(Relay *relay, int to, bool terminal, Progress *progress, GError **error);

/* What to wait for, and the step to take when it comes. */
struct pollfd relay_poll(const Relay *relay);
void relay_step(Relay *relay);

/* Passes on what is left once the program has ended. */
void relay_close(Relay *relay);

#endif
