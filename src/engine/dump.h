/* Writes the process's counts to its file; protocol.h has the format. The trace must be empty. */
#ifndef CPROF_ENGINE_DUMP_H
#define CPROF_ENGINE_DUMP_H

#include "engine/protocol.h"

/* Creates the file, so that a process that is killed leaves a mark. A forked child calls it again. */
void dump_open(void);

/* Appends what has been counted since the last part. A failure is reported in Valgrind's log. */
void dump_write(DumpEnd end);

/* Forgets the same counts instead. */
void dump_discard(void);

void dump_remark(DumpRemark remark);

#endif
