/* Keeps the program's folder and the engine's own memory out of what /proc tells the program. The folder that
 * --pinned-fd stands for is named by that descriptor instead. */
#ifndef CPROF_ENGINE_DETERMINISTIC_OWN_MAPS_H
#define CPROF_ENGINE_DETERMINISTIC_OWN_MAPS_H

#include "engine/deterministic/system_call.h"

/* If a successful call has opened the process's own list of mappings, replaces that list. */
void own_maps_amend(const SystemCall *call);

/* Answers a static glibc that asks for the program's path as it starts, in code at `caller`. Returns false
 * for any other call, but must see them all. The program itself still gets the real path. */
bool own_maps_answer(SystemCall *call, Addr caller);

#endif
