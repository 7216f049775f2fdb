/* What a deterministic run tells cprof about itself. It is the start of the file that the run's processes
 * share, and cprof reads it once they have ended. */
#ifndef CPROF_ENGINE_DETERMINISTIC_FINDINGS_H
#define CPROF_ENGINE_DETERMINISTIC_FINDINGS_H

#include <stdint.h>

/* The ways in which real time can reach a run. */
typedef enum {
    OUTSIDE_INPUT = 1 << 0,   /* input came while something else could have gone first */
    OUTSIDE_SIGNAL = 1 << 1,  /* a handler ran for another program's signal, or a process was stopped */
    OUTSIDE_CALL = 1 << 2,    /* a system call that the engine cannot do in steps held up the others */
    OUTSIDE_PROCESS = 1 << 3, /* a child ran without the scheduler */
} OutsideCause;

typedef struct {
    uint64_t clock_reads; /* the most that one process made */
    uint64_t expiries;    /* sleeps, time-outs and timers that ran out while the program was computing */
    _Atomic uint32_t outside_causes;
} Findings;

#endif
