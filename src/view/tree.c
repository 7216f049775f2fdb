#include "view/tree.h"

#include "base/error.h"
#include "view/stacks.h"

#include <math.h>

enum { MOST_UPWARD_STEPS = 20 * 1000 * 1000 };

/* The nodes of a tree are a Tally of StackFrame. A node's counts are its self costs as Stacks has them, and
 * then its inclusive costs. */

static Row figures_of(const View *view, const int64_t *counts, size_t width) {
    Row row = {0};
    FOR_EACH_SIDE (side, view) {
        size_t columns = profiler_width(view->profilers[side]);
        if (!counts_are_zero(counts + width / 2, columns) || !view_is_diff(view))
            row.sides[side] = (Figures){.self = counts, .inclusive = counts + width / 2};
        counts += columns;
    }
    return row;
}

static double weight_of(const View *view, const int64_t *counts, size_t width) {
    Row row = figures_of(view, counts, width);
    return fabs(
        value_as_real(row_value(&row, &view->sort, view_is_diff(view) ? ASPECT_DELTA : ASPECT_NOW, true)));
}

static void sum_downward(Tally *nodes, const View *view) {
    Stacks stacks;
    stacks_init(&stacks, view, NULL, false);
    *nodes = stacks.frames;
    size_t width = nodes->width;
    tally_widen(nodes, 2 * width);
    for (uint32_t node = nodes->count; node-- > 0;) {
        int64_t *counts = tally_counts(nodes, node);
        counts_add(counts + width, counts, width);
        if (frames_parent(nodes, node) != NO_STACK)
            counts_add(tally_counts(nodes, frames_parent(nodes, node)) + width, counts + width, width);
    }
}

/* One outermost call of a chosen function, on its way up the stack. */
typedef struct {
    uint32_t origin; /* its node in the downward tree, whose costs it carries */
    uint32_t at;     /* the node of that tree that it has reached */
    uint32_t node;   /* its place in the upward tree */
} Climb;

/* A recursive function's cost counts once, at its outermost call, which gets the self cost of all levels. */
static GArray *start_climbs(Tally *down, Pattern *chosen) {
    g_auto(Tally) names = tally_make(sizeof(StackFrame), 1);
    g_autofree uint32_t *kinds = g_new0(uint32_t, down->count);
    for (uint32_t i = 0; i < down->count; i++) {
        StackFrame name = *(const StackFrame *)tally_key(down, i);
        name.parent = NO_STACK;
        uint32_t known = names.count;
        kinds[i] = tally_add(&names, &name);
        if (kinds[i] == known)
            *tally_counts(&names, known) = pattern_match(chosen, name.name);
    }
    g_autofree uint32_t *outermost = frames_outermost(down, kinds, names.count);
    GArray *climbs = g_array_new(false, false, sizeof(Climb));
    for (uint32_t i = 0; i < down->count; i++) {
        if (outermost[i] != i)
            counts_add(tally_counts(down, outermost[i]), tally_counts(down, i), down->width / 2);
        else if (*tally_counts(&names, kinds[i]))
            g_array_append_vals(climbs, &(Climb){i, i, NO_STACK}, 1);
    }
    return climbs;
}

/* Adds one level at a time, and stops following the branches that will not be shown. */
static bool sum_upward(Tally *up, Tally *down, const View *view, GError **error) {
    const Query *query = view->query;
    g_autoptr(GArray) climbs = start_climbs(down, query->callers);
    size_t levels = MIN(query->levels ? query->levels : SIZE_MAX, query->rows ? query->rows : SIZE_MAX);
    double heaviest = 0;
    for (size_t level = 0, steps = 0; climbs->len && level < levels; level++) {
        if ((steps += climbs->len) > MOST_UPWARD_STEPS)
            return REFUSE(error,
                          "the tree of these functions' callers is too large; choose fewer, or add --depth");
        FOR_EACH (Climb, climb, climbs) {
            StackFrame frame = *(const StackFrame *)tally_key(down, climb->at);
            frame.parent = climb->node;
            climb->node = tally_add(up, &frame);
            climb->at = frames_parent(down, climb->at);
            counts_add(tally_counts(up, climb->node), tally_counts(down, climb->origin), up->width);
        }
        for (uint32_t node = 0; level == 0 && node < up->count; node++)
            heaviest = MAX(heaviest, weight_of(view, tally_counts(up, node), up->width));
        /* In a diff, changes that cancel at one level can part at the next. */
        double least = view_is_diff(view) ? 0 : heaviest * query->least_share;
        for (unsigned i = climbs->len; i-- > 0;) {
            const Climb *climb = &g_array_index(climbs, Climb, i);
            if (climb->at == NO_STACK ||
                (least > 0 && weight_of(view, tally_counts(up, climb->node), up->width) < least))
                g_array_remove_index_fast(climbs, i);
        }
    }
    return true;
}

