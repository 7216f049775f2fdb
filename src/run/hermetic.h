/* What --hermetic and --deterministic ask of a run: the program's environment and name, the engine's options,
 * and the words that describe them in a profile. */
#ifndef CPROF_RUN_HERMETIC_H
#define CPROF_RUN_HERMETIC_H

#include "model/profiler.h"
#include "run/valgrind.h"

/* The variables that a hermetic program starts with. The caller frees them. */
char **hermetic_environment(void);

/* The name to start the program at `path` by. `pinned` gets the folder that the name reaches through
 * PINNED_FD, or NULL. The caller frees both. */
char *hermetic_name(const char *path, bool compiled, char **pinned);

/* Adds the engine's options for a run whose files go to `folder`. */
void hermetic_configure(Valgrind *valgrind, const Request *request, const char *folder);

/* Fills in the profile's set-up. */
void hermetic_describe(Profiler *profiler, const Request *request);

/* After the run, notes what may keep its counts from repeating, or from showing a change. */
void hermetic_add_notes(Profiler *profiler, const Request *request, const char *folder);

#endif
