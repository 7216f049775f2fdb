/* Follows the jumps that leave many frames at once (exceptions and longjmp), or the stack itself
 * (coroutines, fibers and goroutines). Both are known by the stack pointer that the target gets. */
#ifndef CPROF_ENGINE_COUNT_UNWIND_H
#define CPROF_ENGINE_COUNT_UNWIND_H

#include "engine/count/segment.h"

/* Makes the frame in which the target goes on the top one, wherever it was. False if there is none. */
bool unwind_to(Segment *site, const Segment *target, uint64_t stack_pointer);

/* Suspends any running coroutine, and leaves the stack ready for the first frame of another. */
void unwind_start_coroutine(Segment *site);

#endif
