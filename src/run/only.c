#include "run/only.h"

#include "model/scope.h"
#include "process/spawn.h"
#include "symbols/demangle.h"

#include <string.h>

/* A function that --only means, or that the argument of --toggle-collect would match. */
typedef struct {
    char *shown; /* the name that Valgrind gives it */
    char *alias; /* an unrelated name of the same code, or NULL */
    uint64_t address;
    bool meant;
    bool indirect;
} Match;

static void match_clear(void *data) {
    g_free(((Match *)data)->shown);
    g_free(((Match *)data)->alias);
}

static Pattern *pattern_of(const GPtrArray *names) {
    return scope_pattern((const char *const *)names->pdata, names->len);
}

/* A library's aliases, such as __libc_malloc for malloc, are no news to anybody. */
static char *find_unrelated_alias(const GPtrArray *aliases, const char *meant, Pattern *pattern) {
    g_autofree char *plain = g_strndup(meant, strcspn(meant, "@"));
    FOR_EACH_POINTER (const char, alias, aliases)
        if (!pattern_match(pattern, alias) && !strstr(alias, plain) && !strstr(plain, alias))
            return g_strdup(alias);
    return NULL;
}

/* An array of Match. `object` and `toggle` may be NULL. */
static GArray *find_matches(ObjectFile *object, Pattern *pattern, const char *toggle) {
    GArray *matches = g_array_new(false, false, sizeof(Match));
    g_array_set_clear_func(matches, match_clear);
    const GArray *functions = object ? object_file_functions(object) : NULL;
    g_autoptr(GPtrArray) aliases = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; functions && i < functions->len; g_ptr_array_set_size(aliases, 0)) {
        const ElfSymbol *first = &g_array_index(functions, ElfSymbol, i);
        const char *meant = NULL;
        bool indirect = false;
        for (const ElfSymbol *symbol = first; i < functions->len && symbol->address == first->address;
             symbol++, i++) {
            char *name = demangle(symbol->name);
            g_ptr_array_add(aliases, name);
            indirect |= symbol->indirect;
            meant = !meant && pattern_match(pattern, name) ? name : meant;
        }
        const char *shown = aliases->pdata[0];
        /* A cold part runs only inside its function. */
        if (!strstr(first->name, ".cold") && (meant || (toggle && g_pattern_match_simple(toggle, shown))))
            g_array_append_vals(matches,
                                &(Match){g_strdup(shown),
                                         meant ? find_unrelated_alias(aliases, meant, pattern) : NULL,
                                         first->address, meant, indirect},
                                1);
    }
    return matches;
}

/* The program, and the libraries that it loads as it starts. */
static GPtrArray *open_program(const char *name) {
    GPtrArray *objects = g_ptr_array_new_with_free_func((GDestroyNotify)object_file_free);
    g_autofree char *path = g_find_program_in_path(name);
    ObjectFile *object = path ? object_file_open(path, NULL) : NULL;
    if (object)
        g_ptr_array_add(objects, object);
    Helper ldd;
    if (!object || object_file_is_static(object) ||
        !helper_start(&ldd, (const char *[]){"ldd", path, NULL}, NULL, NULL, ERRORS_DROPPED, NULL))
        return objects;
    /* "libc.so.6 => /lib/libc.so.6 (0x7f00)" or "/lib64/ld-linux-x86-64.so.2 (0x7f00)" */
    Pattern *library = pattern_constant("^\\s*(?:.* => )?(.*/.*) \\(0x");
    for (const char *line; (line = input_line(ldd.output, NULL));) {
        g_autofree char *found = pattern_match(library, line) ? pattern_dup(library, 1) : NULL;
        object = found ? object_file_open(found, NULL) : NULL;
        if (object)
            g_ptr_array_add(objects, object);
    }
    helper_finish(&ldd);
    return objects;
}

