#include "view/stacks.h"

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

static void add_stacks(Stacks *stacks, Side side) {
    const View *view = stacks->view;
    const Rows *grouped = &view->grouped[side];
    g_autofree uint32_t *rows = view_rows_by_node(view, side);
    g_auto(Tally) tree = frames_resolve(view->profilers[side], &grouped->graph, &view->aliases[side]);
    g_autofree bool *used = g_new0(bool, tree.count);
    for (uint32_t i = tree.count; i-- > 0;) {
        const Frame *frame = tally_key(&tree, i);
        if (frame->function == NO_FUNCTION || rows[frame->function] == TALLY_ABSENT)
            memset(tally_counts(&tree, i), 0, tree.width * sizeof(int64_t));
        used[i] |= !counts_are_zero(tally_counts(&tree, i), tree.width);
        if (frame->parent != NO_STACK)
            used[frame->parent] |= used[i];
    }
    g_autofree bool *leads_in =
        entry_path_of_frames(&tree, grouped->entry_paths, view->profilers[side], view->query);
    g_autofree uint32_t *copies = g_new0(uint32_t, tree.count);
    for (uint32_t i = 0; i < tree.count; i++) {
        const Frame *frame = tally_key(&tree, i);
        bool known = frame->function != NO_FUNCTION;
        StackFrame copy = {frame->name, frame->parent == NO_STACK ? NO_STACK : copies[frame->parent],
                           known && !stacks->by_name ? rows[frame->function] : TALLY_ABSENT,
                           known ? (uint32_t)graph_function(&grouped->graph, frame->function)->form
                                 : FORM_REAL};
        copies[i] = used[i] && !leads_in[i] ? tally_add(&stacks->frames, &copy) : NO_STACK;
        if (copies[i] != NO_STACK)
            counts_add(costs_of(stacks, copies[i], side), tally_counts(&tree, i), tree.width);
    }
}

static void add_rows(Stacks *stacks, Side side) {
    for (uint32_t i = 0; i < stacks->view->rows->len; i++) {
        const Row *row = row_at(stacks->view->rows, i);
        add_cost(
            stacks, side,
            (StackFrame){row->label.function, NO_STACK, stacks->by_name ? TALLY_ABSENT : i, row->label.form},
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
    add_cost(stacks, side, (StackFrame){name, NO_STACK, TALLY_ABSENT, FORM_REAL}, rest);
}

void stacks_init(Stacks *stacks, const View *view, const char *rest, bool by_name) {
    size_t width = 0;
    FOR_EACH_SIDE (side, view)
        width += profiler_width(view->profilers[side]);
    *stacks = (Stacks){view, by_name, tally_make(sizeof(StackFrame), width)};
    FOR_EACH_SIDE (side, view) {
        (view_has(view, DETAIL_STACKS) ? add_stacks : add_rows)(stacks, side);
        if (rest)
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
            uint32_t parent = frames_parent(frames, i);
            inclusive[i] += fabs((double)tally_counts(frames, i)[column]);
            *(parent == NO_STACK ? &total : &inclusive[parent]) += inclusive[i];
        }
        for (uint32_t i = 0; total > 0 && i < frames->count; i++)
            ranks[i] = MAX(ranks[i], inclusive[i] / total);
    }
    g_autofree uint32_t *depths = frames_depths(frames);
    for (uint32_t i = 0; i < frames->count; i++)
        ranks[i] /= 1 + (double)(depths[i] - 1) / HALVING_DEPTH;
    return ranks;
}

static int rank_compare(const void *a, const void *b) {
    return COMPARE(*(const double *)b, *(const double *)a);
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
    stacks->frames = tally_make(sizeof(StackFrame), whole.width);
    g_autofree uint32_t *copies = g_new0(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        StackFrame frame = *(const StackFrame *)tally_key(&whole, i);
        uint32_t parent = frame.parent == NO_STACK ? NO_STACK : copies[frame.parent];
        frame.parent = parent;
        bool takes_tie = ranks[i] == least && ties > 0;
        ties -= takes_tie;
        if (ranks[i] > least || takes_tie)
            copies[i] = tally_add(&stacks->frames, &frame);
        else if (parent != NO_STACK && stacks_frame(stacks, parent)->name == name)
            copies[i] = parent;
        else
            copies[i] = tally_add(&stacks->frames, &(StackFrame){name, parent, TALLY_ABSENT, FORM_REAL});
        counts_add(tally_counts(&stacks->frames, copies[i]), tally_counts(&whole, i), whole.width);
    }
    return count - most;
}

Row stacks_row(const Stacks *stacks, uint32_t frame) {
    Row row = {.label.function = stacks_frame(stacks, frame)->name};
    FOR_EACH_SIDE (side, stacks->view)
        row.sides[side].self = costs_of(stacks, frame, side);
    return row;
}

uint64_t stacks_total_depth(const Profiler *profiler) {
    g_autofree uint32_t *depths = frames_depths(&profiler->frames);
    uint64_t total = 0;
    for (uint32_t frame = 0; frame < profiler->frames.count; frame++)
        total += depths[frame];
    return total;
}

char *stacks_warning(const Profiler *profiler) {
    unsigned depth = frames_cut_at(profiler);
    return depth ? g_strdup_printf("stacks hold at most %u caller%s, so deeper ones lack their outer end",
                                   depth, depth == 1 ? "" : "s")
                 : NULL;
}
