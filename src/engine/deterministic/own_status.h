/* What /proc says about the process itself: stat, statm, status and the list of threads. The real ones have
 * the kernel's ids and times, Valgrind's memory, and the engine's own thread. */
#ifndef CPROF_ENGINE_DETERMINISTIC_OWN_STATUS_H
#define CPROF_ENGINE_DETERMINISTIC_OWN_STATUS_H

#include "engine/deterministic/system_call.h"

/* Replaces what a successful call has opened or listed, if it is one of those. */
void own_status_amend(SystemCall *call);

#endif
