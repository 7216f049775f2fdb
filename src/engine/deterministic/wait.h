/* Waiting in a system call without blocking in the kernel: for a condition, a deadline or a signal. */
#ifndef CPROF_ENGINE_DETERMINISTIC_WAIT_H
#define CPROF_ENGINE_DETERMINISTIC_WAIT_H

#include "engine/deterministic/shared.h"

/* A call for which Valgrind has given up its lock, as it expects the call to block. */
typedef struct {
    SystemCall call;
    SignalSet blocked;
    int interruption; /* the signal whose handler must run as the call fails with EINTR, or 0 */
} BlockingCall;

typedef struct Wait Wait;
struct Wait {
    BlockingCall *blocking;
    /* Returns true once the wait is over, with the call's result set. It never blocks. NULL never succeeds.
     */
    bool (*attempt)(Wait *wait);
    bool polls;       /* anything that an LWP or the outside world does may make `attempt` succeed */
    bool can_restart; /* after a handler that has SA_RESTART */
    Time duration;    /* or NEVER. Afterwards, what is left of it. */
    Word timeout_result;
};

/* Sets the call's result. Does not return if a signal kills the thread or restarts the call. */
void wait_run(Wait *wait);

/* Makes the call in the kernel. Does not return if a signal arrives. */
void wait_in_kernel(BlockingCall *blocking);

/* Runs the handler for the call's interruption, and does not return. */
void wait_interrupt(const BlockingCall *blocking);

/* The same, but the call then starts again. */
void wait_restart(const BlockingCall *blocking);

/* Whether a signal that the call does not block is waiting. */
bool wait_has_signal(const BlockingCall *blocking);

/* Records that input has come from outside the run, if its timing could have changed what ran next. */
void wait_note_outside_input(void);

#endif
