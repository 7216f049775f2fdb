/* Divides a command line between cprof and the program. */
#ifndef CPROF_CLI_PARSE_H
#define CPROF_CLI_PARSE_H

#include "cli/command.h"

/* `argv` starts after the command's name. A line that might mean either is refused with the corrected one.
 * GOption and getopt are not used: they reorder words or accept abbreviations, and would so take options that
 * were meant for the program. */
bool parse_command_line(const Command *command, char **argv, Options *options, GError **error);

#endif
