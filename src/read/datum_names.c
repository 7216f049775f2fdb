#include "read/datum_names.h"

#include "base/text.h"
#include "model/graph.h"
#include "symbols/demangle.h"

#include <inttypes.h>
#include <string.h>

static CodeRange *last_of(const GArray *ranges) {
    return ranges->len ? &g_array_index(ranges, CodeRange, ranges->len - 1) : NULL;
}

void datum_list_variables(GArray *ranges, ObjectFile *file) {
    const GArray *symbols = object_file_variables(file);
    FOR_EACH (const ElfSymbol, symbol, symbols) {
        CodeRange *last = last_of(ranges);
        if (!symbol->size || object_file_variable_at(file, symbol->address) != symbol)
            continue;
        if (last)
            last->high = MIN(last->high, symbol->address);
        g_array_append_vals(ranges,
                            &(CodeRange){.low = symbol->address, .high = symbol->address + symbol->size}, 1);
    }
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

/* Whether a function seems only to allocate for its caller, going by its name: xmalloc, Pool::Alloc,
 * Vector::grow. `more` has the user's own choice, and may be NULL. */
static bool function_is_wrapper(const char *name, Pattern *more) {
    static const char *const parts[] = {"alloc",   "strdup", "strndup", "memdup",      "mmap",
                                        "reserve", "resize", "grow",    "operator new"};
    g_autofree char *bare = bare_name(name ? name : "");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strstr(bare, parts[i]))
            return true;
    return pattern_match(more, name);
}

static Ownership ownership_of(const Function *function, Pattern *wrappers) {
    if (function_is_wrapper(function->name, wrappers))
        return OWN_NOT;
    if (function_is_own(function))
        return OWN_SOURCE;
    /* Without lines, the standard libraries' code in an object is told by its names, as in
     * "void std::vector<int>::push_back(int)" and "core::iter::from_fn". */
    static const char *const libraries[] = {"std::", "__gnu_cxx::", "core::", "alloc::"};
    const char *name = function->name ? function->name : "";
    bool is_library = false;
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        is_library |= g_strstr_len(name, (gssize)strcspn(name, "("), libraries[i]) != NULL;
    return function->file || is_library ? OWN_NOT : OWN_OBJECT;
}

static void extend_to(GArray *ranges, uint64_t end, Ownership ownership) {
    CodeRange *last = last_of(ranges);
    if (last && last->high >= end)
        return;
    if (last && last->scopes == ownership)
        last->high = end;
    else
        g_array_append_vals(ranges,
                            &(CodeRange){.low = last ? last->high : 0, .high = end, .scopes = ownership}, 1);
}

void datum_list_own_code(GArray *ranges, const char *path, ObjectFile *file, DebugInfo *debug,
                         Pattern *wrappers) {
    const GArray *symbols = object_file_functions(file);
    FOR_EACH (const ElfSymbol, symbol, symbols) {
        g_autofree char *name = demangle(symbol->name);
        /* A function may begin with code that is inlined from elsewhere. */
        const char *source = debug_info_line(debug, symbol->address, &(unsigned){0});
        for (const InlinedCall *call = debug_info_inlined(debug, symbol->address); call; call = call->outer)
            source = call->call_file;
        extend_to(ranges, symbol->address, OWN_OBJECT);
        extend_to(ranges, symbol->address + symbol->size,
                  ownership_of(&(Function){.name = name, .file = source, .object = path}, wrappers));
    }
    extend_to(ranges, UINT64_MAX, OWN_OBJECT);
}

/* Takes the innermost of the call's functions, inlined or real, that is the user's own. Otherwise it leaves
 * the real one in `datum`, and gives false. */
static bool find_own_frame(Datum *datum, const CallSite *site, Pattern *wrappers) {
    *datum = (Datum){.object = site->object};
    datum->file = site->debug ? debug_info_line(site->debug, site->address, &datum->line) : NULL;
    for (const InlinedCall *copy = site->debug ? debug_info_inlined(site->debug, site->address) : NULL;;
         copy = copy->outer) {
        datum->function = copy ? copy->name : site->function;
        if (ownership_of(&(Function){datum->function, datum->file, datum->object, FORM_REAL}, wrappers) ==
            OWN_SOURCE)
            return true;
        if (!copy)
            return false;
        datum->file = copy->call_file;
        datum->line = copy->call_line;
    }
}

Datum datum_of_calls(Profiler *profiler, DatumOrigin origin, const GArray *calls, Pattern *wrappers) {
    Datum datum = {0};
    const CallSite *site = NULL;
    for (unsigned i = 0; i < calls->len; i++)
        if (find_own_frame(&datum, site = &g_array_index(calls, CallSite, i), wrappers))
            break;
    datum.function = site && !datum.function ? text_keep(profiler->names, "0x%" PRIx64, site->address)
                                             : profiler_intern(profiler, datum.function);
    datum.file = profiler_name(profiler, datum.file);
    datum.kind = origin == ORIGIN_HEAP ? DATUM_HEAP : DATUM_OTHER;
    const char *lead = origin == ORIGIN_HEAP ? "" : "mapped by ";
    const char *place = text_file_name(datum.file ? datum.file : datum.object ? datum.object : "???");
    const char *function = datum.function ? datum.function : "???";
    datum.name =
        profiler_adopt(profiler, datum.line ? g_strdup_printf("%s%s:%u %s", lead, place, datum.line, function)
                                            : g_strdup_printf("%s%s:%s", lead, place, function));
    return datum;
}

Datum datum_of_variable(Profiler *profiler, const char *path, ObjectFile *file, uint64_t address,
                        int64_t *size) {
    const ElfSymbol *symbol = file ? object_file_variable_at(file, address) : NULL;
    g_autofree char *unversioned = symbol ? g_strndup(symbol->name, strcspn(symbol->name, "@")) : NULL;
    *size = symbol ? (int64_t)symbol->size : 0;
    return (Datum){.name = profiler_adopt(profiler, symbol ? demangle(unversioned)
                                                           : g_strdup_printf("0x%" PRIx64, address)),
                   .object = path,
                   .kind = DATUM_GLOBAL};
}

Datum datum_of_memory(Profiler *profiler, DatumOrigin origin, const char *path) {
    static const char *const names[ORIGIN_COUNT] = {
        [ORIGIN_ALLOCATOR] = "allocator's memory outside blocks",
        [ORIGIN_MAIN_STACK] = "main thread's stack",
        [ORIGIN_THREAD_STACKS] = "other stacks",
        [ORIGIN_THREAD_LOCALS] = "thread-local storage",
    };
    bool is_stack = origin == ORIGIN_MAIN_STACK || origin == ORIGIN_THREAD_STACKS;
    char *name = path ? g_strconcat("mapped file ", text_file_name(path), NULL)
                      : g_strdup(names[origin] ? names[origin] : "unknown memory");
    return (Datum){
        .name = profiler_adopt(profiler, name), .object = path, .kind = is_stack ? DATUM_STACK : DATUM_OTHER};
}
