/* Finds out, once for a process and its forked children, which clock to use and what a region costs.
 *
 * A quick begin and end read the clock once each, so they cannot time their own bookkeeping. Its cost is
 * measured here on empty regions, and taken off each region and each one around it. */
#ifndef CPROF_REGIONS_TIMING_H
#define CPROF_REGIONS_TIMING_H

#include "thread.h"

/* The first call must come from a thread that has no state yet. */
const struct cprof_timing *cprof_timing(void);

#endif
