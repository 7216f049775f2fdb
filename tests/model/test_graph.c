/* The call graph's inclusive costs, against those worked out from the stacks of a random run. */
#include "model/graph.h"
#include "support/shell.h"

enum { FUNCTIONS = 6, SAMPLES = 30, DEEPEST = 8 };

static Profiler *with_functions(uint32_t count) {
    Profiler *profiler = profiler_new(PROFILER_CALLGRIND, DETAIL_ALL);
    profiler_add_event(profiler, "Ir", NULL);
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("f%u", i);
        tally_add(&profiler->functions, &(Function){.name = profiler_intern(profiler, name)});
    }
    return profiler;
}

/* Spends a cost under a random stack, and adds it to `inclusive` once for each function there. */
static void add_sample(Profiler *profiler, GRand *random, int64_t *inclusive) {
    int64_t cost = g_rand_int_range(random, 1, 1000);
    bool running[FUNCTIONS] = {true};
    Call call = {0};
    for (int depth = g_rand_int_range(random, 0, DEEPEST); depth > 0; depth--) {
        call.callee = (uint32_t)g_rand_int_range(random, 0, FUNCTIONS);
        call.reentry = running[call.callee] && !profiler->blind_recursion;
        running[call.callee] = true;
        profiler_add_call(profiler, &call, &cost, 1, NULL);
        call.caller = call.callee;
    }
    profiler_add_cost(profiler, &(Site){.function = call.caller, .stack = NO_STACK}, &cost, NULL);
    for (size_t i = 0; i < FUNCTIONS; i++)
        inclusive[i] += running[i] ? cost : 0;
}

static void is_exact_with_marked_reentries_and_a_bound_without(void **state) {
    (void)state;
    for (uint32_t seed = 1; seed <= 400; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(Profiler) profiler = with_functions(FUNCTIONS);
        profiler->blind_recursion = seed % 2;
        int64_t inclusive[FUNCTIONS] = {0};
        for (int sample = g_rand_int_range(random, 1, SAMPLES); sample > 0; sample--)
            add_sample(profiler, random, inclusive);
        g_auto(Graph) graph = graph_make(profiler, &(Aliases){0});
        for (uint32_t i = 0; i < FUNCTIONS; i++)
            assert_in_range(*graph_inclusive(&graph, graph.node_of[i]), inclusive[i],
                            profiler->blind_recursion && graph.estimated ? profiler->totals[0]
                                                                         : inclusive[i]);
    }
}

static void finds_a_cycle_deeper_than_the_c_stack(void **state) {
    (void)state;
    enum { LENGTH = 200000 };
    g_autoptr(Profiler) profiler = with_functions(LENGTH);
    for (uint32_t i = 0; i < LENGTH; i++) {
        profiler_add_cost(profiler, &(Site){.function = i, .stack = NO_STACK}, &(int64_t){1}, NULL);
        profiler_add_call(profiler, &(Call){.caller = i, .callee = (i + 1) % LENGTH}, &(int64_t){INT32_MAX},
                          1, NULL);
    }
    g_auto(Graph) graph = graph_make(profiler, &(Aliases){0});
    assert_true(graph.estimated);
    assert_int_equal(*graph_inclusive(&graph, 7), LENGTH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_exact_with_marked_reentries_and_a_bound_without),
        cmocka_unit_test(finds_a_cycle_deeper_than_the_c_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
