/* The machine as the program sees it: its processors, and the files in /proc and /sys that describe it. */
#ifndef CPROF_ENGINE_DETERMINISTIC_MACHINE_H
#define CPROF_ENGINE_DETERMINISTIC_MACHINE_H

#include "engine/deterministic/system_call.h"

/* Answers a call about processors. Returns false for any other. */
bool machine_answer(SystemCall *call);

/* Replaces what a successful call says about the machine. */
void machine_amend(const SystemCall *call);

/* If a successful call has opened the process's own list of mappings, replaces that with one that has only
 * the program's, and in which the folder that `pinned_fd` stands for is named by that descriptor. */
void machine_amend_mappings(const SystemCall *call, int pinned_fd);

#endif
