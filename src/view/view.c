#include "view/view.h"

#include "base/error.h"
#include "model/scope.h"
#include "view/diff.h"

#include <string.h>

static Value side_value(const Row *row, const Measure *measure, Side side, bool inclusive) {
    const Metric *metric = measure->sides[side];
    const int64_t *costs = inclusive ? row->sides[side].inclusive : row->sides[side].self;
    bool sum = row->label.role == ROLE_REST || row->label.role == ROLE_TOTAL;
    bool context = !row_is_in(row, SIDE_NOW) && !row_is_in(row, SIDE_OLD);
    if (!metric || context || (sum && metric->per_row) || (!costs && row_is_in(row, side)))
        return NO_VALUE;
    return row_is_call(row) && !inclusive ? NO_VALUE : metric_value(metric, costs);
}

Value row_value(const Row *row, const Measure *measure, Aspect aspect, bool inclusive) {
    if (aspect != ASPECT_DELTA)
        return side_value(row, measure, (Side)aspect, inclusive);
    return value_apply(side_value(row, measure, SIDE_NOW, inclusive), '-',
                       side_value(row, measure, SIDE_OLD, inclusive));
}

Value row_calls(const Row *row, Aspect aspect) {
    const int64_t *now = row->sides[SIDE_NOW].calls;
    const int64_t *old = row->sides[SIDE_OLD].calls;
    /* Inlined code is entered without a call, so nothing counts how often. */
    bool uncounted =
        !(now && *now) && !(old && *old) && (row->label.form == FORM_INLINED || row_is_call(row));
    if ((!now && !old) || uncounted)
        return NO_VALUE;
    return value_count((now && aspect != ASPECT_OLD ? *now : 0) +
                       (old && aspect != ASPECT_NOW ? (aspect == ASPECT_OLD ? *old : -*old) : 0));
}

bool view_find_measure(const View *view, const char *name, Measure *measure, GError **error) {
    *measure = (Measure){{metrics_find(view->metrics[SIDE_NOW], name, error)}};
    if (!measure->sides[SIDE_NOW])
        return false;
    if (!view_is_diff(view))
        return true;
    measure->sides[SIDE_OLD] = metrics_find(view->metrics[SIDE_OLD], name, NULL);
    if (!measure->sides[SIDE_OLD])
        return REFUSE(error, "the old profile has no event '%s'", name);
    return g_strcmp0(measure->sides[SIDE_OLD]->formula, measure->sides[SIDE_NOW]->formula) == 0 ||
           REFUSE(error, "the two profiles define %s differently", name);
}

static bool show(View *view, const char *name, GError **error) {
    Measure measure;
    if (!view_find_measure(view, name, &measure, error))
        return false;
    for (unsigned i = 0; i < view->measures->len; i++)
        if (g_array_index(view->measures, Measure, i).sides[SIDE_NOW] == measure.sides[SIDE_NOW])
            return true;
    g_array_append_val(view->measures, measure);
    return true;
}

static bool choose_measures(View *view, GError **error) {
    const Query *query = view->query;
    const GPtrArray *metrics = view->metrics[SIDE_NOW];
    for (unsigned i = 0; query->show && i < query->show->len; i++)
        if (!show(view, g_ptr_array_index(query->show, i), error))
            return false;
    if (!query->show && view->query->of_data) {
        show(view, "d1_misses", NULL);
        show(view, "line_use", NULL);
    }
    for (size_t i = 0; !query->show && i < metrics->len; i++) {
        const Metric *metric = g_ptr_array_index(metrics, i);
        if (!metric->formula || metric->by_user)
            show(view, metric->name, NULL);
    }
    if (!view->measures->len)
        return REFUSE(error, "the two profiles have no event in common");
    view->sort = g_array_index(view->measures, Measure, 0);
    Measure of_heap;
    if (query->heap_sort && !query->show && view_find_measure(view, query->heap_sort, &of_heap, NULL) &&
        of_heap.sides[SIDE_NOW]->traits & EVENT_HEAP)
        view->sort = of_heap;
    return !query->sort ||
           (view_find_measure(view, query->sort, &view->sort, error) && show(view, query->sort, error));
}

static bool row_changed(const View *view, const Row *row) {
    FOR_EACH (const Measure, measure, view->measures)
        if (value_as_real(row_value(row, measure, ASPECT_DELTA, view->query->inclusive)) != 0)
            return true;
    return row->children != NULL;
}

/* A row with its place in the order: the larger the size, the earlier. */
typedef struct {
    uint64_t size;
    const Row *row;
} Ranked;

static int ranked_compare(const void *a, const void *b) {
    const Ranked *one = a;
    const Ranked *other = b;
    int order = COMPARE(other->size, one->size);
    return order ? order : label_compare(&one->row->label, &other->row->label);
}

