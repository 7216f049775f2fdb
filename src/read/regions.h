/* Turns what libcprof recorded into a profile, in which each region is a function. */
#ifndef CPROF_READ_REGIONS_H
#define CPROF_READ_REGIONS_H

#include "model/profiler.h"

/* A profile with the events of regions, and no rows yet. With `heap`, those of heap growth too. */
Profiler *regions_new_profiler(unsigned wanted, bool heap);

/* Reads the folder that a run had as CPROF_REGIONS_DIR. NULL if a file is damaged, or comes from a libcprof
 * that writes another format. */
Profiler *regions_read(const char *folder, unsigned wanted, GError **error);

#endif
