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
     * others, as it does where only a scope is counted. */
    TRIGGER_PRECEDES_THREAD,
    /* This parts a thread from an earlier one of the same number. Its function is one that each thread of
     * glibc starts by calling, and that returns: Callgrind would take a second start_thread for recursion. */
    TRIGGER_STARTS_THREAD,
    /* posix_spawn starts its child in a function that only debug symbols name. After this dump there is
     * nothing for the child to inherit but a few instructions of clone itself. */
    TRIGGER_PRECEDES_CLONE,
    /* This keeps the dump before it from vouching for a later child. */
    TRIGGER_FOLLOWS_CLONE,
} Trigger;

/* Follows only_configure. */
void callgrind_add_options(Valgrind *valgrind, const Request *request);

typedef struct {
    Trigger trigger;
    /* The basic blocks that had run at the previous dump and at this one. A child counts on from its parent.
     */
    uint64_t from;
    uint64_t to;
} DumpHeader;

DumpHeader callgrind_read_header(const char *dump);

#endif
