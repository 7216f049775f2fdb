/* Derived profiles, trees and limits of random runs, against sums over the runs' own stacks. */
#include "model/scope.h"
#include "support/shell.h"
#include "view/derive.h"
#include "view/limit.h"
#include "view/tree.h"

#include <string.h>

enum { SEEDS = 200, NAMES = 5, DEEPEST = 5 };

/* Capitals are real functions, and small letters are inlined. A sample is a stack such as "AbcDa". */
typedef struct {
    char stack[3 * DEEPEST + 2];
    int64_t cost;
} Sample;

typedef struct {
    Sample samples[12];
    Profiler *profiler;
} Run;

static void run_clear(Run *run) {
    profiler_free(run->profiler);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static const char *name_of(Profiler *profiler, char letter) {
    return profiler_intern(profiler, (char[]){letter, '\0'});
}

static void add_sample(Profiler *profiler, const char *stack, int64_t cost) {
    Site site = {.function = NO_FUNCTION, .stack = NO_STACK, .file = name_of(profiler, '_'), .line = 1};
    for (const char *at = stack; *at; at++) {
        if (g_ascii_islower(*at)) {
            Inlined copy = {name_of(profiler, *at), site.file, site.file, (at - stack) % 3 ? 2 : 4,
                            site.inlined};
            site.inlined = tally_add(&profiler->inlined, &copy);
            continue;
        }
        uint32_t callee = tally_add(&profiler->functions, &(Function){.name = name_of(profiler, *at)});
        if (site.function != NO_FUNCTION) {
            Call call = {.file = site.file,
                         .line = 3,
                         .caller = site.function,
                         .callee = callee,
                         .inlined = site.inlined,
                         .reentry = strchr(stack, *at) != at};
            profiler_add_call(profiler, &call, &cost, 1, NULL);
            site.stack = profiler_add_caller(profiler, site.stack, site.function, site.inlined);
        }
        site.function = callee;
        site.inlined = 0;
    }
    profiler_add_cost(profiler, &site, &cost, NULL);
}

static Profiler *new_profile(void) {
    Profiler *profiler = profiler_new(PROFILER_CALLGRIND, DETAIL_ALL);
    profiler_add_event(profiler, "Ir", NULL);
    return profiler;
}

static void run_init(Run *run, guint32 seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    *run = (Run){.profiler = new_profile()};
    for (size_t i = 0; i < G_N_ELEMENTS(run->samples); i++) {
        char *at = run->samples[i].stack;
        for (int depth = g_rand_int_range(random, 1, 2 + (int)seed % DEEPEST); depth > 0; depth--) {
            *at++ = (char)('A' + g_rand_int_range(random, 0, NAMES));
            for (int copies = g_rand_int_range(random, -2, 3); copies > 0; copies--)
                *at++ = (char)('a' + g_rand_int_range(random, 0, NAMES));
        }
        run->samples[i].cost = g_rand_int_range(random, 1, 100000);
        add_sample(run->profiler, run->samples[i].stack, run->samples[i].cost);
    }
}

static int64_t sum_matching(const Run *run, const char *expression) {
    g_autoptr(Pattern) pattern = pattern_fixed(expression);
    int64_t sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(run->samples); i++)
        sum += pattern_match(pattern, run->samples[i].stack) ? run->samples[i].cost : 0;
    return sum;
}

/* `before` is a lookahead that chooses the samples, and the row "X" stands for `folded`. */
static void assert_rows(const Run *run, const Profiler *profiler, const char *before, const char *folded) {
    Query query = {.by = BY_FUNCTION, .inclusive = true};
    g_autoptr(View) view = view_new(&query, profiler, NULL, NULL);
    for (size_t i = 0; i < view->rows->len; i++) {
        const Row *row = row_at(view->rows, i);
        const char *name = row->label.form == FORM_FOLDED ? folded : row->label.function;
        g_autofree char *anywhere = g_strconcat("^", before, ".*", name, NULL);
        g_autofree char *innermost = g_strconcat(anywhere, "$", NULL);
        assert_int_equal(row->label.form == FORM_INLINED, g_ascii_islower(*name));
        assert_int_equal(*row->sides[SIDE_NOW].inclusive, sum_matching(run, anywhere));
        assert_int_equal(*row->sides[SIDE_NOW].self, sum_matching(run, innermost));
    }
    assert_int_equal(*view->rest_costs[SIDE_NOW], 0);
}

/* A recursion through an inlined function must not multiply the cost of the line that inlines it. */
static void a_line_costs_no_more_than_the_stacks_through_it(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_auto(Run) run;
        run_init(&run, seed);
        g_autoptr(Profiler) inlined = derive_inlined(run.profiler);
        for (uint32_t i = 0; i < inlined->calls.count; i++) {
            const Call *call = profiler_call(inlined, i);
            const char *callee = profiler_function(inlined, call->callee)->name;
            /* Such as "^[^b]*Ab": the stacks in which A makes the outermost call of b. */
            g_autofree char *through = g_strdup_printf(
                "^[^%s]*%s%s", callee, profiler_function(inlined, call->caller)->name, callee);
            if (call->line && !call->reentry && call->caller != call->callee)
                assert_in_range(*tally_counts(&inlined->calls, i), 0, sum_matching(&run, through));
        }
    }
}

