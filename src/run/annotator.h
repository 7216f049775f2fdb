/* Reads a dump through cg_annotate or callgrind_annotate. */
#ifndef CPROF_RUN_ANNOTATOR_H
#define CPROF_RUN_ANNOTATOR_H

#include "run/valgrind.h"

/* Fails unless the text has every row, and so gives what the raw reader would. `run` is a private folder. */
bool annotator_read(Profiler *profiler, const Valgrind *valgrind, const AnnotateScript *kind,
                    const char *dump, const char *run, FileFacts facts, GError **error);

#endif
