#include "model/data.h"

#include "base/error.h"

#include <string.h>

const char *const datum_kind_names[DATUM_KINDS] = {
    [DATUM_GLOBAL] = "global", [DATUM_HEAP] = "heap", [DATUM_STACK] = "stack", [DATUM_OTHER] = "other"};

bool profiler_add_datum(Profiler *profiler, const Datum *datum, const int64_t size[SIZE_COLUMNS],
                        uint32_t *number) {
    *number = tally_add(&profiler->data, datum);
    int64_t *known = tally_counts(&profiler->data, *number);
    if (datum->kind != DATUM_GLOBAL)
        return counts_add(known, size, SIZE_COLUMNS);
    for (size_t column = 0; column < SIZE_COLUMNS; column++)
        known[column] = MAX(known[column], size[column]);
    return true;
}

bool profiler_add_accesses(Profiler *profiler, const Site *site, const int64_t *counts, GError **error) {
    return (counts_add(profiler->access_totals, counts, DATA_COLUMNS) &&
            counts_add(tally_at(&profiler->accesses, site), counts, DATA_COLUMNS)) ||
           REFUSE(error, "the sum of the accesses to data overflows 64 bits");
}

/* "::h0123456789abcdef" */
static bool is_rust_hash(const char *ending) {
    return g_str_has_prefix(ending, "::h") && strspn(ending + 3, "0123456789abcdef") == 16 && !ending[19];
}

/* In lower case, and without what is in brackets or comes before the last "::", which may name an allocator
 * in any function of a container. */
static char *bare_name(const char *name) {
    GString *bare = g_string_new(NULL);
    int depth = 0;
    for (const char *at = name; *at && !is_rust_hash(at); at++) {
        if (strchr("<([{", *at))
            depth++;
        else if (depth > 0)
            depth -= strchr(">)]}", *at) != NULL;
        else if (*at == ':' && at[1] != '<' && !g_str_has_prefix(at, "::<"))
            g_string_truncate(bare, 0);
        else
            g_string_append_c(bare, g_ascii_tolower(*at));
    }
    return g_string_free(bare, false);
}

bool function_is_wrapper(const char *name, Pattern *more) {
    static const char *const parts[] = {"alloc",   "strdup", "strndup", "memdup",      "mmap",
                                        "reserve", "resize", "grow",    "operator new"};
    g_autofree char *bare = bare_name(name ? name : "");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strstr(bare, parts[i]))
            return true;
    return pattern_match(more, name);
}
