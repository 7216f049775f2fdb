#include "view/stacks.h"

#include "view/selection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int64_t *costs_of(const Stacks *stacks, uint32_t frame, Side side) {
    return tally_counts(&stacks->frames, frame) +
           (side == SIDE_OLD ? profiler_width(stacks->view->profilers[SIDE_NOW]) : 0);
}

static void add_cost(Stacks *stacks, Side side, StackFrame frame, const int64_t *costs) {
    size_t width = profiler_width(stacks->view->profilers[side]);
    if (costs && !counts_are_zero(costs, width))
        counts_add(costs_of(stacks, tally_add(&stacks->frames, &frame), side), costs, width);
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
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        const Edge *edge = tally_key(&graph->edges, i);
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

/* Copies the stacks of one side's profile. */
typedef struct {
    Stacks *stacks;
    const Profiler *profiler;
    const Graph *graph;
    const Aliases *aliases;
    uint32_t *rows;  /* by node */
    Tally clues;     /* Clue */
    Tally copies;    /* Caller: the number of its StackFrame */
    GArray *pending; /* of Caller: those of one stack that have no copy yet, innermost first */
} Copier;

static const char *frame_name(const Copier *copier, uint64_t frame) {
    return frame == NO_STACK
               ? NULL
               : alias_function(copier->aliases, profiler_frame(copier->profiler, (uint32_t)frame)->name);
}

/* The node of a frame that called `callee`. Either may be TALLY_ABSENT. */
static uint32_t identify(const Copier *copier, uint32_t number, uint32_t callee) {
    const Frame *frame = profiler_frame(copier->profiler, number);
    if (frame->function != NO_FUNCTION)
        return copier->graph->node_of[frame->function];
    const char *name = frame_name(copier, number);
    const Clue clues[] = {{name, NULL, TALLY_ABSENT},
                          {name, NULL, callee},
                          {name, frame_name(copier, frame->parent), TALLY_ABSENT}};
    uint32_t node = TALLY_ABSENT;
    for (size_t i = 0; node == TALLY_ABSENT && i < G_N_ELEMENTS(clues); i++)
        node = follow_clue(&copier->clues, clues[i]);
    return node;
}

static uint32_t row_of(const Copier *copier, uint32_t node) {
    return node == TALLY_ABSENT || copier->stacks->by_name ? TALLY_ABSENT : copier->rows[node];
}

/* The StackFrame for a profile's frame that called the node `callee`. */
static uint32_t copy_callers(Copier *copier, uint32_t frame, uint32_t callee) {
    uint32_t copy = NO_STACK;
    g_array_set_size(copier->pending, 0);
    while (frame != NO_STACK) {
        Caller caller = {frame, identify(copier, frame, callee)};
        uint32_t known = tally_find(&copier->copies, &caller);
        if (known != TALLY_ABSENT) {
            copy = (uint32_t)*tally_counts(&copier->copies, known);
            break;
        }
        g_array_append_val(copier->pending, caller);
        callee = caller.node;
        frame = (uint32_t)profiler_frame(copier->profiler, frame)->parent;
    }
    for (unsigned i = copier->pending->len; i-- > 0;) {
        const Caller *caller = &g_array_index(copier->pending, Caller, i);
        copy = tally_add(&copier->stacks->frames, &(StackFrame){frame_name(copier, caller->frame), copy,
                                                                row_of(copier, caller->node)});
        *tally_at(&copier->copies, caller) = copy;
    }
    return copy;
}

static void add_stacks(Stacks *stacks, Side side) {
    const View *view = stacks->view;
    g_autofree uint32_t *rows = view_rows_by_node(view, side);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Caller));
    Copier copier = {stacks, view->profilers[side], &view->grouped[side].graph, &view->aliases[side],
                     rows,   .pending = pending};
    tally_init(&copier.clues, sizeof(Clue), CLUE_COUNTS);
    tally_init(&copier.copies, sizeof(Caller), 1);
    if (!stacks->by_name)
        gather_clues(&copier.clues, copier.graph);
    for (uint32_t i = 0; i < copier.profiler->sites.count; i++) {
        const Site *site = profiler_site(copier.profiler, i);
        uint32_t node = copier.graph->node_of[site->function];
        if (rows[node] != TALLY_ABSENT)
            add_cost(stacks, side,
                     (StackFrame){graph_function(copier.graph, node)->name,
                                  copy_callers(&copier, site->stack, node), row_of(&copier, node)},
                     tally_counts(&copier.profiler->sites, i));
    }
    tally_clear(&copier.clues);
    tally_clear(&copier.copies);
}

static void add_rows(Stacks *stacks, Side side) {
    for (uint32_t i = 0; i < stacks->view->rows->len; i++) {
        const Row *row = row_at(stacks->view->rows, i);
        add_cost(stacks, side,
                 (StackFrame){row->label.function, NO_STACK, stacks->by_name ? TALLY_ABSENT : i},
                 row->sides[side].self);
    }
}