typedef struct {
    double weight; /* the greatest of its own and any below it, so that a path leads to every change */
    uint32_t depth;
    uint32_t node;
    const char *name;
    uint32_t hidden; /* for a remainder, how many nodes it stands for */
} Candidate;

/* A parent always comes before its children. */
static int candidate_compare(const void *a, const void *b) {
    const Candidate *one = a;
    const Candidate *other = b;
    int order = COMPARE(other->weight, one->weight);
    order = order ? order : COMPARE(one->depth, other->depth);
    return order ? order : g_strcmp0(one->name, other->name);
}

/* An array of Candidate: the nodes to show, heaviest first. */
static GArray *choose_nodes(const View *view, const Tally *nodes, const uint32_t *depths) {
    const Query *query = view->query;
    g_autofree double *weights = g_new0(double, nodes->count);
    double heaviest = 0;
    for (uint32_t node = nodes->count; node-- > 0;) {
        weights[node] = fmax(weights[node], weight_of(view, tally_counts(nodes, node), nodes->width));
        heaviest = MAX(heaviest, weights[node]);
        if (frames_parent(nodes, node) != NO_STACK)
            weights[frames_parent(nodes, node)] = MAX(weights[frames_parent(nodes, node)], weights[node]);
    }
    GArray *chosen = g_array_new(false, false, sizeof(Candidate));
    for (uint32_t node = 0; node < nodes->count; node++)
        if (weights[node] >= heaviest * query->least_share && (weights[node] > 0 || !query->changes_only) &&
            (!query->levels || depths[node] <= query->levels))
            g_array_append_vals(chosen,
                                &(Candidate){weights[node], depths[node], node,
                                             ((const StackFrame *)tally_key(nodes, node))->name, 0},
                                1);
    g_array_sort(chosen, candidate_compare);
    return g_array_set_size(chosen, (unsigned)MIN(chosen->len, query->rows ? query->rows : SIZE_MAX));
}

/* Gives each shown node, and the top, one more child for those of its children that are left out, if together
 * they weigh as much as a node that is shown. */
static void add_remainders(const View *view, Tally *nodes, GArray *chosen, const uint32_t *depths) {
    g_autofree bool *shown = g_new0(bool, nodes->count);
    FOR_EACH (const Candidate, candidate, chosen)
        shown[candidate->node] = true;
    double least = g_array_index(chosen, Candidate, chosen->len - 1).weight;
    uint32_t count = nodes->count;
    g_autofree Candidate *rests = g_new0(Candidate, chosen->len + 1);
    for (uint32_t node = 0; node < count; node++) {
        uint32_t parent = frames_parent(nodes, node);
        if (shown[node] || (parent != NO_STACK && !shown[parent]) ||
            (view->query->levels && depths[node] > view->query->levels))
            continue;
        uint32_t rest = tally_add(nodes, &(StackFrame){.name = "", .parent = parent});
        counts_add(tally_counts(nodes, rest), tally_counts(nodes, node), nodes->width);
        rests[rest - count] =
            (Candidate){.depth = depths[node], .node = rest, .hidden = rests[rest - count].hidden + 1};
    }
    for (uint32_t rest = count; rest < nodes->count; rest++)
        if (weight_of(view, tally_counts(nodes, rest), nodes->width) >= least)
            g_array_append_val(chosen, rests[rest - count]);
}

