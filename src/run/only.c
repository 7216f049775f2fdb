#include "run/only.h"

#include "model/error.h"

#include <string.h>

char **only_patterns(const char *function) {
    /* A * of the name's own, as in f(char*), must not match more than one character. */
    g_autofree char *name = g_strdelimit(g_strdup(function), "*", '?');
    g_autoptr(GPtrArray) forms = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(forms, g_strdup(name));
    if (!strchr(name, '(')) {
        g_ptr_array_add(forms, g_strconcat(name, "(*)", NULL));
        g_ptr_array_add(forms, g_strconcat(name, "[abi:cxx11](*)", NULL));
        /* The name of a function template starts with its return type. */
        g_ptr_array_add(forms, g_strconcat("* ", name, g_str_has_suffix(name, ">") ? "(*)" : "<*>(*)", NULL));
    }
    /* Only a member can be const; for other names this would match their lambdas. */
    for (unsigned i = strchr(name, '(') ? 0 : 1, count = forms->len; strstr(name, "::") && i < count; i++)
        g_ptr_array_add(forms, g_strconcat(forms->pdata[i], " const", NULL));

    /* The compiler may put a specialised copy in the function's place. */
    static const char *const copies[] = {".isra.?", ".constprop.?", ".constprop.?.isra.?", ".lto_priv.?"};
    g_autoptr(GStrvBuilder) patterns = g_strv_builder_new();
    for (unsigned i = 0; i < forms->len; i++) {
        const char *form = forms->pdata[i];
        g_strv_builder_add(patterns, form);
        for (size_t copy = 0; copy < G_N_ELEMENTS(copies); copy++) {
            g_autofree char *pattern =
                g_strdup_printf(strchr(form, '(') ? "%s [clone %s]" : "%s%s", form, copies[copy]);
            g_strv_builder_add(patterns, pattern);
        }
    }
    g_autofree char *versioned = g_strconcat(name, "@*", NULL);
    g_strv_builder_add(patterns, versioned);
    return g_strv_builder_end(patterns);
}

/* Callgrind counts a call only while it collects, so a counted call to a match is a nested one. */
bool only_check(const Profiler *profiler, const char *function, GError **error) {
    g_auto(GStrv) patterns = only_patterns(function);
    g_autoptr(GHashTable) cleared = g_hash_table_new(NULL, NULL);
    const Tally *calls = &profiler->callgrind.calls;
    for (uint32_t i = 0; i < calls->count; i++) {
        const Call *call = tally_key(calls, i);
        const char *name = profiler_function(profiler, call->callee)->name;
        if (!name || call->reentry || !tally_counts(calls, i)[profiler_width(profiler)] ||
            !g_hash_table_add(cleared, (char *)name))
            continue;
        for (char **pattern = patterns; *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, name))
                return FAIL(error, CPROF_ERROR_MEASUREMENT,
                            "--only '%s' also matches %s, which runs inside another match and would be left "
                            "out; give "
                            "the outer function's full signature",
                            function, name);
    }
    return true;
}
