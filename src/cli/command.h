/* The commands, and the parsing of their lines. Each command gives its exit status, and sets `error` if it
 * has a sentence left to say. */
#ifndef CPROF_CLI_COMMAND_H
#define CPROF_CLI_COMMAND_H

#include "cli/options.h"

/* The other statuses are the codes of CprofError. */
enum { EXIT_OVER_LIMIT = 1 };

typedef struct {
    const char *name;
    const char *alias; /* cargo-profiler's name for it, or NULL */
    Audience audience;
    const char *operands;
    const char *summary;
    int (*run)(Options *options, GError **error);
} Command;

/* Ends with a row that has no name. */
extern const Command commands[];

/* NULL if there is none of that name. */
const Command *command_find(const char *name);

int cache_command(Options *options, GError **error);
int call_command(Options *options, GError **error);
int regions_command(Options *options, GError **error);
int suite_command(Options *options, GError **error);
int report_command(Options *options, GError **error);
int diff_command(Options *options, GError **error);

/* Prints one sentence on standard error. */
void complain(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The rule for a word, or NULL. `attached` gets the value of --name=VALUE or -nVALUE. */
const OptionRule *option_find(const char *word, const char **attached);

static inline bool option_needs_value(const OptionRule *rule) {
    return rule->value && *rule->value != '[';
}

/* `argv` starts after the command's name. A line that might mean either is refused with the corrected one.
 * GOption and getopt are not used: they reorder words or accept abbreviations, and would so take options that
 * were meant for the program. */
bool parse_command_line(const Command *command, char **argv, Options *options, GError **error);

#endif
