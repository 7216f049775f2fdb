/* Shell completions, written from the tables of commands and options so that they cannot drift. */
#ifndef CPROF_CLI_COMPLETION_H
#define CPROF_CLI_COMPLETION_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* `shell` is bash, zsh or fish. */
bool completion_print(FILE *out, const char *shell, GError **error);

#endif
