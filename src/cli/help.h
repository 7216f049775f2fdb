/* --help and the shells' completions, written from the tables of commands and options so that they cannot
 * drift. */
#ifndef CPROF_CLI_HELP_H
#define CPROF_CLI_HELP_H

#include "cli/command.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* For NULL, the commands and every option. */
void help_print(FILE *out, const Command *command);

/* `shell` is bash, zsh or fish. */
bool completion_print(FILE *out, const char *shell, GError **error);

#endif