static int role_compare(const void *a, const void *b) {
    return (int)((const Row *)a)->label.role - (int)((const Row *)b)->label.role;
}

static bool is_startup(const View *view, const Row *row) {
    Side side = row_is_in(row, SIDE_NOW) ? SIDE_NOW : SIDE_OLD;
    return view->query->hides_startup && row->label.role == ROLE_MAIN &&
           view->grouped[side].entry_paths[row->sides[side].node] == ENTRY_ALWAYS;
}

/* Few functions allocate, so a list of the first few by a heap event would fill up with zeros. */
static bool allocates_nothing(const View *view, const Row *row) {
    bool inclusive = view->query->inclusive;
    return view->sort.sides[SIDE_NOW]->traits & EVENT_HEAP &&
           value_as_real(row_value(row, &view->sort, ASPECT_NOW, inclusive)) == 0 &&
           value_as_real(row_value(row, &view->sort, ASPECT_OLD, inclusive)) == 0;
}

/* The first `most` rows in order, or with 0 all of them. */
static GArray *rank(View *view, const GArray *rows, size_t most, bool changes_only) {
    g_autoptr(GArray) best = g_array_new(false, false, sizeof(Ranked));
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(uint64_t));
    Cutoff cutoff = {most, sizes, 0};
    Aspect aspect = view_is_diff(view) ? ASPECT_DELTA : ASPECT_NOW;
    FOR_EACH (const Row, row, rows) {
        Value weight = row_value(row, &view->sort, aspect, view->query->inclusive || row_is_call(row));
        Ranked ranked = {row->label.role == ROLE_LINE ? 0 : value_size(weight), row};
        if ((!changes_only || row_changed(view, row)) && !is_startup(view, row) &&
            !(most && row->label.role == ROLE_MAIN && allocates_nothing(view, row)) &&
            cutoff_admits(&cutoff, ranked.size))
            g_array_append_val(best, ranked);
    }
    g_array_sort(best, ranked_compare);
    GArray *sorted = rows_new_list(&view->grouped[SIDE_NOW]);
    g_array_set_size(sorted, most ? (unsigned)MIN(most, best->len) : best->len);
    for (size_t i = 0; i < sorted->len; i++)
        *row_at(sorted, i) = *g_array_index(best, Ranked, i).row;
    return sorted;
}

static bool check_overflow(const View *view, const Row *row, GError **error) {
    FOR_EACH (const Measure, measure, view->measures) {
        Aspect aspect = view_is_diff(view) ? ASPECT_DELTA : ASPECT_NOW;
        /* A recorded count was checked when it was read. */
        if (aspect == ASPECT_NOW && !measure->sides[SIDE_NOW]->formula)
            continue;
        if (row_value(row, measure, aspect, false).kind == VALUE_OVERFLOW ||
            (view->query->inclusive && row_value(row, measure, aspect, true).kind == VALUE_OVERFLOW))
            return REFUSE(error, "%s overflows 64 bits", measure->sides[SIDE_NOW]->name);
    }
    return true;
}

