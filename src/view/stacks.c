#include "view/stacks.h"

#include "view/scope.h"

#include <string.h>

static int64_t *costs_of(const Stacks *stacks, uint32_t frame, Side side) {
    return tally_counts(&stacks->frames, frame) +
           (side == SIDE_OLD ? profiler_width(stacks->view->profilers[SIDE_NOW]) : 0);
}

static void add_cost(Stacks *stacks, Side side, Frame frame, const int64_t *costs) {
    size_t width = profiler_width(stacks->view->profilers[side]);
    if (costs && !counts_are_zero(costs, width))
        counts_add(costs_of(stacks, tally_add(&stacks->frames, &frame), side), costs, width);
}

/* Copies the callers of the sites that are kept, and gives the new number of each. */
static uint32_t *add_callers(Stacks *stacks, Side side, const bool *kept) {
    const Profiler *profiler = stacks->view->profilers[side];
    const Tally *frames = &profiler->frames;
    g_autofree bool *used = g_new0(bool, frames->count);
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = tally_key(&profiler->sites, i);
        for (uint64_t frame = site->stack; kept[site->function] && frame != NO_STACK && !used[frame];
             frame = ((const Frame *)tally_key(frames, (uint32_t)frame))->parent)
            used[frame] = true;
    }
    uint32_t *copies = g_new0(uint32_t, frames->count);
    for (uint32_t i = 0; i < frames->count; i++) {
        const Frame *frame = tally_key(frames, i);
        if (used[i])
            copies[i] =
                tally_add(&stacks->frames,
                          &(Frame){.name = alias_function(&stacks->view->aliases[side], frame->name),
                                   .parent = frame->parent == NO_STACK ? NO_STACK : copies[frame->parent]});
    }
    return copies;
}

static void add_stacks(Stacks *stacks, Side side) {
    const Profiler *profiler = stacks->view->profilers[side];
    const Graph *graph = &stacks->view->grouped[side].graph;
    g_autofree uint32_t *rows = view_rows_by_node(stacks->view, side);
    g_autofree bool *kept = g_new0(bool, profiler->functions.count);
    for (uint32_t i = 0; i < profiler->functions.count; i++)
        kept[i] = rows[graph->node_of[i]] != TALLY_ABSENT;
    g_autofree uint32_t *copies = add_callers(stacks, side, kept);
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = tally_key(&profiler->sites, i);
        if (kept[site->function])
            add_cost(stacks, side,
                     (Frame){.name = graph_function(graph, graph->node_of[site->function])->name,
                             .parent = site->stack == NO_STACK ? NO_STACK : copies[site->stack]},
                     tally_counts(&profiler->sites, i));
    }
}

static void add_rows(Stacks *stacks, Side side) {
    for (size_t i = 0; i < stacks->view->rows->len; i++) {
        const Row *row = row_at(stacks->view->rows, i);
        add_cost(stacks, side, (Frame){.name = row->label.function, .parent = NO_STACK},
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
    add_cost(stacks, side, (Frame){.name = name, .parent = NO_STACK}, rest);
}

void stacks_init(Stacks *stacks, const View *view, const char *rest) {
    stacks->view = view;
    tally_init(&stacks->frames, sizeof(Frame),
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
