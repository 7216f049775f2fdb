#include "view/frames.h"

uint32_t *frames_depths(const Tally *frames) {
    uint32_t *depths = g_new0(uint32_t, frames->count);
    for (uint32_t i = 0; i < frames->count; i++)
        depths[i] = frames_parent(frames, i) == NO_STACK ? 1 : depths[frames_parent(frames, i)] + 1;
    return depths;
}

/* Callgrind's files do not say what the limit was. It shows as a longest stack that begins with a function
 * known to have a caller. Only Callgrind's frames lack their function. */
unsigned frames_cut_at(const Profiler *profiler) {
    const Tally *frames = &profiler->frames;
    if (profiler->kind != PROFILER_CALLGRIND || !(profiler->detail & DETAIL_STACKS))
        return 0;
    g_autoptr(GHashTable) called = g_hash_table_new(NULL, NULL);
    FOR_EACH_KEY (const Site, site, &profiler->sites)
        if (site->stack != NO_STACK)
            g_hash_table_add(called, (char *)profiler_function(profiler, site->function)->name);
    g_autofree uint32_t *depths = frames_depths(frames);
    g_autofree const char **roots = g_new0(const char *, frames->count);
    uint32_t deepest = 0;
    for (uint32_t i = 0; i < frames->count; i++) {
        const Frame *frame = tally_key(frames, i);
        roots[i] = frame->parent != NO_STACK        ? roots[frame->parent]
                   : frame->function == NO_FUNCTION ? frame->name
                                                    : NULL;
        deepest = MAX(deepest, depths[i]);
        if (frame->parent != NO_STACK)
            g_hash_table_add(called, (char *)frame->name);
    }
    for (uint32_t i = 0; i < frames->count; i++)
        if (depths[i] == deepest && roots[i] && g_hash_table_contains(called, roots[i]))
            return deepest;
    return 0;
}

uint32_t *frames_outermost(const Tally *frames, const uint32_t *kinds, size_t kind_count) {
    uint32_t *outermost = g_new0(uint32_t, frames->count);
    g_autofree uint32_t *running = g_new0(uint32_t, kind_count); /* each kind's outermost frame, plus one */
    /* The children of a frame that are still to be visited form a list, from `first` through `next`. The last
     * item of `first` is for the outermost frames. */
    g_autofree uint32_t *first = g_new(uint32_t, frames->count + 1);
    g_autofree uint32_t *next = g_new(uint32_t, frames->count + 1);
    uint32_t top = frames->count;
    for (uint32_t i = 0; i <= top; i++)
        first[i] = next[i] = NO_STACK;
    for (uint32_t i = 0; i < top; i++) {
        uint64_t parent = MIN(frames_parent(frames, i), top);
        next[i] = first[parent];
        first[parent] = i;
    }
    for (uint32_t at = top; at != top || first[top] != NO_STACK;) {
        uint32_t child = first[at];
        if (child == NO_STACK) {
            running[kinds[at]] = outermost[at] == at ? 0 : running[kinds[at]];
            at = MIN(frames_parent(frames, at), top);
        } else {
            first[at] = next[child];
            running[kinds[child]] = running[kinds[child]] ? running[kinds[child]] : child + 1;
            outermost[child] = running[kinds[child]] - 1;
            at = child;
        }
    }
    return outermost;
}

/* Callgrind's stacks hold names alone, but the call graph often leaves only one function that a name can
 * mean. A clue is a name, with the node that it calls or the name of its caller, or with neither. */
typedef struct {
    const char *name;
    const char *caller;
    uint64_t callee; /* TALLY_ABSENT for none */
} Clue;

enum { CLUE_FITS, CLUE_NODE, CLUE_COUNTS };

static void add_clue(Tally *clues, Clue clue, uint32_t node) {
    int64_t *counts = tally_at(clues, &clue);
    counts[CLUE_FITS] += !counts[CLUE_FITS] || counts[CLUE_NODE] != node;
    counts[CLUE_NODE] = node;
}

static void gather_clues(Tally *clues, const Graph *graph) {
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        add_clue(clues, (Clue){graph_function(graph, node)->name, NULL, TALLY_ABSENT}, node);
    FOR_EACH_KEY (const Edge, edge, &graph->edges) {
        const char *caller = graph_function(graph, edge->caller)->name;
        add_clue(clues, (Clue){caller, NULL, edge->callee}, edge->caller);
        add_clue(clues, (Clue){graph_function(graph, edge->callee)->name, caller, TALLY_ABSENT},
                 edge->callee);
    }
}

/* The one node that fits the clue, or TALLY_ABSENT. */
static uint32_t follow_clue(const Tally *clues, Clue clue) {
    uint32_t found = tally_find(clues, &clue);
    return found != TALLY_ABSENT && tally_counts(clues, found)[CLUE_FITS] == 1
               ? (uint32_t)tally_counts(clues, found)[CLUE_NODE]
               : TALLY_ABSENT;
}

/* One of a profile's frames, as one of the functions that it stands for. */
typedef struct {
    uint32_t frame;
    uint32_t node;
} Caller;

typedef struct {
    Tally *tree;
    const Profiler *profiler;
    const Graph *graph;
    const Aliases *aliases;
    Tally clues;     /* Clue */
    Tally copies;    /* Caller: its number in the tree */
    GArray *pending; /* of Caller: those of one stack that have no copy yet, innermost first */
} Resolver;

