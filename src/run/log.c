#include "run/log.h"

#include "base/pattern.h"

#include <string.h>

#define DWARF_FIX "build with -gdwarf-4, or use Valgrind 3.20 or later"

#define USER_FIX "if the program changes its user, run cprof as that user"

/* The first line that matches fills the field. `text` has a %s for the pattern's group, if there is one. */
static const struct {
    size_t field;
    const char *pattern;
    const char *text;
} messages[] = {
    {offsetof(Log, version), "^Using Valgrind-(\\S+)", "%s"},
    {offsetof(Log, refused), "^Warning: Can't execute setuid/setgid/setcap executable: (.*)", "%s"},
    {offsetof(Log, signal), "^Process terminating with default action of signal \\d+ \\((\\w+)", "%s"},
    {offsetof(Log, unsupported), "unhandled instruction bytes: 0x62",
     "it used an AVX-512 instruction, which Valgrind cannot run; build with -march=x86-64-v3, not "
     "-march=native"},
    {offsetof(Log, unsupported), "unhandled instruction",
     "it used an instruction that this Valgrind cannot run; build with -march=x86-64-v3, or use a newer "
     "Valgrind"},
    {offsetof(Log, hint), "unhandled dwarf2 abbrev form code",
     "this Valgrind cannot read all of its DWARF 5 debug information; " DWARF_FIX},
    {offsetof(Log, failure), "debuginfo reader: Possibly corrupted",
     "Valgrind cannot read the debug information, which may be DWARF 5 from clang; " DWARF_FIX},
    {offsetof(Log, failure), "Valgrind's memory management: out of memory", "Valgrind ran out of memory"},
    {offsetof(Log, failure), "cannot write the profile",
     "the fast engine could not write its profile; " USER_FIX},
    {offsetof(Log, failure), "Use --max-threads",
     "the program has more threads than Valgrind expects; add --valgrind-arg=--max-threads=N"},
    {offsetof(Log, failure),
     "(?i)^(?:error: )?can(?:'t|not| not) (?:open|create) .*(?:output|cache simulation|dump)",
     "Valgrind could not open the file for its profile; " USER_FIX},
    {offsetof(Log, failure), "^(?:valgrind|[cC]a(?:ll|che)grind|vex): +(?!Unrecognised|Use --help|$)(.*)",
     "Valgrind failed: %s"},
};

void log_read(Log *log, Input *input) {
    *log = (Log){0};
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free);
    for (size_t i = 0; input && i < G_N_ELEMENTS(messages); i++)
        g_ptr_array_add(patterns, pattern_fixed(messages[i].pattern));
    for (const char *line; input && (line = input_line(input, NULL));) {
        /* Most lines start with ==PID== or --PID--. */
        if ((*line == '=' || *line == '-') && strchr(line, ' '))
            line = strchr(line, ' ') + 1;
        for (size_t i = 0; i < G_N_ELEMENTS(messages); i++) {
            char **field = (char **)(void *)((char *)log + messages[i].field);
            if (*field || !pattern_match(patterns->pdata[i], line))
                continue;
            GString *text = g_string_new(messages[i].text);
            g_autofree char *group = strstr(text->str, "%s") ? pattern_dup(patterns->pdata[i], 1) : NULL;
            if (group)
                g_string_replace(text, "%s", group, 1);
            *field = g_string_free(text, false);
        }
    }
}

void log_clear(Log *log) {
    g_free(log->version);
    g_free(log->failure);
    g_free(log->refused);
    g_free(log->unsupported);
    g_free(log->signal);
    g_free(log->hint);
}
