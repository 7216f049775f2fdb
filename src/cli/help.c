#include "cli/help.h"

#include "base/error.h"
#include "cli/command.h"
#include "cli/conflicts.h"
#include "render/grid.h"
#include "run/engines.h"
#include "run/run.h"

#include <string.h>

enum { MARGIN = 25, WIDTH = 80 };

static void print_entry(FILE *out, const char *name, size_t margin, const char *text) {
    g_autofree char *caption = g_strconcat("  ", name, NULL);
    layout_paragraph(&(Page){out, WIDTH, false}, &(GridCell){.text = caption}, margin, text, TONE_PLAIN);
}

/* `command` is NULL in the help for all of them. */
static bool takes_choice(const Command *command, const OptionRule *rule, unsigned choice) {
    bool regions = command && command->run == regions_command;
    if (strcmp(rule->name, "by") == 0)
        return !regions || grouping_suits_regions(choice);
    unsigned refusals = regions                                   ? FORMAT_NO_REGIONS
                        : command && command->run == diff_command ? FORMAT_NO_DIFF
                                                                  : 0;
    return strcmp(rule->name, "format") != 0 || !(formats[choice].traits & refusals);
}

/* NULL if the option has no list of choices. */
static char *choices_of(const Command *command, const OptionRule *rule, const char *separator) {
    unsigned refused = 0;
    for (unsigned i = 0; rule->choice && rule->choice(i); i++)
        refused |= takes_choice(command, rule, i) ? 0 : 1U << i;
    return rule->choice ? option_choices(rule, refused, separator) : NULL;
}

static void print_option(FILE *out, const OptionRule *rule, const Command *command) {
    g_autofree char *spelling = option_spelling(rule);
    g_autoptr(GString) name = g_string_new(NULL);
    if (rule->letter && rule->name)
        g_string_printf(name, "-%c, ", rule->letter);
    g_string_append(name, spelling);
    if (rule->value)
        g_string_append_printf(name, *rule->value == '[' ? "[=%s" : " %s",
                               rule->value + (*rule->value == '['));
    g_autofree char *choices = choices_of(command, rule, ", ");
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
        print_option(out, rule, command);
    }
    fprintf(out,
            "\nExit status: 0 measured, 1 over a limit, 2 wrong usage or a bad file,\n"
            "3 the program failed, 4 no trustworthy measurement.\n"
            "The manual is 'man cprof%s%s', and 'man cprof-guide' is a worked example.\n",
            command ? "-" : "", command ? command->name : "");
}

typedef enum { OFFER_NOTHING, OFFER_WORDS, OFFER_FILE, OFFER_FOLDER } Offer;

/* What to offer as an option's value. `words` gets them, separated by spaces. */
static Offer offer_for(const OptionRule *rule, const Command *command, char **words) {
    *words = choices_of(command, rule, " ");
    if (rule->value && g_str_has_prefix(rule->value, "EVENT")) {
        g_auto(Options) options = options_make();
        options.request.argv = (const char *const[]){"", NULL};
        options.request.caches = options.request.branches = options.request.heap = true;
        options.request.engine = command->audience == FOR_REGIONS ? NULL : engine_of_command(true);
        g_autoptr(Profiler) profiler = run_foresee(&options.request);
        g_autoptr(GPtrArray) metrics = metrics_new(profiler, NULL, NULL);
        *words = metrics_names(metrics, " ");
    }
    if (*words || !rule->value)
        return *words ? OFFER_WORDS : OFFER_NOTHING;
    if (strstr(rule->value, "DIR"))
        return OFFER_FOLDER;
    return strcmp(rule->value, "FILE") == 0 || strcmp(rule->value, "PATH") == 0 ? OFFER_FILE : OFFER_NOTHING;
}

/* Its spellings, each followed by `after`. */
static char *spellings(const OptionRule *rule, const char *after) {
    GString *text = g_string_new(NULL);
    if (rule->letter)
        g_string_append_printf(text, "-%c%s", rule->letter, after);
    if (rule->name)
        g_string_append_printf(text, "--%s%s", rule->name, after);
    return g_string_free(text, false);
}

static char *names_of(const Command *command, const char *separator) {
    return g_strconcat(command->name, command->alias ? separator : NULL, command->alias, NULL);
}

/* The command's first option at or after `rule`, or NULL. */
static const OptionRule *option_from(const OptionRule *rule, const Command *command) {
    while (rule->take && !(rule->audience & command->audience))
        rule++;
    return rule->take ? rule : NULL;
}

static void print_bash_command(FILE *out, const Command *command) {
    static const char *const actions[] = {[OFFER_NOTHING] = "compopt +o default 2>/dev/null; return",
                                          [OFFER_FILE] = "return",
                                          [OFFER_FOLDER] =
                                              "compopt -o dirnames +o default 2>/dev/null; return"};
    g_autofree char *names = names_of(command, "|");
    g_autoptr(GString) all = g_string_new(NULL);
    fprintf(out, "    %s)\n        case $prev in\n", names);
    for (const OptionRule *rule = option_rules; (rule = option_from(rule, command)); rule++) {
        g_autofree char *listed = spellings(rule, " ");
        g_autofree char *cases = spellings(rule, "|");
        g_autofree char *words = NULL;
        Offer offer = offer_for(rule, command, &words);
        g_string_append(all, listed);
        if (option_needs_value(rule) && offer == OFFER_WORDS)
            fprintf(out, "        %.*s) words='%s' ;;\n", (int)strlen(cases) - 1, cases, words);
        else if (option_needs_value(rule))
            fprintf(out, "        %.*s) %s ;;\n", (int)strlen(cases) - 1, cases, actions[offer]);
    }
    fprintf(out, "        *) [[ $cur == -* ]] && words='%s' ;;\n        esac ;;\n", all->str);
}