static const char *frame_name(const Resolver *resolver, uint64_t frame) {
    return frame == NO_STACK
               ? NULL
               : alias_function(resolver->aliases, profiler_frame(resolver->profiler, (uint32_t)frame)->name);
}

/* The node of a frame that called `callee`. Either may be TALLY_ABSENT. */
static uint32_t identify(const Resolver *resolver, uint32_t number, uint32_t callee) {
    const Frame *frame = profiler_frame(resolver->profiler, number);
    if (frame->function != NO_FUNCTION)
        return resolver->graph->node_of[frame->function];
    const char *name = frame_name(resolver, number);
    const Clue clues[] = {{name, NULL, TALLY_ABSENT},
                          {name, NULL, callee},
                          {name, frame_name(resolver, frame->parent), TALLY_ABSENT}};
    uint32_t node = TALLY_ABSENT;
    for (size_t i = 0; node == TALLY_ABSENT && i < G_N_ELEMENTS(clues); i++)
        node = follow_clue(&resolver->clues, clues[i]);
    return node;
}

/* The tree's frame for a profile's frame that called the node `callee`. */
static uint32_t copy_callers(Resolver *resolver, uint32_t frame, uint32_t callee) {
    uint32_t copy = NO_STACK;
    g_array_set_size(resolver->pending, 0);
    while (frame != NO_STACK) {
        Caller caller = {frame, identify(resolver, frame, callee)};
        uint32_t known = tally_find(&resolver->copies, &caller);
        if (known != TALLY_ABSENT) {
            copy = (uint32_t)*tally_counts(&resolver->copies, known);
            break;
        }
        g_array_append_val(resolver->pending, caller);
        callee = caller.node;
        frame = (uint32_t)profiler_frame(resolver->profiler, frame)->parent;
    }
    for (unsigned i = resolver->pending->len; i-- > 0;) {
        const Caller *caller = &g_array_index(resolver->pending, Caller, i);
        copy = tally_add(resolver->tree,
                         &(Frame){.name = frame_name(resolver, caller->frame),
                                  .parent = copy,
                                  .function = caller->node,
                                  .inlined = profiler_frame(resolver->profiler, caller->frame)->inlined});
        *tally_at(&resolver->copies, caller) = copy;
    }
    return copy;
}

Tally frames_resolve(const Profiler *profiler, const Graph *graph, const Aliases *aliases) {
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Caller));
    Tally tree = tally_make(sizeof(Frame), graph->width);
    Resolver resolver = {&tree,
                         profiler,
                         graph,
                         aliases,
                         tally_make(sizeof(Clue), CLUE_COUNTS),
                         tally_make(sizeof(Caller), 1),
                         pending};
    gather_clues(&resolver.clues, graph);
    FOR_EACH_KEY (const Site, site, &profiler->sites) {
        uint32_t node = graph->node_of[site->function];
        Frame innermost = {.name = graph_function(graph, node)->name,
                           .parent = copy_callers(&resolver, site->stack, node),
                           .function = node};
        tally_sum(&tree, &innermost, tally_counts_of(&profiler->sites, site));
    }
    tally_clear(&resolver.clues);
    tally_clear(&resolver.copies);
    return tree;
}

Tally frames_sum_calls(const Profiler *profiler) {
    g_auto(Graph) graph = graph_make(profiler, &(Aliases){0});
    g_auto(Tally) tree = frames_resolve(profiler, &graph, &(Aliases){0});
    Tally calls = tally_make(sizeof(Call), profiler->calls.width);
    /* A frame that cannot be told from its namesakes counts as the first of them. */
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *function_of = g_new0(uint32_t, graph.nodes.count);
    for (uint32_t i = profiler->functions.count; i-- > 0;) {
        function_of[graph.node_of[i]] = i;
        g_hash_table_insert(by_name, (char *)profiler_function(profiler, i)->name,
                            &function_of[graph.node_of[i]]);
    }
    uint32_t unknown = profiler->functions.count;
    g_autofree uint32_t *functions = g_new0(uint32_t, tree.count);
    for (uint32_t i = 0; i < tree.count; i++) {
        const Frame *frame = tally_key(&tree, i);
        const uint32_t *found = frame->function != NO_FUNCTION ? &function_of[frame->function]
                                                               : g_hash_table_lookup(by_name, frame->name);
        functions[i] = found ? *found : unknown;
    }
    g_autofree uint32_t *outermost = frames_outermost(&tree, functions, unknown + 1);
    for (uint32_t i = tree.count; i-- > 0;) {
        uint32_t parent = frames_parent(&tree, i);
        if (parent == NO_STACK)
            continue;
        counts_add(tally_counts(&tree, parent), tally_counts(&tree, i), tree.width);
        Call call = {.caller = functions[parent],
                     .callee = functions[i],
                     .inlined = ((const Frame *)tally_key(&tree, parent))->inlined,
                     .reentry = outermost[i] != i};
        if (call.caller != unknown && call.callee != unknown)
            counts_add(tally_at(&calls, &call), tally_counts(&tree, i), tree.width);
    }
    return calls;
}
