/* Formulas, and what the table of events says of them. */
#include "model/metric.h"
#include "support/shell.h"

/* In the order of CacheCounts, and then the one other event. */
static const int64_t costs[] = {1000, 10, 1, 400, 40, 4, 200, 20, 2, 77};

static GPtrArray *metrics_with(const char *recorded, const char *definition, GError **error) {
    g_autoptr(Profiler) profiler = profiler_new(PROFILER_CACHEGRIND, 0);
    profiler_add_valgrind_events(profiler, true, false, false);
    profiler_add_event(profiler, recorded, NULL);
    g_autoptr(GPtrArray) definitions = g_ptr_array_new();
    g_ptr_array_add(definitions, (char *)definition);
    return metrics_new(profiler, definitions, error);
}

static void evaluates_formulas(void **state) {
    (void)state;
    const struct {
        const char *definition;
        double value;
        bool additive;
        unsigned traits;
    } cases[] = {
        {"x = 2 Ir - -cpu-clock", 2077, true, EVENT_INSTRUCTIONS},
        {"x = (Dr + dw) * 3", 1800, true, EVENT_SIMULATED},
        {"x = Ir + 1", 1001, false, EVENT_INSTRUCTIONS},
        {"x = Ir / Dr / 2", 1.25, false, EVENT_INSTRUCTIONS | EVENT_SIMULATED},
        {"x = cycles", 1600 + 4 * 70 + 30 * 7, true, EVENT_INSTRUCTIONS | EVENT_SIMULATED | EVENT_MISS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) metrics = metrics_with("cpu-clock", cases[i].definition, NULL);
        const Metric *metric = metrics_find(metrics, "x", NULL);
        assert_true(value_as_real(metric_value(metric, costs)) == cases[i].value);
        assert_int_equal(metric->additive, cases[i].additive);
        assert_int_equal(metric->traits & ~EVENT_CACHEGRINDS, cases[i].traits);
    }
}

static void has_no_value_rather_than_a_wrong_one(void **state) {
    (void)state;
    const char *definitions[] = {"x = Ir / (Dr - 2 Dw)", "x = Ir * 0x7fffffffffffffff"};
    for (size_t i = 0; i < G_N_ELEMENTS(definitions); i++) {
        g_autoptr(GPtrArray) metrics = metrics_with("A", definitions[i], NULL);
        assert_false(value_known(metric_value(metrics_find(metrics, "x", NULL), costs)));
    }
}

static void names_the_fault_in_a_formula(void **state) {
    (void)state;
    const char *cases[][2] = {{"x = (Ir", "expected ')'"},
                              {"x = Ir Dr", "expected an operator"},
                              {"x = x", "no event 'x'"},
                              {"Ir = Dr", "already defined"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(metrics_with("A", cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
    }
}

static void keeps_a_recorded_event_apart_from_a_formula_of_its_name(void **state) {
    (void)state;
    g_autoptr(GPtrArray) metrics = metrics_with("cycles", "wait_ns = cycles", NULL);
    const Metric *cycles = metrics_find(metrics, "cycles", NULL);
    assert_int_equal(metric_value(cycles, costs).count, 77);
    assert_int_equal(cycles->traits, 0);
    assert_null(cycles->meaning);
    assert_string_equal(metrics_find(metrics, "wait_ns", NULL)->unit, "ns");
    assert_string_equal(metrics_find(metrics, "D1mr", NULL)->unit, "misses");
    assert_true(metrics_find(metrics, "l1_miss_rate", NULL)->percent);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(evaluates_formulas),
        cmocka_unit_test(has_no_value_rather_than_a_wrong_one),
        cmocka_unit_test(names_the_fault_in_a_formula),
        cmocka_unit_test(keeps_a_recorded_event_apart_from_a_formula_of_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