static void add_rest(Stacks *stacks, Side side, const char *name) {
    const Profiler *profiler = stacks->view->profilers[side];
    int64_t rest[MAX_EVENTS];
    memcpy(rest, profiler->totals, sizeof rest);
    for (uint32_t frame = 0; frame < stacks->frames.count; frame++)
        for (size_t column = 0; column < profiler_width(profiler); column++)
            rest[column] -= costs_of(stacks, frame, side)[column];
    add_cost(stacks, side, (StackFrame){name, NO_STACK, TALLY_ABSENT}, rest);
}

void stacks_init(Stacks *stacks, const View *view, const char *rest, bool by_name) {
    *stacks = (Stacks){.view = view, .by_name = by_name};
    tally_init(&stacks->frames, sizeof(StackFrame),
               profiler_width(view->profilers[SIDE_NOW]) +
                   (view_is_diff(view) ? profiler_width(view->profilers[SIDE_OLD]) : 0));
    for (Side side = 0; side < SIDE_COUNT && view->profilers[side]; side++) {
        (view_has(view, DETAIL_STACKS) ? add_stacks : add_rows)(stacks, side);
        add_rest(stacks, side, rest);
    }
}

void stacks_clear(Stacks *stacks) {
    tally_clear(&stacks->frames);
}

/* A frame's rank is its largest inclusive share of any event. It falls slowly with depth, so that one endless
 * recursion cannot push out all else. No frame outranks its parent. */
static double *rank_frames(const Stacks *stacks) {
    enum { HALVING_DEPTH = 256 };
    const Tally *frames = &stacks->frames;
    double *ranks = g_new0(double, frames->count);
    for (size_t column = 0; column < frames->width; column++) {
        g_autofree double *inclusive = g_new0(double, frames->count);
        double total = 0;
        for (uint32_t i = frames->count; i-- > 0;) {
            uint32_t parent = stacks_frame(stacks, i)->parent;
            inclusive[i] += fabs((double)tally_counts(frames, i)[column]);
            *(parent == NO_STACK ? &total : &inclusive[parent]) += inclusive[i];
        }
        for (uint32_t i = 0; total > 0 && i < frames->count; i++)
            ranks[i] = MAX(ranks[i], inclusive[i] / total);
    }
    g_autofree uint32_t *depths = g_new0(uint32_t, frames->count);
    for (uint32_t i = 0; i < frames->count; i++) {
        uint32_t parent = stacks_frame(stacks, i)->parent;
        depths[i] = parent == NO_STACK ? 0 : depths[parent] + 1;
        ranks[i] /= 1 + (double)depths[i] / HALVING_DEPTH;
    }
    return ranks;
}

static int rank_compare(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

uint32_t stacks_prune(Stacks *stacks, uint32_t most, const char *name) {
    uint32_t count = stacks->frames.count;
    if (count <= most)
        return 0;
    g_autofree double *ranks = rank_frames(stacks);
    g_autofree double *sorted = g_memdup2(ranks, count * sizeof *ranks);
    qsort(sorted, count, sizeof *sorted, rank_compare);
    double least = sorted[most];
    uint32_t ties = 0; /* how many frames of just that rank there is room for */
    while (ties < most && sorted[most - 1 - ties] == least)
        ties++;

    g_auto(Tally) whole = stacks->frames;
    tally_init(&stacks->frames, sizeof(StackFrame), whole.width);
    g_autofree uint32_t *copies = g_new0(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        StackFrame frame = *(const StackFrame *)tally_key(&whole, i);
        uint32_t parent = frame.parent = frame.parent == NO_STACK ? NO_STACK : copies[frame.parent];
        bool takes_tie = ranks[i] == least && ties > 0;
        ties -= takes_tie;
        if (ranks[i] > least || takes_tie)
            copies[i] = tally_add(&stacks->frames, &frame);
        else if (parent != NO_STACK && stacks_frame(stacks, parent)->name == name)
            copies[i] = parent;
        else
            copies[i] = tally_add(&stacks->frames, &(StackFrame){name, parent, TALLY_ABSENT});
        counts_add(tally_counts(&stacks->frames, copies[i]), tally_counts(&whole, i), whole.width);
    }
    return count - most;
}

Row stacks_row(const Stacks *stacks, uint32_t frame) {
    Row row = {.label.function = stacks_frame(stacks, frame)->name};
    for (Side side = 0; side < SIDE_COUNT && stacks->view->profilers[side]; side++)
        row.sides[side].self = costs_of(stacks, frame, side);
    return row;
}

char *stacks_warning(const Profiler *profiler) {
    unsigned depth = stacks_cut_at(profiler);
    return depth ? g_strdup_printf("stacks hold at most %u caller%s, so deeper ones lack their outer end",
                                   depth, depth == 1 ? "" : "s")
                 : NULL;
}
