/* Decides the exit status: first whether the measurement can be trusted, and then the limits. */
#ifndef CPROF_CLI_GATE_H
#define CPROF_CLI_GATE_H

#include "cli/command.h"

typedef struct {
    int status;
    char *why;        /* the sentence for a failed program or a bad baseline; else NULL */
    GError *error;    /* of a limit that could not be judged */
    GArray *verdicts; /* of Verdict; empty after such an error */
    Query query;
    View *functions; /* that the verdicts point into */
} Gate;

/* `old` may be NULL. Marks the exit statuses that --ignore-failure accepts. */
void gate_init(Gate *gate, const Options *options, Profiler *now, Profiler *old, const char *old_path);
void gate_clear(Gate *gate);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gate, gate_clear)

#endif
