#include "read/function_names.h"

#include "base/error.h"
#include "base/pattern.h"
#include "base/text.h"
#include "read/jit_map.h"
#include "symbols/demangle.h"

typedef struct {
    Function function;
    bool piece; /* it was split off from the function that now has its name */
} Renamed;

typedef struct {
    Profiler *profiler;
    const JitMap *jit;   /* if set, only its code is renamed */
    Renamed *renamed;    /* for each old function */
    GHashTable *by_name; /* an old name to its Renamed, for frames and copies that have only a name */
    /* The new number of each old one. */
    uint32_t *functions;
    uint32_t *copies;
    uint32_t *frames;
} Renamer;

char *function_name_of_whole(const Function *function) {
    if (!function->name || !strstr(function->name, ".cold"))
        return NULL;
    /* In "main.cold" of a.go or of a JIT's /tmp/perf-7.map, the dot qualifies an ordinary name. */
    g_autoptr(Pattern) dotted = pattern_fixed("\\.(?:go|py|rb|php|m?js|java|map)$");
    /* "f(int) [clone .cold.3]" from GNU's demangler and "f(int) (.cold.1)" from LLVM's; in C, "f.part.0.cold"
     * and "f.cold.1.llvm.123". */
    g_autoptr(Pattern) suffix =
        pattern_fixed(" \\[clone \\.cold(?:\\.\\d++)?\\]| \\(\\.cold(?:\\.\\d++)?\\)"
                      "|(?<=.)\\.cold(?:\\.\\d++)?(?=\\)?$|\\.llvm\\.|\\.lto_priv\\.)");
    if (pattern_match(dotted, function->file) || pattern_match(dotted, function->object) ||
        !pattern_match(suffix, function->name))
        return NULL;
    return pattern_replace(suffix, function->name, "");
}

static Renamed rename_function(const Renamer *renamer, Function function) {
    Profiler *profiler = renamer->profiler;
    const char *name = function.name;
    if (renamer->jit) {
        if (name && !function.object && g_str_has_prefix(name, "0x"))
            name = jit_map_find(renamer->jit, g_ascii_strtoull(name, NULL, 16));
        function.name = name ? profiler_intern(profiler, name) : function.name;
        return (Renamed){function, false};
    }
    if (!name && function.object) {
        /* perf's own names for what is not a file have the brackets already, as [vdso] does. */
        const char *object = text_file_name(function.object);
        function.name = text_keep(profiler->names, *object == '[' ? "%s" : "[%s]", object);
    }
    if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R')) {
        /* A symbol's version, or the @plt of its stub, is no part of the mangled name. */
        g_autofree char *symbol = g_strndup(name, strcspn(name, "@"));
        g_autofree char *plain = demangle(symbol);
        function.name = text_keep(profiler->names, "%s%s", plain, name + strlen(symbol));
    }
    g_autofree char *whole = function_name_of_whole(&function);
    function.name = whole ? profiler_intern(profiler, whole) : function.name;
    return (Renamed){function, whole != NULL};
}

static const Renamed *rename_name(Renamer *renamer, const char *name) {
    Renamed *renamed = g_hash_table_lookup(renamer->by_name, name);
    if (!renamed) {
        renamed = g_new(Renamed, 1);
        *renamed = rename_function(renamer, (Function){.name = name});
        g_hash_table_insert(renamer->by_name, (char *)name, renamed);
    }
    return renamed;
}

/* Finds the new names, and tells whether any differs from the old. */
static bool find_names(Renamer *renamer) {
    const Profiler *profiler = renamer->profiler;
    bool changed = false;
    for (uint32_t i = 0; i < profiler->functions.count; i++) {
        const Function *function = profiler_function(profiler, i);
        renamer->renamed[i] = rename_function(renamer, *function);
        changed |= renamer->renamed[i].function.name != function->name;
        if (function->name && profiler->frames.count)
            g_hash_table_insert(renamer->by_name, (char *)function->name,
                                g_memdup2(&renamer->renamed[i], sizeof(Renamed)));
    }
    for (uint32_t i = 0; i < profiler->frames.count && !changed; i++)
        changed = rename_name(renamer, profiler_frame(profiler, i)->name)->function.name !=
                  profiler_frame(profiler, i)->name;
    for (uint32_t i = 0; i < profiler->inlined.count && !changed; i++)
        changed = rename_name(renamer, profiler_inlined(profiler, i)->name)->function.name !=
                  profiler_inlined(profiler, i)->name;
    return changed;
}

/* Callgrind gives a piece the file of its first instruction, which may be inlined from a header. The
 * function's own file is that of the namesake that jumps to the piece, or else of the only namesake in its
 * object. */
