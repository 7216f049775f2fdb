/* Decides when Callgrind counts: while the calling thread is inside the region that CPROF_REGION names.
 *
 * The switching itself is done by the code that cprof.h puts around each call into the library. Counting is
 * therefore always off in here, and these functions only choose whether it comes back on. */
#ifndef CPROF_REGIONS_TOGGLE_H
#define CPROF_REGIONS_TOGGLE_H

#include <stdbool.h>

bool cprof_toggle_under_valgrind(void);

/* The name may be null. */
void cprof_toggle_begin(const char *name);
void cprof_toggle_end(const char *name);

/* For a thread that is ending: Callgrind would hand its state on to the next one that starts. */
void cprof_toggle_close(void);

#endif
