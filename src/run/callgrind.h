/* Steers Callgrind, which knows nothing of forks, execs or scopes, by the names of functions. */
#ifndef CPROF_RUN_CALLGRIND_H
#define CPROF_RUN_CALLGRIND_H

#include "run/valgrind.h"

/* Why cprof had Callgrind write a dump. */
typedef enum {
    TRIGGER_OTHER,
    /* A forked child inherits Callgrind's counts. This makes it dump them as soon as it exists, and that dump
     * is then left out. */
    TRIGGER_STARTS_CHILD,
    /* This keeps the inherited dump small. It also ends the first dump of a child that was made in some other
     * way, so that a fork of its own cannot be taken for its start. */
    TRIGGER_PRECEDES_FORK,
    /* An exec drops whatever has not been dumped. */
    TRIGGER_PRECEDES_EXEC,
    /* An exec that returns has failed, and its dump must not vouch for a later one. */
    TRIGGER_FOLLOWS_EXEC,
    /* Where threads are kept apart, the dump before an exec has only one of them. This tells that there were
     * others. */
    TRIGGER_PRECEDES_THREAD,
} Trigger;

bool callgrind_configure(Valgrind *valgrind, const Request *request, GError **error);

Trigger callgrind_trigger(const char *dump);

#endif