static void inlined_folded_and_scoped_functions_count_once(void **state) {
    (void)state;
    g_autoptr(Pattern) members = pattern_fixed("[ABc]");
    g_autoptr(GArray) folds = g_array_new(false, false, sizeof(Fold));
    g_array_append_vals(folds, &(Fold){"X", members}, 1);
    g_autoptr(Pattern) only = scope_pattern((const char *[]){"C", "a"}, 2);
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_auto(Run) run;
        run_init(&run, seed);
        g_autoptr(Profiler) inlined = derive_inlined(run.profiler);
        assert_rows(&run, inlined, "", "");
        g_autoptr(Profiler) folded = derive_folded(inlined, folds, NULL);
        assert_rows(&run, folded, "", "[ABc]");
        g_autoptr(Profiler) scoped = derive_only(run.profiler, only, true, NULL);
        assert_int_equal(scoped ? *scoped->totals : 0, sum_matching(&run, "[Ca]"));
        g_autoptr(Profiler) both = scoped ? derive_inlined(scoped) : NULL;
        if (both)
            assert_rows(&run, both, "(?=.*[Ca])", "");
    }
}

/* -1 if the limit is refused. */
static int64_t measure(const Profiler *profiler, const char *text) {
    Query query = {.by = BY_FUNCTION, .pure_callers = true};
    g_autoptr(View) view = view_new(&query, profiler, NULL, NULL);
    Limit *limit = limit_new(text, NULL);
    Verdict verdict;
    bool judged = limit_check(limit, view, &(Query){0}, NULL) && limit_judge(limit, view, &verdict, NULL);
    limit_free(limit);
    return judged ? verdict.now.count : -1;
}

static void a_limit_covers_inlined_copies_exactly_or_is_refused(void **state) {
    (void)state;
    const char *choices[] = {"A", "[AB]", "a", "[Aab]"};
    size_t from_calls = 0;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
            g_auto(Run) run;
            run_init(&run, seed);
            int64_t expected = sum_matching(&run, choices[i]);
            if (!expected)
                continue;
            g_autofree char *self = g_strconcat(choices[i], ":Ir=0", NULL);
            g_autofree char *own_code = g_strconcat(choices[i], "[a-z]*$", NULL);
            assert_int_equal(measure(run.profiler, self), sum_matching(&run, own_code));
            g_autofree char *inclusive = g_strconcat(choices[i], ":inclusive.Ir=0", NULL);
            assert_int_equal(measure(run.profiler, inclusive), expected);
            run.profiler->detail &= ~(unsigned)DETAIL_STACKS;
            int64_t measured = measure(run.profiler, inclusive);
            from_calls += measured >= 0;
            if (measured >= 0)
                assert_int_equal(measured, expected);
        }
    }
    assert_true(from_calls > SEEDS);
}

static void trees_hold_the_cost_of_each_path(void **state) {
    (void)state;
    g_autoptr(Pattern) chosen = pattern_fixed("[Ab]");
    for (guint32 seed = 0; seed < 2 * SEEDS; seed++) {
        bool upward = seed % 2;
        g_auto(Run) run;
        run_init(&run, seed / 2);
        g_autoptr(Profiler) inlined = derive_inlined(run.profiler);
        Query query = {.by = BY_FUNCTION, .inclusive = true, .tree = true, .callers = upward ? chosen : NULL};
        g_autoptr(View) view = view_new(&query, inlined, NULL, NULL);
        assert_true(tree_fill(view, NULL));
        g_autoptr(GString) path = g_string_new(NULL);
        int64_t roots = 0;
        for (size_t i = 0; i < view->rows->len; i++) {
            const Row *row = row_at(view->rows, i);
            g_string_append(g_string_truncate(path, row->depth), row->label.function);
            g_autofree char *reversed = g_strreverse(g_strndup(path->str + 1, row->depth));
            /* Upward, "Abc" is the stacks whose first A was called by b, and that by c. */
            g_autofree char *expression =
                upward ? g_strdup_printf("^[^%c]*%s%c", *path->str, reversed, *path->str)
                       : g_strconcat("^", path->str, NULL);
            assert_int_equal(*row->sides[SIDE_NOW].inclusive, sum_matching(&run, expression));
            roots += row->depth ? 0 : *row->sides[SIDE_NOW].inclusive;
        }
        assert_int_equal(roots,
                         upward ? sum_matching(&run, "A") + sum_matching(&run, "b") : *inlined->totals);
    }
}

