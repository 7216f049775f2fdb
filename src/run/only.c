#include "run/only.h"

#include "process/spawn.h"

#include <string.h>

Pattern *only_pattern(const char *function) {
    g_autofree char *name = g_regex_escape_string(function, -1);
    /* Only a template's name starts with a return type. A lambda's goes on after its function's signature. */
    g_autofree char *expression = g_strconcat(
        "(?(DEFINE)(?<angles><(?:[^<>]++|(?&angles))*+>)(?<round>\\((?:[^()]++|(?&round))*+\\)))"
        "^(?:(?=.*>\\()(?:[^<(]|(?&angles))*? )?(?:\\(anonymous namespace\\)::)?",
        name,
        "(?:\\[abi:\\w+\\])?(?&angles)?(?&round)?(?: const| &&?)*(?:\\.\\w+| \\[clone [^\\]]+\\]|@.*)*$",
        NULL);
    return pattern_fixed(expression);
}

/* How many functions of the symbol table match; `found` gets the first. */
static unsigned find_symbols(Pattern *pattern, const char *program, const char *table, char **found) {
    const char *argv[] = {"nm", "--demangle", "--defined-only", table, "--", program, NULL};
    Helper helper;
    if (!helper_start(&helper, argv, NULL, NULL, ERRORS_DROPPED, NULL))
        return 0;
    unsigned count = 0;
    for (const char *line; (line = input_line(helper.output, NULL));) {
        /* An address, a letter for the type, and the name. */
        const char *type = strchr(line, ' ');
        if (!type || !type[1] || !strchr("TtWw", type[1]) || !type[2] || g_str_has_suffix(line, ".cold") ||
            g_str_has_suffix(line, ".cold]") || !pattern_match(pattern, type + 3))
            continue;
        if (count++ == 0)
            *found = g_strdup(type + 3);
    }
    helper_finish(&helper);
    return count;
}

char *only_toggle(const char *function, const char *program) {
    g_autoptr(Pattern) pattern = only_pattern(function);
    g_autofree char *found = NULL;
    unsigned count = find_symbols(pattern, program, "--no-sort", &found);
    if (count == 0)
        count = find_symbols(pattern, program, "--dynamic", &found);
    /* Valgrind may spell an intricate name in another way than nm, and it takes * for a wildcard. */
    bool plain = count == 1 && !strpbrk(found, "<{[@?") && g_str_is_ascii(found);
    return plain ? g_strdelimit(g_steal_pointer(&found), "*", '?') : NULL;
}