static void find_files_of_pieces(Renamer *renamer) {
    const Profiler *profiler = renamer->profiler;
    Renamed *renamed = renamer->renamed;
    enum { HOW_MANY, WHICH, WIDTH };
    g_auto(Tally) namesakes;
    tally_init(&namesakes, sizeof(Function), WIDTH);
    for (int pieces = false; pieces <= true; pieces++) {
        for (uint32_t i = 0; i < profiler->functions.count; i++) {
            if (renamed[i].piece != pieces)
                continue;
            Function *function = &renamed[i].function;
            int64_t *found =
                tally_at(&namesakes, &(Function){.name = function->name, .object = function->object});
            if (!pieces) {
                found[HOW_MANY]++;
                found[WHICH] = i;
            } else if (found[HOW_MANY] == 1) {
                function->file = renamed[found[WHICH]].function.file;
            }
        }
    }
    for (uint32_t i = 0; i < profiler->calls.count; i++) {
        const Renamed *caller = &renamed[profiler_call(profiler, i)->caller];
        Renamed *callee = &renamed[profiler_call(profiler, i)->callee];
        if (callee->piece && !caller->piece && caller->function.name == callee->function.name &&
            caller->function.object == callee->function.object)
            callee->function.file = caller->function.file;
    }
}

/* The new number of a function's stack. A piece takes the place of the function that jumped to it. */
static uint32_t new_stack(const Renamer *renamer, uint64_t stack, const Renamed *renamed) {
    if (stack == NO_STACK)
        return NO_STACK;
    const Frame *caller = profiler_frame(renamer->profiler, renamer->frames[stack]);
    return renamed->piece && caller->name == renamed->function.name ? (uint32_t)caller->parent
                                                                    : renamer->frames[stack];
}

static void renumber_sets(Renamer *renamer) {
    Profiler *profiler = renamer->profiler;
    for (uint32_t i = 0, count = tally_take_out(&profiler->functions); i < count; i++)
        renamer->functions[i] = tally_put_back(&profiler->functions, i, &renamer->renamed[i].function);
    for (uint32_t i = 0, count = tally_take_out(&profiler->inlined); i < count; i++) {
        Inlined copy = *profiler_inlined(profiler, i);
        copy.name = rename_name(renamer, copy.name)->function.name;
        copy.outer = renamer->copies[copy.outer];
        renamer->copies[i] = tally_put_back(&profiler->inlined, i, &copy);
    }
    for (uint32_t i = 0, count = tally_take_out(&profiler->frames); i < count; i++) {
        const Frame *old = profiler_frame(profiler, i);
        bool known = old->function != NO_FUNCTION;
        const Renamed *renamed = known ? &renamer->renamed[old->function] : rename_name(renamer, old->name);
        Frame frame = {renamed->function.name, new_stack(renamer, old->parent, renamed),
                       known ? renamer->functions[old->function] : NO_FUNCTION,
                       renamer->copies[old->inlined]};
        renamer->frames[i] = tally_put_back(&profiler->frames, i, &frame);
    }
}

static void renumber_sites(const Renamer *renamer, Tally *sites) {
    for (uint32_t i = 0, count = tally_take_out(sites); i < count; i++) {
        Site site = *(const Site *)tally_key(sites, i);
        site.stack = new_stack(renamer, site.stack, &renamer->renamed[site.function]);
        site.function = renamer->functions[site.function];
        site.inlined = renamer->copies[site.inlined];
        tally_put_back(sites, i, &site);
    }
}

static bool renumber_costs(const Renamer *renamer, GError **error) {
    Profiler *profiler = renamer->profiler;
    renumber_sites(renamer, &profiler->sites);
    renumber_sites(renamer, &profiler->accesses);
    for (uint32_t i = 0, count = tally_take_out(&profiler->calls); i < count; i++) {
        Call call = *profiler_call(profiler, i);
        bool jump = renamer->renamed[call.callee].piece;
        call.caller = renamer->functions[call.caller];
        call.callee = renamer->functions[call.callee];
        call.inlined = renamer->copies[call.inlined];
        if (jump)
            tally_counts(&profiler->calls, i)[profiler_width(profiler)] = 0;
        if (!(jump && call.caller == call.callee) &&
            tally_put_back(&profiler->calls, i, &call) == TALLY_ABSENT)
            return REFUSE(error, "the cost of a call overflows 64 bits");
    }
    return true;
}

static bool rename_all(Profiler *profiler, const JitMap *jit, GError **error) {
    g_autofree Renamed *renamed = g_new0(Renamed, profiler->functions.count + 1);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree uint32_t *functions = g_new0(uint32_t, profiler->functions.count + 1);
    g_autofree uint32_t *copies = g_new0(uint32_t, profiler->inlined.count);
    g_autofree uint32_t *frames = g_new0(uint32_t, profiler->frames.count + 1);
    Renamer renamer = {profiler, jit, renamed, by_name, functions, copies, frames};
    if (!find_names(&renamer))
        return true;
    if (profiler->detail & DETAIL_FUNCTIONS)
        find_files_of_pieces(&renamer);
    renumber_sets(&renamer);
    return renumber_costs(&renamer, error);
}

bool function_names_settle(Profiler *profiler, GError **error) {
    return rename_all(profiler, NULL, error);
}

bool function_names_from_jit(Profiler *profiler, uint32_t process, int64_t started, GError **error) {
    g_autoptr(JitMap) jit = jit_map_read(process, started, INT64_MAX);
    uint32_t before = profiler->functions.count;
    bool renamed = !jit || rename_all(profiler, jit, error);
    /* Valgrind takes each entry of a JIT's function for a function, and marks no reentry through another. */
    profiler->blind_recursion |= profiler->functions.count < before;
    return renamed;
}
