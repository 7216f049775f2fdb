/* The machine as the program sees it: its processors, and the files in /proc and /sys that describe it. */
#ifndef CPROF_ENGINE_DETERMINISTIC_MACHINE_H
#define CPROF_ENGINE_DETERMINISTIC_MACHINE_H

#include "engine/deterministic/system_call.h"

enum { PROCESSORS = 4 };

/* Whether the call could give the real machine the made-up date, or the seed's bytes as entropy. */
bool machine_forbids(const SystemCall *call);

/* Answers a call about processors. Returns false for any other. */
bool machine_answer(SystemCall *call);

/* Replaces what a successful call says about the machine. */
void machine_amend(const SystemCall *call);

#endif
