#include "cli/command.h"

#include "base/text.h"

#include <string.h>

#define PROGRAM_OPERANDS "PROGRAM [OPTION...] [-- ARG...]"

const Command commands[] = {
    {"cache", "cachegrind", FOR_VALGRIND, PROGRAM_OPERANDS,
     "count instructions, memory accesses and cache misses", cache_command},
    {"call", "callgrind", FOR_VALGRIND, PROGRAM_OPERANDS, "count instructions per function", call_command},
    {"regions", NULL, FOR_REGIONS, PROGRAM_OPERANDS, "time the regions named with cprof.h", regions_command},
    {"report", NULL, FOR_REPORT, "FILE...", "show saved profiles, summed; - is standard input",
     report_command},
    {"diff", NULL, FOR_DIFF, "OLD NEW", "compare two saved profiles", diff_command},
    {0},
};

const Command *command_find(const char *name) {
    for (const Command *command = commands; command->name; command++)
        if (strcmp(command->name, name) == 0 || g_strcmp0(command->alias, name) == 0)
            return command;
    return NULL;
}

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(sentence);
    fprintf(stderr, "cprof: %s\n", printable);
}
