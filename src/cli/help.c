#include "cli/help.h"

#include "render/layout.h"

#include <string.h>

enum { MARGIN = 25, WIDTH = 80 };

static void print_entry(FILE *out, const char *name, size_t margin, const char *text) {
    g_autofree char *caption = g_strconcat("  ", name, NULL);
    layout_paragraph(&(Page){out, WIDTH, false}, &(GridCell){.text = caption}, margin, text, TONE_PLAIN);
}

static void print_option(FILE *out, const OptionRule *rule) {
    g_autofree char *spelling = option_spelling(rule);
    g_autoptr(GString) name = g_string_new(NULL);
    if (rule->letter && rule->name)
        g_string_printf(name, "-%c, ", rule->letter);
    g_string_append(name, spelling);
    if (rule->value)
        g_string_append_printf(name, *rule->value == '[' ? "[=%s" : " %s",
                               rule->value + (*rule->value == '['));
    g_autofree char *choices = rule->choice ? option_choices(rule, ", ") : NULL;
    g_autofree char *text = g_strconcat(rule->help, choices ? ": " : NULL, choices, NULL);
    print_entry(out, name->str, MARGIN, text);
}

void help_print(FILE *out, const Command *command) {
    if (command) {
        fprintf(out, "Usage: cprof %s [OPTION...] %s\n\n%c%s.\n", command->name, command->operands,
                g_ascii_toupper(*command->summary), command->summary + 1);
    } else {
        fputs("Usage: cprof COMMAND [OPTION...] PROGRAM [OPTION...] [-- ARG...]\n"
              "       cprof COMMAND [OPTION...] FILE...\n\n"
              "Shows where a program's instructions and cache misses go, using Valgrind.\n\nCommands\n",
              out);
        for (const Command *listed = commands; listed->name; listed++)
            print_entry(out, listed->name, strlen("  regions  "), listed->summary);
    }
    const char *group = NULL;
    for (const OptionRule *rule = option_rules; rule->take; rule++) {
        group = rule->group ? rule->group : group;
        if (command && !(rule->audience & command->audience))
            continue;
        if (group)
            fprintf(out, "\n%s\n", group);
        group = NULL;
        print_option(out, rule);
    }
    fprintf(out,
            "\nExit status: 0 measured, 1 over a limit, 2 wrong usage or a bad file,\n"
            "3 the program failed, 4 no trustworthy measurement. Manual: man cprof%s%s\n",
            command ? "-" : "", command ? command->name : "");
}
