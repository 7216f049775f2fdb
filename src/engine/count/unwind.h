/* Follows the jumps that leave many frames at once (exceptions and longjmp), or the stack itself
 * (coroutines, fibers and goroutines). Both are known by the stack pointer that the target gets, but for
 * goroutines, whose stacks move. */
#ifndef CPROF_ENGINE_COUNT_UNWIND_H
#define CPROF_ENGINE_COUNT_UNWIND_H

#include "engine/count/threads.h"

/* A stack pointer that lies further than this below the start of its frame may be on another stack. */
enum { LARGEST_FRAME = 64 << 10 };

/* Some callees pop their arguments, which take no more bytes than this. */
enum { MOST_POPPED = 1 << 10 };

/* Makes the frame in which the target goes on the top one, wherever it was. False if there is none. With
 * `exactly`, the frame must have made its last call with this very stack pointer. */
bool unwind_to(Segment *site, const Segment *target, uint64_t stack_pointer, bool exactly);

/* Suspends any running coroutine, and leaves the stack ready for the first frame of another. */
void unwind_start_coroutine(Segment *site);

/* It takes the address of the goroutine's record, for the jump with which Go's scheduler runs it. */
Command unwind_announce_goroutine;

/* For a goroutine whose innermost call returns with another stack pointer. The collector has then moved its
 * stack while it was running on the thread's own. */
void unwind_move_goroutine(uint64_t stack_pointer);

/* Ends the running signal handler, which does not return to the code that it interrupted. With `resumable`,
 * that code is left as if it had made a call, so that a later jump can find it. */
void unwind_leave_handler(bool resumable);

/* For a jump or return that ends a call of which no frame is known. That happens where coroutines share a
 * stack by copying it, or a stack moves unseen. */
void unwind_lose_track(void);

/* Whether any callers may have been wrong. */
bool unwind_has_lost_track(void);

#endif
