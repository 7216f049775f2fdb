/* Builds the Cargo project around the working folder, as cargo-profiler does. */
#ifndef CPROF_RUN_CARGO_H
#define CPROF_RUN_CARGO_H

#include <glib.h>
#include <stdbool.h>

bool cargo_project_exists(void);

/* The path of the binary that was built, or NULL. `name` chooses among several, and may be NULL. */
char *cargo_build(const char *name, bool release, GError **error);

#endif