static bool is_inlined_library(const Row *row) {
    return row->label.form == FORM_INLINED && !row_is_own(row);
}

/* C++ and Rust libraries reach their work through chains of inlined wrappers. This keeps the first of a
 * chain, and drops each later one that has a single child and passes nearly all its cost on to it. */
static void drop_wrappers(const View *view, GArray *rows) {
    Aspect aspect = view_is_diff(view) ? ASPECT_DELTA : ASPECT_NOW;
    /* The depths of the dropped wrappers above the current row. */
    g_autoptr(GArray) dropped = g_array_new(false, false, sizeof(uint32_t));
    bool follows_wrapper = false;
    unsigned kept = 0;
    for (size_t i = 0; i < rows->len; i++) {
        Row row = *row_at(rows, i);
        Row *next = i + 1 < rows->len && row_at(rows, i + 1)->depth > row.depth ? row_at(rows, i + 1) : NULL;
        while (dropped->len && g_array_index(dropped, uint32_t, dropped->len - 1) >= row.depth)
            g_array_set_size(dropped, dropped->len - 1);
        bool passes_on = next && next->is_last && !next->hidden &&
                         fabs(value_as_real(row_value(next, &view->sort, aspect, true))) >=
                             0.9 * fabs(value_as_real(row_value(&row, &view->sort, aspect, true)));
        if (follows_wrapper && passes_on && is_inlined_library(&row)) {
            next->is_last = row.is_last;
            g_array_append_val(dropped, row.depth);
            continue;
        }
        follows_wrapper = next && is_inlined_library(&row);
        row.depth -= dropped->len;
        *row_at(rows, kept++) = row;
    }
    g_array_set_size(rows, kept);
}

static GArray *list_rows(View *view, const GArray *chosen) {
    const Tally *nodes = &view->tree;
    GArray *rows = rows_new_list(&view->grouped[SIDE_NOW]);
    /* Lists of positions in `chosen`, each plus one: the children of a node, and in the last place the
     * roots.
     */
    g_autofree uint32_t *first = g_new0(uint32_t, nodes->count + 1);
    g_autofree uint32_t *next = g_new0(uint32_t, chosen->len);
    for (uint32_t i = chosen->len; i-- > 0;) {
        uint32_t parent = MIN(frames_parent(nodes, g_array_index(chosen, Candidate, i).node), nodes->count);
        next[i] = first[parent];
        first[parent] = i + 1;
    }
    for (uint32_t at = nodes->count; at != nodes->count || first[at];) {
        if (!first[at]) {
            at = MIN(frames_parent(nodes, at), nodes->count);
            continue;
        }
        const Candidate *child = &g_array_index(chosen, Candidate, first[at] - 1);
        first[at] = next[first[at] - 1];
        const StackFrame *frame = tally_key(nodes, child->node);
        Row row = figures_of(view, tally_counts(nodes, child->node), nodes->width);
        row.hidden = child->hidden;
        row.label = row.hidden ? (Label){.role = ROLE_REST}
                    : frame->row != TALLY_ABSENT
                        ? row_at(view->rows, frame->row)->label
                        : (Label){.function = frame->name, .form = (uint8_t)frame->form};
        row.depth = child->depth - 1;
        row.is_last = !first[at];
        g_array_append_val(rows, row);
        at = child->node;
    }
    return rows;
}

bool tree_fill(View *view, GError **error) {
    g_auto(Tally) down = {0};
    sum_downward(view->query->callers ? &down : &view->tree, view);
    if (view->query->callers) {
        view->tree = tally_make(sizeof(StackFrame), down.width);
        if (!sum_upward(&view->tree, &down, view, error) || !pattern_check(view->query->callers, error))
            return false;
    }
    g_autofree uint32_t *depths = frames_depths(&view->tree);
    g_autoptr(GArray) chosen = choose_nodes(view, &view->tree, depths);
    if (view->query->changes_only && chosen->len)
        add_remainders(view, &view->tree, chosen, depths);
    view->rows = list_rows(view, chosen);
    if (view->query->least_share > 0)
        drop_wrappers(view, view->rows);
    view->hidden = 0;
    view_sum_rest(view);
    return true;
}
