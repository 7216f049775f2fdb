/* A profile's costs by line in Cachegrind's own format, which cg_annotate reads. */
#ifndef CPROF_RENDER_CACHEGRIND_H
#define CPROF_RENDER_CACHEGRIND_H

#include "model/profiler.h"

#include <stdio.h>

void cachegrind_write(FILE *out, const Profiler *profiler, const char *command);

#endif
