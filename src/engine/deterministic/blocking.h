/* The system calls that Valgrind expects to block. Most become waits, during which other LWPs run. */
#ifndef CPROF_ENGINE_DETERMINISTIC_BLOCKING_H
#define CPROF_ENGINE_DETERMINISTIC_BLOCKING_H

#include "engine/deterministic/wait.h"

/* Sets the call's result. Does not return if a signal's handler is to run. */
void blocking_perform(BlockingCall *blocking);

#endif
