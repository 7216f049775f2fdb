/* The life of an LWP: how threads and processes join the run, get the turn, exec and end. */
#ifndef CPROF_ENGINE_DETERMINISTIC_LWPS_H
#define CPROF_ENGINE_DETERMINISTIC_LWPS_H

#include "engine/deterministic/system_call.h"

/* Whether this process takes turns. */
extern bool lwps_are_scheduled;

/* Begins the run that the file describes, or goes on with it after an exec. */
void lwps_start(const char *shared_path);

/* Gets ready for a call that starts an LWP or a program. Returns true if it has answered the call instead. */
bool lwps_prepare(SystemCall *call);

/* Follows a call that started an LWP, sent a signal or failed to exec. */
void lwps_amend(SystemCall *call);

void lwps_finish(void);

#endif
