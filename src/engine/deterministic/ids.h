/* Translates between the process and thread ids that the program sees, which are the same in every run, and
 * the kernel's. An id that the run did not give out passes unchanged. */
#ifndef CPROF_ENGINE_DETERMINISTIC_IDS_H
#define CPROF_ENGINE_DETERMINISTIC_IDS_H

#include "engine/deterministic/system_call.h"

enum { PROC_PATH_SIZE = 128 };

/* Both keep the sign, with which calls name a group. */
int id_to_real(int id);
int id_from_real(int real_id);

/* The same for a parent, group or session, which may be outside the run but whose id must not vary either. */
int id_of_relative(int real_id);

/* Answers a call that asks for the caller's own id. Returns false for any other. */
bool ids_answer(SystemCall *call);

/* Makes a call's arguments the kernel's. A changed path goes in `path`. */
void ids_prepare(SystemCall *call, char path[PROC_PATH_SIZE]);

/* Makes a successful call's results the program's. */
void ids_amend(SystemCall *call);

/* The same for a siginfo_t, and for what was read from a signal descriptor. */
void ids_amend_signal(void *about);
void ids_amend_signal_records(Addr records, SizeT size);

#endif
