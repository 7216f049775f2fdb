/* The command's side of the fast engine: the functions of its row in the table of engines. */
#ifndef CPROF_RUN_FAST_H
#define CPROF_RUN_FAST_H

#include "run/dumps.h"

bool fast_find(Valgrind *valgrind, GError **error);

/* Also starts to answer the engine's questions. */
bool fast_configure(Valgrind *valgrind, const Request *request, GError **error);

/* Writes a dump as Callgrind would where it has calls, and else as Cachegrind would. */
bool fast_write_text(const char *dump, FILE *text, const FileFacts *facts, const Request *request,
                     GError **error);

void fast_review(Profiler *profiler, const Dumps *dumps, const Valgrind *valgrind, const Request *request);

#endif
