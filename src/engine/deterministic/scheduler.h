/* Passes the turn among all the LWPs of a run, in an order that real time does not affect.
 *
 * LWPs go round in the order of their slots. A waiting LWP also gets the turn whenever its wait may be
 * over; if it is not, the round goes on as though the LWP had not been asked, so asking too often does no
 * harm. */
#ifndef CPROF_ENGINE_DETERMINISTIC_SCHEDULER_H
#define CPROF_ENGINE_DETERMINISTIC_SCHEDULER_H

#include "engine/deterministic/shared.h"

/* A ready LWP for a new thread of `process`, or for a new process if that is 0. NULL if there are too many.
 */
Lwp *scheduler_add(int process);
void scheduler_remove(Lwp *lwp);

/* Returns when the calling thread, which is `lwp`, holds the turn. */
void scheduler_await(Lwp *lwp);

/* The same, for an LWP that cannot see the others in /proc and so must not judge them stuck. */
void scheduler_await_unwatched(Lwp *lwp);

/* Lets the others have a turn, starting with `first` unless that is NULL. */
void scheduler_yield(const Lwp *first);

/* Gives up the turn until the current LWP is woken or the wait that its fields describe may be over.
 * `has_run` is false if it has only found that the same wait goes on. */
void scheduler_wait(bool has_run);
void scheduler_wake(Lwp *lwp);

/* Has every LWP of a process, or of the run for 0, look for signals. */
void scheduler_announce_signal(int process);

/* Whether the current LWP must yield before it looks for signals, so that its process's main thread can. */
bool scheduler_main_thread_is_due(void);

/* Until its next scheduler_await, the current LWP is in a system call that may block. If that lasts, another
 * LWP takes the turn. */
void scheduler_enter_kernel(void);

/* The current LWP gives up the turn for good. Nothing runs until the kernel has finished with the thread or
 * process, since that closes files and sends signals. */
void scheduler_end_thread(void);
void scheduler_end_process(void);

/* The same, for a process that goes on by itself. */
void scheduler_detach(void);

/* Waits for the end of another process, which has been sent SIGKILL. */
void scheduler_bury(int real_process);

/* Call in the child of a fork, before anything else. */
void scheduler_after_fork(void);

#endif
