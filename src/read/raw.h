/* Reads the format that Cachegrind and Callgrind write, and that Xdebug, pprof and others borrow. */
#ifndef CPROF_READ_RAW_H
#define CPROF_READ_RAW_H

#include "read/read.h"

ProfilerKind raw_kind(const char *header);

/* Totals are summed from the self costs; a file's own are used only to tell whether it is whole. */
bool raw_read(Profiler *profiler, Input *input, const Origin *origin, GError **error);

#endif
