/* Follows control from function to function, and so decides the context in which each segment runs.
 *
 * Without simulation, code counts for the function whose frame it runs in, and the stubs of a call into a
 * library count for the caller, as in Callgrind. With it, code counts for the symbol that holds it, as in
 * Cachegrind, and a jump into the middle of another function gets a frame but is not counted as a call. */
#ifndef CPROF_ENGINE_COUNT_CALLS_H
#define CPROF_ENGINE_COUNT_CALLS_H

#include "engine/count/segment.h"

/* For a segment that is about to run, and whose context is not the running one. */
void calls_enter(Segment *segment);

/* Gives a function that does the same, and is quicker if the segment is reached as it is being reached now.
 */
SegmentEntry *calls_choose_entry(const Segment *segment);

/* Callgrind counts a block once the next one starts, and so never the few instructions that end the process.
 * This takes them back, so that both give the same total. */
void calls_drop_last_segment(void);

/* A Command for the end of a signal handler. It takes the address and the stack pointer at which the program
 * goes on. */
void calls_leave_handler(uint64_t address, uint64_t stack_pointer);

#endif