static void print_bash(FILE *out) {
    fputs("_cprof() {\n"
          "    local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD-1]} words= word\n"
          "    for word in \"${COMP_WORDS[@]:0:COMP_CWORD}\"; do [[ $word == -- ]] && return; done\n"
          "    [[ $cur == = ]] && cur=\n"
          "    [[ $prev == = ]] && prev=${COMP_WORDS[COMP_CWORD-2]}\n"
          "    ((COMP_CWORD == 1)) && words='--help --version",
          out);
    for (const Command *command = commands; command->name; command++)
        fprintf(out, " %s", command->name);
    fputs("'\n    ((COMP_CWORD > 1)) && case ${COMP_WORDS[1]} in\n", out);
    for (const Command *command = commands; command->name; command++)
        print_bash_command(out, command);
    fputs("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$cur\")\n}\ncomplete -o default "
          "-F _cprof cprof\n",
          out);
}

static void print_zsh_option(FILE *out, const OptionRule *rule, const Command *command) {
    static const char *const actions[] = {
        [OFFER_NOTHING] = " ", [OFFER_FILE] = "_files", [OFFER_FOLDER] = "_files -/"};
    g_autofree char *words = NULL;
    Offer offer = offer_for(rule, command, &words);
    g_autofree char *action = words ? g_strdup_printf("(%s)", words) : g_strdup(actions[offer]);
    g_autoptr(GString) help = g_string_new(rule->help);
    g_string_replace(help, "]", "\\]", 0);
    g_autofree char *listed = spellings(rule, " ");
    g_auto(GStrv) forms = g_strsplit(g_strchomp(listed), " ", -1);
    for (char **form = forms; *form; form++) {
        const char *joint = !rule->value || (*form)[1] != '-' ? "" : option_needs_value(rule) ? "=" : "=-";
        g_autofree char *spec = g_strdup_printf("*%s%s[%s]%s%s", *form, joint, help->str,
                                                !rule->value               ? ""
                                                : option_needs_value(rule) ? ":value:"
                                                                           : "::value:",
                                                rule->value ? action : "");
        g_autofree char *quoted = g_shell_quote(spec);
        fprintf(out, "        %s \\\n", quoted);
    }
}

static void print_zsh(FILE *out) {
    fputs("#compdef cprof\nlocal -a names=(\n", out);
    for (const Command *command = commands; command->name; command++)
        fprintf(out, "    '%s:%s'\n", command->name, command->summary);
    fputs(")\nif ((CURRENT == 2)); then\n    _describe command names\n    return\nfi\nshift "
          "words\n((CURRENT--))\ncase $words[1] in\n",
          out);
    for (const Command *command = commands; command->name; command++) {
        g_autofree char *names = names_of(command, "|");
        fprintf(out, "%s)\n    _arguments -S \\\n", names);
        for (const OptionRule *rule = option_rules; (rule = option_from(rule, command)); rule++)
            print_zsh_option(out, rule, command);
        fputs("        '*:file:_files' ;;\n", out);
    }
    fputs("esac\n", out);
}

static void print_fish(FILE *out) {
    static const char *const actions[] = {[OFFER_NOTHING] = " -x",
                                          [OFFER_FILE] = " -r -F",
                                          [OFFER_FOLDER] = " -x -a '(__fish_complete_directories)'"};
    for (const Command *command = commands; command->name; command++) {
        g_autofree char *names = names_of(command, " ");
        fprintf(out, "complete -c cprof -f -n __fish_use_subcommand -a %s -d '%s'\n", command->name,
                command->summary);
        for (const OptionRule *rule = option_rules; (rule = option_from(rule, command)); rule++) {
            g_autofree char *words = NULL;
            Offer offer = offer_for(rule, command, &words);
            fprintf(out, "complete -c cprof -n '__fish_seen_subcommand_from %s'", names);
            if (rule->letter)
                fprintf(out, " -s %c", rule->letter);
            if (rule->name)
                fprintf(out, " -l %s", rule->name);
            if (words)
                fprintf(out, " -x -a '%s'", words);
            fprintf(out, "%s -d \"%s\"\n", option_needs_value(rule) && !words ? actions[offer] : "",
                    rule->help);
        }
    }
}

bool completion_print(FILE *out, const char *shell, GError **error) {
    static const struct {
        const char *name;
        void (*print)(FILE *out);
    } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; i < G_N_ELEMENTS(shells); i++) {
        if (g_strcmp0(shells[i].name, shell) == 0) {
            shells[i].print(out);
            return true;
        }
    }
    return REFUSE(error, "name a shell: cprof completions bash, zsh or fish");
}
