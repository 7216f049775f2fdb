/* Reads the text of callgrind_annotate, and of cg_annotate in its Perl and its Python layout. */
#ifndef CPROF_READ_ANNOTATE_H
#define CPROF_READ_ANNOTATE_H

#include "read/read.h"

ProfilerKind annotate_kind(const char *header);

/* The printed total stands, and what a threshold cut becomes cost that no row has. */
bool annotate_read(Profiler *profiler, Input *input, const Origin *origin, GError **error);

#endif
