/* Turns what libcprof recorded into a profile, in which each region is a function. */
#ifndef CPROF_READ_REGIONS_H
#define CPROF_READ_REGIONS_H

#include "model/profiler.h"

/* A profile with the events of regions, and no rows yet. With `heap`, those of the memory variant too. */
Profiler *regions_new_profiler(unsigned wanted, bool heap);

/* Reads the folder that a run had as CPROF_REGIONS_DIR. NULL on failure. */
Profiler *regions_read(const char *folder, unsigned wanted, GError **error);

#endif
