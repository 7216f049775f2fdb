#include "model/scope.h"

#include "base/text.h"

#include "model/setup.h"

#include <string.h>

/* Matches the start of a clause, such as ", without children" or ", with --x". */
#define ANY_CLAUSE SCOPE_NO_CHILDREN "|" SCOPE_SKIPPED "|" SCOPE_OPTION "-|" SCOPE_DURING
#define FUNCTION_WORD "function "
#define REGION_WORD "region "
#define AND_WORD " and "

Pattern *scope_pattern(const char *const *functions, size_t count) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = g_regex_escape_string(functions[i], -1);
        /* For app::Box::f: "app::Box<int>::f()", and in Rust's newer mangling "<app::Box<i32>>::f". */
        g_auto(GStrv) parts = g_strsplit(name, "::", -1);
        g_autofree char *path = g_strjoinv("(?&angles)?>?::", parts);
        g_string_append_printf(names, "%s<?%s", i ? "|" : "", path);
    }
    /* For app::f: "app::f(int) const", "int app::f<int>(int)", "app::f[abi:cxx11]() [clone .isra.0]", but not
     * its lambda "app::f(int)::{lambda()#1}::operator()() const". Only a template's name has a return type.
     */
    g_autofree char *expression =
        g_strconcat("(?(DEFINE)(?<angles><(?:[^<>]++|(?&angles))*+>)(?<round>\\((?:[^()]++|(?&round))*+\\)))"
                    "^(?:(?=.*>\\()(?:[^<(]|(?&angles))*? )?(?:\\(anonymous namespace\\)::)?(?:",
                    names->str,
                    ")(?:\\[abi:\\w+\\])?(?:(?:::)?(?&angles))?(?&round)?(?: const| &&?)*(?:\\.\\w+| "
                    "\\[clone [^\\]]+\\]|@.*)*$",
                    NULL);
    return pattern_fixed(expression);
}

bool scope_has_names(const char *scope) {
    return g_str_has_prefix(scope, FUNCTION_WORD) || scope_is_of_regions(scope);
}

bool scope_is_of_regions(const char *scope) {
    return g_str_has_prefix(scope, REGION_WORD);
}

Pattern *scope_functions(const char *scope) {
    if (!g_str_has_prefix(scope, FUNCTION_WORD))
        return NULL;
    /* The end of "function a and function b, without children", from the comma on. */
    Pattern *clauses = pattern_constant("(?:" ANY_CLAUSE "|" SCOPE_WITHIN ").*");
    g_autofree char *list = pattern_replace(clauses, scope + strlen(FUNCTION_WORD), "");
    g_auto(GStrv) names = g_strsplit(list, AND_WORD FUNCTION_WORD, -1);
    return scope_pattern((const char *const *)names, g_strv_length(names));
}

void scope_sort_names(GPtrArray *names) {
    g_ptr_array_sort(names, text_compare_pointed);
    for (unsigned i = names->len; i-- > 1;)
        if (strcmp(names->pdata[i], names->pdata[i - 1]) == 0)
            g_ptr_array_remove_index(names, i);
}

static void append_names(GString *scope, const char *kind, const GPtrArray *names) {
    for (unsigned i = 0; names && i < names->len; i++)
        g_string_append_printf(scope, "%s%s%s", scope->len ? AND_WORD : "", kind,
                               (const char *)names->pdata[i]);
}

GString *scope_describe(const GPtrArray *functions, const GPtrArray *regions) {
    GString *scope = g_string_new(NULL);
    append_names(scope, FUNCTION_WORD, functions);
    append_names(scope, REGION_WORD, regions);
    return scope->len ? scope : g_string_append(scope, SCOPE_WHOLE);
}

char *scope_normalize(const char *scope) {
    /* Version 0.1.0 wrote ", without sh" for --skip-child sh. */
    Pattern *old_skip = pattern_constant(", without (?!children(?:,|$))");
    g_autofree char *reworded = pattern_replace(old_skip, scope, SCOPE_SKIPPED);
    /* The empty place before the comma in "whole program, without children". */
    Pattern *clause = pattern_constant("(?=" ANY_CLAUSE ")");
    g_autofree char *marked = pattern_replace(clause, reworded, "\n");
    g_auto(GStrv) parts = g_strsplit(marked, "\n", -1);
    if (*parts)
        qsort(parts + 1, g_strv_length(parts) - 1, sizeof *parts, text_compare_pointed);
    return g_strjoinv("", parts);
}
