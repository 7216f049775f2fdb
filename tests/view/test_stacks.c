/* Random stacks of functions that share their names, against sums kept while the stacks are made. */
#include "support/shell.h"
#include "view/stacks.h"

#include <stdlib.h>

/* A function calls only those of the next level. Each name is that of two functions, in two files. */
enum { LEVELS = 5, PER_LEVEL = 12, FUNCTIONS = LEVELS * PER_LEVEL, SAMPLES = 60, SEEDS = 20 };

typedef struct {
    Profiler *profiler;
    Query query;
    View *view;
    Stacks stacks;
    int64_t inclusive[FUNCTIONS];
} Subject;

static void add_sample(Subject *subject, GRand *random, bool names_only) {
    Profiler *profiler = subject->profiler;
    int64_t cost = g_rand_int_range(random, 1, 1000);
    Site site = {.stack = NO_STACK};
    for (int level = 0, depth = g_rand_int_range(random, 1, LEVELS + 1); level < depth; level++) {
        uint32_t callee = (uint32_t)(level * PER_LEVEL + g_rand_int_range(random, 0, PER_LEVEL));
        if (level) {
            const char *name = profiler_function(profiler, site.function)->name;
            site.stack = names_only ? profiler_add_frame(profiler, site.stack, name)
                                    : profiler_add_caller(profiler, site.stack, site.function, 0);
            assert_true(profiler_add_call(profiler, &(Call){.caller = site.function, .callee = callee}, &cost,
                                          1, NULL));
        }
        site.function = callee;
        subject->inclusive[callee] += cost;
    }
    assert_true(profiler_add_cost(profiler, &site, &cost, NULL));
}

static void subject_init(Subject *subject, guint32 seed, bool names_only) {
    unsigned detail = DETAIL_FUNCTIONS | DETAIL_CALLS | DETAIL_STACKS;
    Profiler *profiler = profiler_new(PROFILER_CALLGRIND, detail);
    *subject = (Subject){.profiler = profiler, .query = {.by = BY_FUNCTION, .inclusive = true}};
    assert_true(profiler_add_event(profiler, "Ir", NULL));
    for (int i = 0; i < FUNCTIONS; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i / 2);
        g_autofree char *file = g_strdup_printf("%d.c", i);
        tally_add(&profiler->functions, &(Function){.name = profiler_intern(profiler, name),
                                                    .file = profiler_intern(profiler, file)});
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (int i = 0; i < SAMPLES; i++)
        add_sample(subject, random, names_only);
    profiler_end_input(profiler, detail, &(Setup){0}, &(Ending){0});
    subject->view = view_new(&subject->query, profiler, NULL, NULL);
    assert_non_null(subject->view);
    stacks_init(&subject->stacks, subject->view, "(rest)", false);
}

static void subject_clear(Subject *subject) {
    stacks_clear(&subject->stacks);
    view_free(subject->view);
    profiler_free(subject->profiler);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

/* The cost of the stacks that hold a frame known to be this function. */
static int64_t cost_within(const Subject *subject, long function) {
    int64_t sum = 0;
    for (uint32_t i = 0; i < subject->stacks.frames.count; i++)
        for (uint32_t at = i; at != NO_STACK; at = stacks_frame(&subject->stacks, at)->parent) {
            uint32_t row = stacks_frame(&subject->stacks, at)->row;
            if (row != TALLY_ABSENT &&
                strtol(row_at(subject->view->rows, row)->label.file, NULL, 10) == function)
                sum += *stacks_row(&subject->stacks, i).sides[SIDE_NOW].self;
        }
    return sum;
}

static void known_callers_stay_apart_from_namesakes(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_auto(Subject) subject;
        subject_init(&subject, seed, false);
        for (long function = 0; function < FUNCTIONS; function++)
            assert_int_equal(cost_within(&subject, function), subject.inclusive[function]);
    }
}

static void names_alone_often_find_their_function_and_never_another(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_auto(Subject) subject;
        subject_init(&subject, seed, true);
        int64_t found = 0;
        int64_t all = 0;
        for (long function = 0; function < FUNCTIONS; function++) {
            assert_in_range(cost_within(&subject, function), 0, subject.inclusive[function]);
            found += cost_within(&subject, function);
            all += subject.inclusive[function];
        }
        assert_true(found > all * 3 / 4);
    }
}

static void pruning_is_bounded_and_loses_no_cost(void **state) {
    (void)state;
    static const char pruned[] = "(pruned)";
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_auto(Subject) subject;
        subject_init(&subject, seed, false);
        uint32_t most = 1 + 4 * seed;
        uint32_t before = subject.stacks.frames.count;
        assert_int_equal(stacks_prune(&subject.stacks, most, pruned), before - most);
        uint32_t kept = 0;
        int64_t total = 0;
        for (uint32_t i = 0; i < subject.stacks.frames.count; i++) {
            const StackFrame *frame = stacks_frame(&subject.stacks, i);
            assert_true(frame->parent == NO_STACK ||
                        stacks_frame(&subject.stacks, frame->parent)->name != pruned);
            kept += frame->name != pruned;
            total += *stacks_row(&subject.stacks, i).sides[SIDE_NOW].self;
        }
        assert_int_equal(kept, most);
        assert_in_range(subject.stacks.frames.count, most, 2 * most + 1);
        assert_int_equal(total, subject.profiler->totals[0]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_callers_stay_apart_from_namesakes),
        cmocka_unit_test(names_alone_often_find_their_function_and_never_another),
        cmocka_unit_test(pruning_is_bounded_and_loses_no_cost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
