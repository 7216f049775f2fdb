#include "cli/command.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

#define PROGRAM_OPERANDS "PROGRAM [OPTION...] [-- ARG...]"

const Command commands[] = {
    {"cache", "cachegrind", FOR_VALGRIND, PROGRAM_OPERANDS,
     "count instructions, memory accesses and cache misses", cache_command},
    {"call", "callgrind", FOR_VALGRIND, PROGRAM_OPERANDS, "count instructions per function", call_command},
    {"regions", NULL, FOR_REGIONS, PROGRAM_OPERANDS, "time the regions named with cprof.h", regions_command},
    {"suite", NULL, FOR_VALGRIND | FOR_SUITE, "[FILE]",
     "run the benchmarks of cprof.ini, or of a Google Benchmark program", suite_command},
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

static bool is_option(const char *word) {
    return word[0] == '-' && word[1];
}

const OptionRule *option_find(const char *word, const char **attached) {
    if (!is_option(word))
        return NULL;
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word + 2, "=") : 0;
    for (const OptionRule *rule = option_rules; rule->take; rule++) {
        if (is_long && rule->name && strlen(rule->name) == length &&
            strncmp(rule->name, word + 2, length) == 0) {
            *attached = word[2 + length] ? word + 3 + length : NULL;
            return rule;
        }
        /* Only a number may be attached to a letter: a program's -opt must not become a file named pt. */
        if (!is_long && rule->letter == word[1] &&
            (!word[2] || (strchr("nj", word[1]) && g_ascii_isdigit(word[2])))) {
            *attached = word[2] ? word + 2 : NULL;
            return rule;
        }
    }
    return NULL;
}

/* The line with -- put before `first_argument`. */
static char *corrected(const Command *command, char **argv, char **first_argument) {
    g_autoptr(GStrvBuilder) line = g_strv_builder_new();
    g_strv_builder_add_many(line, "cprof", command->name, NULL);
    for (char **word = argv; *word; word++) {
        if (word == first_argument)
            g_strv_builder_add(line, "--");
        g_strv_builder_add(line, *word);
    }
    g_auto(GStrv) words = g_strv_builder_end(line);
    return text_command_line((const char *const *)words);
}

/* Takes the option at `*word` and its value, leaving `*word` at the last word used. */
static bool take_option(const Command *command, const OptionRule *rule, const char *value, char ***word,
                        Options *options, GError **error) {
    g_autofree char *spelling = (**word)[1] != '-' ? g_strndup(**word, 2) : option_spelling(rule);
    if (!(rule->audience & command->audience))
        return REFUSE(error, "%s does not apply to 'cprof %s'", spelling, command->name);
    if (value && !rule->value)
        return REFUSE(error, "%s takes no value", spelling);
    if (!value && option_needs_value(rule) && (*word)[1])
        value = *++*word;
    if ((option_needs_value(rule) && !value) || (value && !*value))
        return REFUSE(error, "%s needs a value: %s %s", spelling, spelling, rule->value);
    return rule->take(options, rule, value, error) || PREFIX_ERROR(error, "%s: ", spelling);
}

/* What follows the program must be all options, with arguments after --, or all plain words. */
static bool check_after_program(const Command *command, char **argv, char **after, GError **error) {
    bool options = false;
    bool plain = false;
    const char *unknown = NULL;
    char **word = after;
    for (; *word && strcmp(*word, "--") != 0; word++) {
        const char *attached = NULL;
        const OptionRule *rule = option_find(*word, &attached);
        plain |= !is_option(*word);
        options |= is_option(*word);
        if (is_option(*word) && !rule && !unknown)
            unknown = *word;
        if (rule && option_needs_value(rule) && !attached && word[1])
            word++;
    }
    if (!unknown && !(plain && (options || *word)))
        return true;
    g_autofree char *line = corrected(command, argv, after);
    if (unknown)
        return REFUSE(error, "%s is not an option of cprof; if it is the program's, write: %s", unknown,
                      line);
    return REFUSE(error,
                  "the words after %s could be cprof's or the program's; put cprof's first, and the "
                  "program's after --, as in: %s",
                  after[-1], line);
}

bool parse_command_line(const Command *command, char **argv, Options *options, GError **error) {
    bool runs = command->audience & FOR_RUNS && !(command->audience & FOR_SUITE);
    options->command = command->name;
    options->line = argv;
    char **word = argv;
    for (; *word && strcmp(*word, "--") != 0; word++) {
        const char *attached = NULL;
        const OptionRule *rule = option_find(*word, &attached);
        bool had_program = options->words->len || options->cargo.bin;
        if (!is_option(*word))
            g_ptr_array_add(options->words, *word);
        else if (!rule)
            return REFUSE(error, "unknown option %s; see 'cprof %s --help'", *word, command->name);
        else if (!take_option(command, rule, attached, &word, options, error))
            return false;
        if (runs && rule && options->cargo.bin && options->words->len)
            return REFUSE(error, "the program is named twice: as %s, and with --bin",
                          (const char *)options->words->pdata[0]);
        if (runs && !had_program && (options->words->len || options->cargo.bin) &&
            !check_after_program(command, argv, word + 1, error))
            return false;
    }
    options->dashes_first = !options->words->len;
    while (*word && *++word)
        g_ptr_array_add(options->words, *word);
    return true;
}
