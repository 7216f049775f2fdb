/* Decides the exit status: first whether the measurement can be trusted, and then the limits. */
#ifndef CPROF_CLI_GATE_H
#define CPROF_CLI_GATE_H

#include "cli/command.h"

/* The rows of a limit's view: functions, functions with their accesses to data alone, or data. */
typedef enum { GATE_FUNCTIONS, GATE_DATA_FUNCTIONS, GATE_DATA, GATE_VIEWS } GateView;

typedef struct {
    int status;
    char *why;        /* the sentence for a failed program or a bad baseline; else NULL */
    GError *error;    /* of a limit that could not be judged */
    GArray *verdicts; /* of Verdict; empty after such an error */
    const Profiler *profilers[SIDE_COUNT];
    View *views[GATE_VIEWS]; /* that the verdicts point into; NULL where no limit needs one */
} Gate;

/* `old` may be NULL. */
void gate_init(Gate *gate, const Options *options, const Profiler *now, const Profiler *old,
               const char *old_path);
void gate_clear(Gate *gate);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gate, gate_clear)

/* For a measurement that turns out incomplete: no limit is then judged. */
void gate_distrust(Gate *gate);

/* Before a run: refuses the limits that could not be judged on a profile like `foreseen`. */
bool gate_foresee(const Options *options, const Profiler *foreseen, const Profiler *old, GError **error);

#endif
