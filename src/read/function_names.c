#include "read/function_names.h"

#include "base/pattern.h"
#include "base/text.h"
#include "model/rename.h"
#include "read/jit_map.h"
#include "symbols/demangle.h"

char *function_name_of_whole(const Function *function) {
    if (!function->name || !strstr(function->name, ".cold"))
        return NULL;
    /* In "main.cold" of a.go or of a JIT's /tmp/perf-7.map, the dot qualifies an ordinary name. */
    Pattern *dotted = pattern_constant("\\.(?:go|py|rb|php|m?js|java|map)$");
    /* "f(int) [clone .cold.3]" from GNU's demangler and "f(int) (.cold.1)" from LLVM's; in C, "f.part.0.cold"
     * and "f.cold.1.llvm.123". */
    Pattern *suffix = pattern_constant(" \\[clone \\.cold(?:\\.\\d++)?\\]| \\(\\.cold(?:\\.\\d++)?\\)"
                                       "|(?<=.)\\.cold(?:\\.\\d++)?(?=\\)?$|\\.llvm\\.|\\.lto_priv\\.)");
    if (pattern_match(dotted, function->file) || pattern_match(dotted, function->object) ||
        !pattern_match(suffix, function->name))
        return NULL;
    return pattern_replace(suffix, function->name, "");
}

static Renamed name_from_jit(Profiler *profiler, Function function, const void *jit) {
    bool by_address = function.name && !function.object && g_str_has_prefix(function.name, "0x");
    const char *name = by_address ? jit_map_find(jit, g_ascii_strtoull(function.name, NULL, 16)) : NULL;
    function.name = name ? profiler_intern(profiler, name) : function.name;
    return (Renamed){function, false};
}

static Renamed settle_name(Profiler *profiler, Function function, G_GNUC_UNUSED const void *context) {
    const char *name = function.name;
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

bool function_names_settle(Profiler *profiler, GError **error) {
    return profiler_rename(profiler, settle_name, NULL, error);
}

bool function_names_from_jit(Profiler *profiler, uint32_t process, int64_t started, GError **error) {
    g_autoptr(JitMap) jit = jit_map_read(process, started, INT64_MAX);
    uint32_t before = profiler->functions.count;
    bool renamed = !jit || profiler_rename(profiler, name_from_jit, jit, error);
    /* Valgrind takes each entry of a JIT's function for a function, and marks no reentry through another. */
    profiler->blind_recursion |= profiler->functions.count < before;
    return renamed;
}
