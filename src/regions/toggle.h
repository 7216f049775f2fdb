/* Tells Valgrind what to count. Callgrind counts while the thread is inside a region that CPROF_REGION names.
 * The fast engine is told of every region instead, and chooses for itself (requests.h).
 *
 * The switching itself is done by the code that cprof.h puts around each call into the library. Counting is
 * therefore always off in here, and these functions only choose whether it comes back on. */
#ifndef CPROF_REGIONS_TOGGLE_H
#define CPROF_REGIONS_TOGGLE_H

#include "thread.h"

/* `id` is that of the name, which may be null. */
void cprof_toggle_begin(struct cprof_thread *thread, uint16_t id, const char *name);
void cprof_toggle_end(struct cprof_thread *thread, uint16_t id, const char *name);

/* For a thread that is ending: Callgrind would hand its state on to the next one that starts. */
void cprof_toggle_close(struct cprof_thread *thread);

#endif
