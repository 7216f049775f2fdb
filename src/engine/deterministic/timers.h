/* alarm, interval timers, POSIX timers and timer descriptors, on the run's clocks. The kernel's own timers
 * are never set. A timer fires when an LWP of its process next stops to wait or yield. */
#ifndef CPROF_ENGINE_DETERMINISTIC_TIMERS_H
#define CPROF_ENGINE_DETERMINISTIC_TIMERS_H

#include "engine/deterministic/system_call.h"

/* Answers a call about a timer. Returns false for any other. */
bool timers_answer(SystemCall *call);

/* Follows the descriptors that a successful call closed. */
void timers_amend(const SystemCall *call);

void timers_fire(void);

/* A child has no timers, and a new program keeps only the alarm. */
void timers_after_fork(void);
void timers_before_exec(void);
void timers_after_exec(void);

#endif
