/* Reads the default text of `perf script`, with or without call chains. */
#ifndef CPROF_READ_PERF_H
#define CPROF_READ_PERF_H

#include "read/read.h"

/* A sample's first line: command, process or thread, thread, period, event, modifiers, and the rest. */
#define PERF_SAMPLE                                                                                          \
    "^\\s*+([^#\\s].{0,63}?)\\s++(-?\\d++)(?:/(-?\\d++))?\\s++(?:\\[\\d++\\]\\s++)?\\d++\\.\\d++:\\s++"      \
    "(?:(\\d++)\\s++)?(\\S+?)(?::([ukhIGHpPSDWe]++))?:(?:\\s++(.*))?$"

/* Each sample costs its period, at its address. */
bool perf_read(Profiler *profiler, Input *input, const Origin *origin, GError **error);

#endif
