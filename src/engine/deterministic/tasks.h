/* The life of a task: how threads and processes join the run, get the turn, exec and end. */
#ifndef CPROF_ENGINE_DETERMINISTIC_TASKS_H
#define CPROF_ENGINE_DETERMINISTIC_TASKS_H

#include "engine/deterministic/system_call.h"

/* Whether this process takes turns. */
extern bool tasks_are_scheduled;

/* Begins the run that the file describes, or goes on with it after an exec. */
void tasks_start(const char *shared_path);

/* Gets ready for a call that starts a task or a program. Returns true if it has answered the call instead. */
bool tasks_prepare(SystemCall *call);

/* Follows a call that started a task, sent a signal or failed to exec. */
void tasks_amend(SystemCall *call);

void tasks_finish(void);

#endif