void view_sum_rest(View *view) {
    FOR_EACH_SIDE (side, view) {
        const int64_t *totals = view->profilers[side]->totals;
        int64_t *rest = memcpy(view->rest_costs[side], totals, sizeof view->rest_costs[side]);
        view->total.sides[side] = (Figures){.self = totals, .inclusive = totals};
        view->rest.sides[side].self = rest;
        if (view->query->by == BY_REGION)
            rows_subtract_regions(&view->grouped[side], view->rows, rest);
        for (size_t i = 0; view->query->by != BY_REGION && i < view->rows->len; i++) {
            const Row *row = row_at(view->rows, i);
            /* Each level of an upward tree divides the same cost again. */
            const int64_t *costs = view->query->callers && row->depth ? NULL : row->sides[side].self;
            for (size_t column = costs ? profiler_width(view->profilers[side]) : 0; column-- > 0;)
                rest[column] -= costs[column];
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): a function has lines, and a line has calls
static bool arrange_row(View *view, Row *row, GError **error) {
    if (row->children) {
        row->children = rank(view, row->children, 0, false);
        g_array_sort(row->children, role_compare);
    }
    for (size_t i = 0; row->children && i < row->children->len; i++)
        if (!arrange_row(view, row_at(row->children, i), error))
            return false;
    return check_overflow(view, row, error);
}

/* A tree is made from all the functions, and prunes itself. */
static bool arrange(View *view, GError **error) {
    const Query *query = view->query;
    const GArray *all = view->grouped[SIDE_NOW].rows;
    view->rows = rank(view, all, query->tree ? 0 : query->rows,
                      query->changes_only && view_is_diff(view) && !query->tree);
    view->hidden = view->grouped[SIDE_NOW].left_out + all->len - view->rows->len;
    view_sum_rest(view);
    FOR_EACH (Row, row, view->rows)
        if (!arrange_row(view, row, error))
            return false;
    return check_overflow(view, &view->total, error) && check_overflow(view, &view->rest, error);
}

/* Notes how the set-ups differ, and repeats the problems of the old side. */
static void note_comparison(View *view, const Profiler *now, const Profiler *old) {
    for (Setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setup_differs(&old->setup, &now->setup, setting))
            view_note(view, false, "the set-ups differ in %s: '%s' before, '%s' now",
                      setting_names[setting].title, old->setup.values[setting], now->setup.values[setting]);
    FOR_EACH (const Note, note, old->notes)
        if (note->problem)
            view_note(view, true, "in the old profile, %s", note->text);
    if (old->unlisted || now->unlisted)
        view_note(
            view, false,
            "rows that annotate text leaves out of one side cannot be compared, and are in the remainder");
}

/* Takes over a profile that was derived from the side's, and puts it in that one's place. False for NULL. */
static bool replace(View *view, Side side, Profiler *derived) {
    g_ptr_array_add(view->derived, derived);
    view->profilers[side] = derived;
    return derived != NULL;
}

/* Applies --data, --inlined and --fold to one side, and checks that it can answer the query. */
static bool derive(View *view, Side side, GError **error) {
    const Query *query = view->query;
    const Profiler *const *profiler = &view->profilers[side];
    unsigned needed = query_detail(query);
    view->complete[side] = (*profiler)->complete;
    if (query->of_data && !(detail_require(*profiler, needed, error) &&
                            replace(view, side, derive_data(*profiler, query->data, error))))
        return false;
    if (query->inlined && !((*profiler)->detail & DETAIL_INLINED)) {
        if ((*profiler)->kind != PROFILER_CALLGRIND ||
            LOCATING_DETAIL & ~((*profiler)->detail & (*profiler)->wanted))
            return detail_require(*profiler, DETAIL_INLINED, error);
        if (!replace(view, side, derive_located(*profiler, needed & DETAIL_ADDRESSES, error)))
            return false;
    }
    if (query->inlined)
        replace(view, side, derive_inlined(*profiler));
    if (query->folds && query->folds->len &&
        !replace(view, side, derive_folded(*profiler, query->folds, error)))
        return false;
    return detail_require(*profiler, needed, error);
}

/* Code that had cost and cannot be seen, on either side, leaves the view incomplete. */
static bool apply_opcode(View *view, Side side, GError **error) {
    const Disassembly *code = view->code[side] =
        disassembly_new(view->profilers[side], NULL, view->query->opcode);
    const char *whose = side == SIDE_OLD ? "for the old profile, " : "";
    FOR_EACH_POINTER (const char, gap, code->gaps) {
        if (!code->saw_any)
            return REFUSE(error, "--opcode cannot be applied: %s%s", whose, gap);
        notes_add(view->notes, view->names, MAX_NOTES, true, "%s%s", whose, gap);
        view->complete[SIDE_NOW] = false;
    }
    return true;
}

/* Gives the rows of --by instruction their text. */
static void add_instructions(View *view) {
    const Profiler *profiler = view->profilers[SIDE_NOW];
    if (!view->code[SIDE_NOW]) {
        g_autofree bool *shown = g_new0(bool, profiler->functions.count);
        FOR_EACH (const Row, row, view->rows)
            if (row_is_in(row, SIDE_NOW))
                shown[profiler_site(profiler, row->site)->function] = true;
        view->code[SIDE_NOW] = disassembly_new(profiler, shown, NULL);
        FOR_EACH_POINTER (const char, gap, view->code[SIDE_NOW]->gaps)
            view_note(view, false, "%s", gap);
    }
    FOR_EACH (Row, row, view->rows)
        row->text = row_is_in(row, SIDE_NOW) ? view->code[SIDE_NOW]->texts[row->site] : NULL;
}

/* All that can be refused before any row is made. */
static bool prepare(View *view, GError **error) {
    const Query *query = view->query;
    bool has_costs = false;
    FOR_EACH_SIDE (side, view) {
        if (!derive(view, side, error))
            return side_blame(side, error);
        has_costs |= view->profilers[side]->sites.count > 0;
    }
    if (query->data && !has_costs)
        return REFUSE(error, "no data that the program touched matches '%s'; --by data lists the names",
                      pattern_text(query->data));
    const GArray *notes = view->profilers[SIDE_NOW]->notes;
    g_array_append_vals(view->notes, notes->data, notes->len);
    FOR_EACH_SIDE (side, view)
        if ((query->opcode && !apply_opcode(view, side, error)) ||
            !(view->metrics[side] = metrics_new(view->profilers[side], query->metrics, error)))
            return false;
    return choose_measures(view, error);
}

static void group(View *view, Side side) {
    const Query *query = view->query;
    const Profiler *now = view->profilers[SIDE_NOW];
    const Profiler *old = view->profilers[SIDE_OLD];
    g_auto(Tally) moved = {0};
    bool follows_lines = side == SIDE_OLD && (query->by == BY_LINE || query->source);
    if (follows_lines)
        moved = moved_lines_make(old, &view->aliases[SIDE_OLD], now, &view->aliases[SIDE_NOW]);
    if (old && query->opcode)
        disassembly_leave_out(view->code[side], view->profilers[side], view->code[!side]);
    view->grouped[side] =
        (Rows){.profiler = view->profilers[side],
               .query = query,
               .aliases = &view->aliases[side],
               .moved = follows_lines ? &moved : NULL,
               .matching = view->code[side] ? view->code[side]->texts : NULL,
               .detail = now->detail & (old && query->source ? old->detail : DETAIL_ALL),
               .with_lines = query->with_lines && side == SIDE_NOW,
               .names = view->names,
               .sort = view->sort.sides[side],
               /* A diff ranks by the change, which is known only once the sides are joined. */
               .most = old ? 0 : query->rows};
    rows_fill(&view->grouped[side]);
}

static bool fill(View *view, GError **error) {
    const Query *query = view->query;
    const Profiler *now = view->profilers[SIDE_NOW];
    const Profiler *old = view->profilers[SIDE_OLD];
    if (now->uncounted_calls && !old && !query->tree)
        view->scope = scope_functions(setup_scope(&now->setup));
    if (old || query->plain_names)
        aliases_init(&view->aliases[SIDE_OLD], &view->aliases[SIDE_NOW], old, now, view->names);
    FOR_EACH_SIDE (side, view)
        group(view, side);
    const Pattern *patterns[] = {query->callers, query->callees, query->source,
                                 query->focus,   query->ignore,  query->opcode};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (!pattern_check(patterns[i], error))
            return false;
    if (old)
        diff_join(&view->grouped[SIDE_NOW], &view->grouped[SIDE_OLD], groupings[query->by].key);
    FOR_EACH_SIDE (side, view)
        if (old && view->profilers[side]->unlisted)
            diff_keep_present(&view->grouped[SIDE_NOW], side);
    if ((query->inclusive || query->source) && !query->tree &&
        (view->grouped[SIDE_NOW].graph.estimated || view->grouped[SIDE_OLD].graph.estimated)) {
        view->complete[SIDE_NOW] = false;
        view_note(view, true,
                  "this profile does not mark all recursion, so the inclusive costs of functions that call "
                  "one another are upper bounds%s",
                  now->detail & DETAIL_STACKS ? "" : "; a run with --stacks gives them exactly");
    }
    if (old)
        note_comparison(view, now, old);
    return arrange(view, error);
}

View *view_new(const Query *query, const Profiler *now, const Profiler *old, GError **error) {
    g_autoptr(View) view = g_new(View, 1);
    *view = (View){.query = g_memdup2(query, sizeof *query),
                   .profilers = {now, old},
                   .measures = g_array_new(false, false, sizeof(Measure)),
                   .total.label.role = ROLE_TOTAL,
                   .rest.label.role = ROLE_REST,
                   .notes = g_array_new(false, false, sizeof(Note)),
                   .names = g_string_chunk_new(1 << 16),
                   .derived = g_ptr_array_new_with_free_func((GDestroyNotify)profiler_free)};
    if (!prepare(view, error) || !fill(view, error))
        return NULL;
    if (query->by == BY_INSTRUCTION)
        add_instructions(view);
    return g_steal_pointer(&view);
}

void view_free(View *view) {
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_clear_pointer(&view->metrics[side], g_ptr_array_unref);
        aliases_clear(&view->aliases[side]);
        rows_clear(&view->grouped[side]);
        g_clear_pointer(&view->code[side], disassembly_free);
    }
    g_array_unref(view->measures);
    g_array_unref(view->notes);
    tally_clear(&view->tree);
    g_clear_pointer(&view->scope, pattern_free);
    g_string_chunk_free(view->names);
    g_ptr_array_unref(view->derived);
    g_free((Query *)view->query);
    g_free(view);
}

uint32_t *view_rows_by_node(const View *view, Side side) {
    const Graph *graph = &view->grouped[side].graph;
    uint32_t *rows = g_new(uint32_t, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        rows[node] = TALLY_ABSENT;
    for (uint32_t i = 0; i < view->rows->len; i++)
        if (row_is_in(row_at(view->rows, i), side))
            rows[row_at(view->rows, i)->sides[side].node] = i;
    return rows;
}
