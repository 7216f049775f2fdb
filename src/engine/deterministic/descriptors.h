/* Reading, writing and polling descriptors without blocking in the kernel.
 *
 * What an LWP does to a pipe or a local socket has taken effect when its call returns, so between the run's
 * own LWPs these repeat. cprof serves the standard streams in real time, so the whole run waits for those.
 */
#ifndef CPROF_ENGINE_DETERMINISTIC_DESCRIPTORS_H
#define CPROF_ENGINE_DETERMINISTIC_DESCRIPTORS_H

#include "engine/deterministic/wait.h"

/* Call in the run's first process. */
void descriptors_note_streams(void);

/* Performs a call that transfers or polls. Returns false for any other. */
bool descriptors_perform(BlockingCall *blocking);

/* Follows a call that has been made, for the ports and the streams that it brings into play. */
void descriptors_amend(const SystemCall *call);

#endif
