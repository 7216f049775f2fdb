#include "view/selection.h"

#include "view/frames.h"

#include <string.h>

void selection_init(Selection *selection, const Profiler *profiler, Pattern *names, const Aliases *aliases,
                    bool with_copies) {
    *selection =
        (Selection){profiler, g_new0(bool, profiler->functions.count), g_new0(bool, profiler->inlined.count),
                    g_new0(bool, profiler->frames.count), false};
    g_autoptr(GHashTable) matching = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < profiler->functions.count; i++) {
        const char *name = profiler_function(profiler, i)->name;
        selection->functions[i] = pattern_match(names, alias_function(aliases, name));
        g_hash_table_insert(matching, (char *)name, &selection->functions[i]);
    }
    for (uint32_t i = 1; with_copies && i < profiler->inlined.count; i++) {
        const Inlined *copy = profiler_inlined(profiler, i);
        selection->copies[i] =
            selection->copies[copy->outer] || pattern_match(names, alias_function(aliases, copy->name));
        selection->has_copies |= selection->copies[i];
    }
    for (uint32_t i = 0; i < profiler->frames.count; i++) {
        const Frame *frame = profiler_frame(profiler, i);
        const bool *known = g_hash_table_lookup(matching, frame->name);
        selection->frames[i] = (frame->parent != NO_STACK && selection->frames[frame->parent]) ||
                               selection->copies[frame->inlined] ||
                               (known ? *known : pattern_match(names, frame->name));
    }
}

void selection_clear(Selection *selection) {
    g_free(selection->functions);
    g_free(selection->copies);
    g_free(selection->frames);
}

static bool selection_has_site(const Selection *selection, const Site *site) {
    return selection->functions[site->function] || selection->copies[site->inlined];
}

bool selection_has_stack(const Selection *selection, const Site *site) {
    return selection_has_site(selection, site) || (site->stack != NO_STACK && selection->frames[site->stack]);
}

static int64_t *sum_sites(const Selection *selection, bool (*counts)(const Selection *, const Site *)) {
    const Profiler *profiler = selection->profiler;
    size_t width = profiler_width(profiler);
    int64_t *costs = g_new0(int64_t, profiler->functions.count * width + 1);
    FOR_EACH_KEY (const Site, site, &profiler->sites)
        if (counts(selection, site))
            counts_add(costs + site->function * width, tally_counts_of(&profiler->sites, site), width);
    return costs;
}

int64_t *selection_self_costs(const Selection *selection) {
    return sum_sites(selection, selection_has_site);
}

/* Marks the nodes outside the selection that are called from inside it, and that lead back into it. */
static bool *find_detours(const Selection *selection, const Graph *graph, const bool *members) {
    const Profiler *profiler = selection->profiler;
    g_autofree bool *holders = g_memdup2(members, graph->nodes.count);
    g_autofree bool *called = g_new0(bool, graph->nodes.count);
    for (uint32_t i = 0; selection->has_copies && i < profiler->sites.count; i++)
        holders[graph->node_of[profiler_site(profiler, i)->function]] |=
            selection_has_site(selection, profiler_site(profiler, i));
    FOR_EACH_KEY (const Call, call, &profiler->calls) {
        bool from_inside = members[graph->node_of[call->caller]] || selection->copies[call->inlined];
        holders[graph->node_of[call->caller]] |= from_inside;
        called[graph->node_of[call->callee]] |= from_inside;
    }
    g_autofree uint32_t *below = graph_reach(graph, called, false);
    g_autofree uint32_t *above = graph_reach(graph, holders, true);
    bool *detours = g_new0(bool, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        detours[node] = !members[node] && (called[node] || below[node] != TALLY_ABSENT) &&
                        (holders[node] || above[node] != TALLY_ABSENT);
    return detours;
}

/* Nothing outside the selection and its detours leads back in, so their self costs and the calls that leave
 * them count everything once. That is the selection's cost if the detours ran only for the selection: if the
 * calls into them from the selection cost just what they spent. */
static int64_t *sum_outgoing_calls(const Selection *selection, const Graph *graph, const bool *members) {
    const Profiler *profiler = selection->profiler;
    size_t width = graph->width;
    g_autofree bool *detours = find_detours(selection, graph, members);
    g_autofree int64_t *costs = g_new0(int64_t, profiler->functions.count * width + 1);
    int64_t entered[MAX_EVENTS] = {0};
    int64_t spent[MAX_EVENTS] = {0};
    bool fits = true;
    FOR_EACH_KEY (const Site, site, &profiler->sites) {
        bool detour = detours[graph->node_of[site->function]];
        if (detour || selection_has_site(selection, site))
            counts_add(costs + site->function * width, tally_counts_of(&profiler->sites, site), width);
        if (detour && !selection_has_site(selection, site))
            counts_add(spent, tally_counts_of(&profiler->sites, site), width);
    }
    FOR_EACH_KEY (const Call, call, &profiler->calls) {
        const int64_t *cost = tally_counts_of(&profiler->calls, call);
        uint32_t callee = graph->node_of[call->callee];
        bool from_inside = members[graph->node_of[call->caller]] || selection->copies[call->inlined];
        if (!from_inside && !detours[graph->node_of[call->caller]]) {
            fits &= !detours[callee] || counts_are_zero(cost, width);
            continue;
        }
        if (!members[callee] && !detours[callee])
            fits &= counts_add(costs + call->callee * width, cost, width);
        if (from_inside == detours[callee])
            fits &= counts_add(from_inside ? entered : spent, cost, width);
    }
    return fits && memcmp(entered, spent, sizeof spent) == 0 ? g_steal_pointer(&costs) : NULL;
}

/* Where the profile marks recursion, the graph has each function's exact cost. They add up unless one
 * function runs inside another. */
static int64_t *sum_separate_functions(const Selection *selection, const Graph *graph, bool *members) {
    g_autofree uint32_t *callers = graph_reach(graph, members, false);
    bool separate = !graph->estimated && !selection->has_copies;
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        separate &= !members[node] || callers[node] == TALLY_ABSENT || callers[node] == node;
    int64_t *costs =
        separate ? g_new0(int64_t, selection->profiler->functions.count * graph->width + 1) : NULL;
    for (uint32_t i = 0; separate && i < selection->profiler->functions.count; i++) {
        if (members[graph->node_of[i]])
            counts_add(costs + i * graph->width, graph_inclusive(graph, graph->node_of[i]), graph->width);
        members[graph->node_of[i]] = false;
    }
    return costs;
}

int64_t *selection_inclusive_costs(const Selection *selection) {
    const Profiler *profiler = selection->profiler;
    if (!(profiler->detail & DETAIL_CALLS))
        return NULL;
    g_auto(Graph) graph = graph_make(profiler, &(Aliases){0});
    g_autofree bool *members = g_new0(bool, graph.nodes.count);
    for (uint32_t i = 0; i < profiler->functions.count; i++)
        members[graph.node_of[i]] = selection->functions[i];
    bool has_stacks = frames_are_whole(profiler);
    /* perf's calls are made from its stacks, and tell less. */
    int64_t *costs =
        profiler_is_sampled(profiler) && has_stacks ? NULL : sum_outgoing_calls(selection, &graph, members);
    if (costs)
        return costs;
    return has_stacks ? sum_sites(selection, selection_has_stack)
                      : sum_separate_functions(selection, &graph, members);
}