void only_configure(Valgrind *valgrind, const Request *request) {
    g_autoptr(Pattern) pattern = pattern_of(request->only);
    g_autoptr(GPtrArray) objects = open_program(request->argv[0]);
    g_autoptr(GArray) own = find_matches(objects->len ? objects->pdata[0] : NULL, pattern, NULL);
    const char *name = own->len == 1 ? g_array_index(own, Match, 0).shown : NULL;
    /* Valgrind may spell an intricate name in another way, and it takes * for a wildcard. */
    bool plain = name && request->only->len == 1 && !strpbrk(name, "<{[@?") && g_str_is_ascii(name);
    /* A toggle does not stop Callgrind from counting calls. */
    g_autofree char *toggle = plain && !(request->recorded & (DETAIL_STACKS | DETAIL_CALLS))
                                  ? g_strdelimit(g_strdup(name), "*", '?')
                                  : NULL;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    g_autoptr(GPtrArray) names = g_ptr_array_copy(request->only, NULL, NULL);
    unsigned count = 0;
    for (unsigned i = 0; i < objects->len; i++) {
        g_autoptr(GArray) matches = find_matches(objects->pdata[i], pattern, toggle);
        count += matches->len;
        FOR_EACH (const Match, match, matches)
            if (match->meant && !pattern_match(pattern, match->shown))
                g_ptr_array_add(names, g_string_chunk_insert(strings, match->shown));
    }
    if (toggle && count == 1)
        valgrind->toggle = g_steal_pointer(&toggle);
    else
        valgrind->inside = pattern_of(names);
}

typedef struct {
    Profiler *profiler;
    const Request *request; /* NULL for a saved profile, as is `valgrind` */
    const Valgrind *valgrind;
    Pattern *only;      /* NULL without --only */
    GPtrArray *limited; /* of Pattern */

    /* While one object's inlined code is visited. */
    ObjectFile *object;
    GHashTable *ran; /* the names of the profile's functions */
} Review;

/* Notes a copy that the pattern means, in a function that it does not. */
static void check_copy(const Review *review, Pattern *pattern, uint64_t address, const InlinedCall *copy) {
    while (copy && !pattern_match(pattern, copy->name))
        copy = copy->outer;
    const ElfSymbol *symbol = copy ? object_file_function_at(review->object, address) : NULL;
    g_autofree char *host = symbol ? demangle(symbol->name) : NULL;
    /* What ran outside the scope is not in the profile, so there every copy may have run. */
    bool scope = pattern == review->only;
    if (host && !pattern_match(pattern, host) && (scope || g_hash_table_contains(review->ran, host)))
        profiler_note_gap(review->profiler,
                          "%s leaves the inlined copies of %s out of %s; --engine fast counts them",
                          review->request ? review->request->engine->title : "the profile", copy->name,
                          scope ? "--only" : "its cost");
}

static void note_merged(Profiler *profiler, Pattern *only, DebugInfo *info, uint64_t low, uint64_t high) {
    g_autoptr(GArray) pairs = debug_info_merged(info, low, high);
    FOR_EACH (const MergedPair, pair, pairs) {
        bool codeless = pattern_match(only, pair->name);
        if (codeless != pattern_match(only, pair->other))
            profiler_note_as(
                profiler, codeless && !profiler->sites.count,
                "%s %s its code with %s, as identical functions were merged, so that is counted as %s",
                pair->name, pair->certain ? "shares" : "seems to share", pair->other, pair->other);
    }
}

void only_note_shared_code(Profiler *profiler, const Request *request, ObjectFile *object, DebugInfo *info) {
    g_autoptr(Pattern) only = pattern_of(request->only);
    g_autoptr(GArray) matches = find_matches(object, only, NULL);
    FOR_EACH (const Match, match, matches) {
        if (match->alias)
            profiler_note(profiler,
                          "the function of --only shares its code with %s, whose calls are counted too",
                          match->alias);
        else
            note_merged(profiler, only, info, match->address, match->address + 1);
    }
    /* A function that was merged away has no symbol to look near. */
    if (!profiler->sites.count)
        note_merged(profiler, only, info, 0, UINT64_MAX);
}

static void check_debug_info(Review *review) {
    g_autoptr(DebugInfo) info = debug_info_new(review->object);
    for (CodePiece piece = {0}; debug_info_next_piece(info, &piece);) {
        if (review->only)
            check_copy(review, review->only, piece.low, piece.innermost);
        FOR_EACH_POINTER (Pattern, limited, review->limited)
            check_copy(review, limited, piece.low, piece.innermost);
    }
    if (review->only)
        only_note_shared_code(review->profiler, review->request, review->object, info);
}

