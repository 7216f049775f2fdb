/* Builds a target of the Cargo project around the working folder, and learns how Cargo would run it.
 *
 * Only Cargo knows the default binary of a workspace and the environment that it gives a program. So it is
 * asked to run the target with cprof as the runner, which prints what it was given and starts nothing. */
#ifndef CPROF_RUN_CARGO_H
#define CPROF_RUN_CARGO_H

#include "run/request.h"

/* cprof's first argument when it is that runner. */
#define CARGO_RUNNER_OPTION "--as-cargo-runner"

/* As in Cargo's options. Any string may be NULL. */
typedef struct {
    const char *bin;
    const char *example;
    const char *bench;
    const char *test;
    const char *package;
    const char *profile;
    bool release;
    GPtrArray *features;
} CargoTarget;

bool cargo_project_exists(void);

/* Whether the target has an option that means nothing without Cargo. */
bool cargo_is_needed(const CargoTarget *target);

/* Puts the program and Cargo's own arguments at the start of `words`, and sets the request's folder and
 * variables. The new strings belong to `strings`. */
bool cargo_build(const CargoTarget *target, Request *request, GPtrArray *words, GStringChunk *strings,
                 GError **error);

/* The runner's whole work. `argv` starts with the program. */
int cargo_runner_main(char **argv);

#endif
