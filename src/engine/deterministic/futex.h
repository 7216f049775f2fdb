/* Futexes, kept by the engine so that it decides who is woken and knows who can run. */
#ifndef CPROF_ENGINE_DETERMINISTIC_FUTEX_H
#define CPROF_ENGINE_DETERMINISTIC_FUTEX_H

#include "engine/deterministic/wait.h"

void futex_perform(BlockingCall *blocking);

/* What the kernel does for a thread that ends: releases its robust mutexes and wakes those who join it. */
void futex_end_thread(void);

#endif