/* The system's libraries are large, and hold no copies of a user's functions. */
static bool is_of_system(const char *path) {
    return g_str_has_prefix(path, "/usr/lib") || g_str_has_prefix(path, "/lib");
}

/* Gives the number of the object's functions that the toggle is, or should be, switched by. One that it
 * misses counts double, since it is wrong even alone. */
static unsigned check_object(Review *review, const char *path) {
    Profiler *profiler = review->profiler;
    const char *toggle = review->valgrind->toggle;
    g_autoptr(ObjectFile) object = object_file_open(path, NULL);
    g_autoptr(GArray) matches = find_matches(review->only ? object : NULL, review->only, toggle);
    unsigned switches = 0;
    FOR_EACH (const Match, match, matches) {
        switches += toggle && match->meant && g_pattern_match_simple(toggle, match->shown) ? 1 : 2;
        if (match->indirect)
            profiler_note_gap(profiler,
                              "%s is an indirect function, whose code Callgrind knows by other names; "
                              "--engine fast counts it",
                              match->shown);
        else if (!toggle && !pattern_match(review->valgrind->inside, match->shown))
            profiler_note_gap(profiler,
                              "Callgrind knows a function of --only in %s as %s; give that name too", path,
                              match->shown);
    }
    review->object = object;
    if (object && (matches->len || !is_of_system(path)))
        check_debug_info(review);
    return switches;
}

static void check_objects(Review *review, const GPtrArray *executions) {
    g_autoptr(GHashTable) checked = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) switches = g_hash_table_new(NULL, NULL);
    FOR_EACH_POINTER (const Execution, execution, executions) {
        /* A forked child has its parent's objects, and its log names only those that it adds. */
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(switches, execution->first));
        g_autoptr(GHashTable) loaded = g_hash_table_new(g_str_hash, g_str_equal);
        FOR_EACH (const LogMessage, message, execution->log) {
            char *path = (char *)message->text;
            if (message->topic != LOG_OBJECT || !g_hash_table_add(loaded, path))
                continue;
            if (!g_hash_table_contains(checked, path))
                g_hash_table_insert(checked, path, GUINT_TO_POINTER(check_object(review, path)));
            count += GPOINTER_TO_UINT(g_hash_table_lookup(checked, path));
        }
        g_hash_table_insert(switches, (void *)execution, GUINT_TO_POINTER(count));
        if (review->valgrind->toggle && count > 1)
            profiler_note_gap(review->profiler,
                              "%s loaded another function that --only '%s' means, which Callgrind "
                              "counts rightly only from call stacks; add --stacks, or use --engine fast",
                              execution->program, (const char *)review->request->only->pdata[0]);
    }
}

static GHashTable *list_names(const Profiler *profiler) {
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < profiler->functions.count; i++)
        if (profiler_function(profiler, i)->name)
            g_hash_table_add(names, (char *)profiler_function(profiler, i)->name);
    return names;
}

void only_review_saved(Profiler *profiler, GPtrArray *patterns) {
    g_autoptr(GHashTable) ran = list_names(profiler);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; patterns->len && i < profiler->functions.count; i++) {
        /* Cachegrind names no objects. */
        const char *path = profiler_function(profiler, i)->object;
        path = path ? path : profiler->program;
        g_autoptr(ObjectFile) object = path && !is_of_system(path) && g_hash_table_add(seen, (char *)path)
                                           ? object_file_open(path, NULL)
                                           : NULL;
        if (object)
            check_debug_info(&(Review){profiler, .limited = patterns, .object = object, .ran = ran});
    }
}

void only_review(Profiler *profiler, const Dumps *dumps, const Valgrind *valgrind, const Request *request) {
    g_autoptr(Pattern) only = request->only->len ? pattern_of(request->only) : NULL;
    g_autoptr(GPtrArray) limited = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free);
    for (unsigned i = 0; i < request->limited->len; i++)
        g_ptr_array_add(limited, pattern_new(request->limited->pdata[i], NULL));
    g_autoptr(GHashTable) ran = list_names(profiler);
    if (only || request->limited->len)
        check_objects(&(Review){profiler, request, valgrind, only, limited, .ran = ran}, dumps->executions);
    profiler->uncounted_calls |= valgrind->toggle || request->regions->len;
}
