/* Carries records (see segment.h) from the running program to the simulator, which works on a second core
 * where there is one, and otherwise between blocks.
 *
 * Generated code appends at a cursor kept in the running thread's shadow registers, where it is cheapest to
 * reach. Valgrind runs one thread at a time, so there is one trace. Without simulation it stays empty. */
#ifndef CPROF_ENGINE_SIMULATE_TRACE_H
#define CPROF_ENGINE_SIMULATE_TRACE_H

#include "engine/count/threads.h"

enum { TRACE_MAX_BLOCK_WORDS = 4096 };

/* The start of the first shadow register area. All of a block's records fit at any cursor below the limit. */
typedef struct {
    uint64_t *cursor;
    uint64_t *limit;
} TraceWindow;

/* Builds the caches that the options describe. `line_use` is NULL without --data. */
void trace_init(LineUse *line_use);

/* For generated code, when the cursor has reached the limit: opens a new window. */
void trace_advance(void);

/* Returns when everything recorded has been simulated. Not for use while generated code runs. */
void trace_flush(void);

/* Has the command carried out after all that has run so far, and before anything else. */
void trace_post(Command *command, uint64_t first, uint64_t second);

/* Switches counting, and with it simulation, on or off for the whole process. */
void trace_switch_process(bool on);

/* Valgrind's notices that a thread starts and stops running generated code. */
void trace_start_running(unsigned thread);
void trace_stop_running(unsigned thread);

/* Flushes, and leaves the process with no thread of the engine's until the trace next needs one. */
void trace_stop_thread(void);

#endif
