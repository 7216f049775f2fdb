/* --help, from the tables of commands and options. */
#ifndef CPROF_CLI_HELP_H
#define CPROF_CLI_HELP_H

#include "cli/command.h"

/* For NULL, the commands and every option. */
void help_print(FILE *out, const Command *command);

#endif
