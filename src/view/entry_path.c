#include "view/entry_path.h"

#include "model/scope.h"

#include <string.h>

/* In Rust and Go the user's main has a prefix, and a plain "main" is one of the functions that lead to it. */
static bool *find_mains(const Graph *graph) {
    g_autofree bool *plain = g_new0(bool, graph->nodes.count);
    g_autofree bool *prefixed = g_new0(bool, graph->nodes.count);
    bool has_prefixed = false;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const char *name = graph_function(graph, node)->name;
        plain[node] = g_strcmp0(name, "main") == 0;
        prefixed[node] = name && (g_str_has_suffix(name, "::main") || strcmp(name, "main.main") == 0);
        has_prefixed |= prefixed[node];
    }
    return has_prefixed ? g_steal_pointer(&prefixed) : g_steal_pointer(&plain);
}

/* A function that costs more than 1% itself stays in view, wherever it is. */
static void mark_startup(EntryPath *paths, const Profiler *profiler, const Graph *graph, Pattern *spared) {
    static const char *const of_threads[] = {
        "clone", "clone3", "__clone", "__clone3", "start_thread", "execute_native_thread_routine", NULL};
    g_autofree bool *mains = find_mains(graph);
    g_autofree uint32_t *above = graph_reach(graph, mains, true);
    g_autofree uint32_t *below = graph_reach(graph, mains, false);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const char *name = graph_function(graph, node)->name;
        if (*graph_self(graph, node) > *profiler->totals / 100 || pattern_match(spared, name))
            continue;
        if (name && g_strv_contains(of_threads, name))
            paths[node] = ENTRY_ALWAYS;
        else if (above[node] != TALLY_ABSENT && !mains[node])
            paths[node] = below[node] == TALLY_ABSENT ? ENTRY_ALWAYS : ENTRY_SOMETIMES;
    }
}

/* Only a function inside the scope has a cost of its own. One without, such as an inlined wrapper or one that
 * no sample hit, is inside if the scope names it, and may be if a function inside calls it. */
static void mark_scope_callers(EntryPath *paths, const Profiler *profiler, const Graph *graph, bool of_data) {
    g_autoptr(Pattern) named = scope_functions(setup_scope(&profiler->setup));
    /* The function that opens a region has no name to be known by, and need not touch the chosen data. */
    if (of_data && !named)
        return;
    g_autofree bool *inside = g_new(bool, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        bool is_named = pattern_match(named, graph_function(graph, node)->name);
        inside[node] = is_named || !counts_are_zero(graph_self(graph, node), graph->width);
        paths[node] = is_named ? ENTRY_NEVER : paths[node];
    }
    g_autofree uint32_t *below = graph_reach(graph, inside, false);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        bool may_be_free =
            of_data || profiler_is_sampled(profiler) || graph_function(graph, node)->form == FORM_INLINED;
        if (!inside[node])
            paths[node] = may_be_free && below[node] != TALLY_ABSENT ? ENTRY_SOMETIMES : ENTRY_ALWAYS;
    }
}

EntryPath *entry_path_find(const Profiler *profiler, const Graph *graph, const Query *query) {
    EntryPath *paths = g_new0(EntryPath, graph->nodes.count);
    if (!query->hides_startup)
        return paths;
    mark_startup(paths, profiler, graph, query->callers);
    if (!query->callers && scope_has_names(setup_scope(&profiler->setup)))
        mark_scope_callers(paths, profiler, graph, query->of_data);
    return paths;
}

bool *entry_path_of_frames(const Tally *tree, const EntryPath *paths, const Profiler *profiler,
                           const Query *query) {
    /* In Callgrind's stacks, the callers of a scope are only names. */
    g_autoptr(Pattern) scope =
        query->hides_startup && !query->callers ? scope_functions(setup_scope(&profiler->setup)) : NULL;
    bool *leads_in = g_new0(bool, tree->count);
    for (uint32_t i = 0; i < tree->count; i++) {
        const Frame *frame = tally_key(tree, i);
        if (frame->parent == NO_STACK || leads_in[frame->parent])
            leads_in[i] = frame->function != NO_FUNCTION ? paths[frame->function] != ENTRY_NEVER
                                                         : scope && !pattern_match(scope, frame->name);
    }
    return leads_in;
}