static void a_very_deep_stack_needs_no_recursion(void **state) {
    (void)state;
    enum { DEPTH = 200000 };
    g_autoptr(GString) stack = g_string_new(NULL);
    while (stack->len < DEPTH)
        g_string_append(stack, "AbCd");
    g_autoptr(Profiler) profiler = new_profile();
    add_sample(profiler, stack->str, 7);
    g_autoptr(Pattern) only = pattern_fixed("d");
    g_autoptr(Profiler) scoped = derive_only(profiler, only, true, NULL);
    g_autoptr(Profiler) inlined = derive_inlined(scoped);
    Query query = {.by = BY_FUNCTION, .inclusive = true, .tree = true};
    g_autoptr(View) view = view_new(&query, inlined, NULL, NULL);
    assert_int_equal(*row_at(view->rows, 0)->sides[SIDE_NOW].inclusive, 7);
    assert_true(tree_fill(view, NULL));
    assert_int_equal(view->rows->len, DEPTH);
    assert_int_equal(*row_at(view->rows, DEPTH - 1)->sides[SIDE_NOW].self, 7);
}

static void a_line_has_the_cost_of_what_it_calls_and_inlines(void **state) {
    (void)state;
    g_autoptr(Profiler) profiler = new_profile();
    add_sample(profiler, "A", 1);
    add_sample(profiler, "Abc", 20);
    add_sample(profiler, "AbD", 300);
    g_autoptr(Pattern) chosen = pattern_fixed("A");
    Query query = {.by = BY_FUNCTION, .source = chosen};
    g_autoptr(View) view = view_new(&query, profiler, NULL, NULL);
    const GArray *lines = row_at(view->rows, 0)->children;
    const int64_t expected[][2] = {{21, 21}, {0, 320}, {0, 300}};
    assert_int_equal(lines->len, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        assert_int_equal(*row_at(lines, i)->sides[SIDE_NOW].self, expected[i][0]);
        assert_int_equal(*row_at(lines, i)->sides[SIDE_NOW].inclusive, expected[i][1]);
    }
    const Row *copy = row_at(row_at(lines, 1)->children, 0);
    assert_string_equal(copy->label.function, "b");
    assert_int_equal(copy->label.form, FORM_INLINED);
    assert_int_equal(*copy->sides[SIDE_NOW].inclusive, 320);
}

static void a_pruned_tree_skips_a_librarys_wrappers(void **state) {
    (void)state;
    g_autoptr(Profiler) profiler = new_profile();
    add_sample(profiler, "AbcdE", 100);
    add_sample(profiler, "AbF", 50);
    for (uint32_t i = 1; i < profiler->inlined.count; i++)
        ((Inlined *)profiler_inlined(profiler, i))->file = "/usr/include/library.h";
    g_autoptr(Profiler) inlined = derive_inlined(profiler);
    Query query = {.by = BY_FUNCTION, .inclusive = true, .tree = true, .least_share = 0.01};
    g_autoptr(View) view = view_new(&query, inlined, NULL, NULL);
    assert_true(tree_fill(view, NULL));
    g_autoptr(GString) nodes = g_string_new(NULL);
    for (size_t i = 0; i < view->rows->len; i++) {
        const Row *row = row_at(view->rows, i);
        g_string_append_printf(nodes, "%u%s%s", row->depth, row->label.function, row->is_last ? "." : ",");
    }
    assert_string_equal(nodes->str, "0A.1b.2E,2F.");
}

static void a_region_covers_those_inside_it_once(void **state) {
    (void)state;
    g_autoptr(Profiler) profiler = new_profile();
    uint32_t function = tally_add(&profiler->functions, &(Function){0});
    const char *paths[] = {NULL, "outer", "outer\037inner", "inner", "outer\037inner\037outer"};
    for (int64_t i = 0, cost = 1; i < (int64_t)G_N_ELEMENTS(paths); i++, cost *= 10) {
        Site site = {.function = function,
                     .stack = NO_STACK,
                     .task = profiler_add_task(profiler, (Task){.region = paths[i]})};
        profiler_add_cost(profiler, &site, &cost, NULL);
    }
    Query query = {.by = BY_REGION};
    g_autoptr(View) view = view_new(&query, profiler, NULL, NULL);
    assert_string_equal(row_at(view->rows, 0)->label.region, "inner");
    assert_int_equal(*row_at(view->rows, 0)->sides[SIDE_NOW].self, 11100);
    assert_int_equal(*row_at(view->rows, 1)->sides[SIDE_NOW].self, 10110);
    assert_int_equal(*view->rest_costs[SIDE_NOW], 1);
    query.rows = 1;
    g_autoptr(View) diff = view_new(&query, profiler, profiler, NULL);
    assert_int_equal(diff->hidden, 1);
    assert_int_equal(*diff->rest_costs[SIDE_OLD], 11);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_costs_no_more_than_the_stacks_through_it),
        cmocka_unit_test(inlined_folded_and_scoped_functions_count_once),
        cmocka_unit_test(a_limit_covers_inlined_copies_exactly_or_is_refused),
        cmocka_unit_test(trees_hold_the_cost_of_each_path),
        cmocka_unit_test(a_very_deep_stack_needs_no_recursion),
        cmocka_unit_test(a_line_has_the_cost_of_what_it_calls_and_inlines),
        cmocka_unit_test(a_pruned_tree_skips_a_librarys_wrappers),
        cmocka_unit_test(a_region_covers_those_inside_it_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
