/* Profiler, through its functions. */
#include "model/profiler.h"
#include "support/shell.h"

static Profiler *with_events(ProfilerKind kind, const char *events, size_t *columns) {
    Profiler *profiler = profiler_new(kind, DETAIL_ALL);
    g_auto(GStrv) names = g_strsplit(events, " ", -1);
    assert_true(profiler_map_events(profiler, names, columns, NULL));
    return profiler;
}

static void gives_typed_access_to_the_nine_events(void **state) {
    (void)state;
    for (ProfilerKind kind = PROFILER_CACHEGRIND; kind <= PROFILER_CALLGRIND; kind++) {
        size_t columns[MAX_EVENTS];
        g_autoptr(Profiler) profiler =
            with_events(kind, "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw Bc", columns);
        const int64_t costs[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
        assert_true(profiler_add_some_cost(profiler, &(Site){0}, costs, columns, G_N_ELEMENTS(costs), NULL));
        CacheCounts counts;
        CacheCounts expected = {
            .Ir = 1, .Dr = 2, .Dw = 3, .I1mr = 4, .D1mr = 5, .D1mw = 6, .ILmr = 7, .DLmr = 8, .DLmw = 9};
        assert_true(profiler_cache_counts(profiler, tally_counts(&profiler->sites, 0), &counts));
        assert_memory_equal(&counts, &expected, sizeof counts);

        g_autoptr(Profiler) bare = with_events(kind, "Bc Ir", columns);
        assert_false(profiler_cache_counts(bare, costs, &counts));
        assert_int_equal(profiler_instructions(bare, costs), 2);
        g_autoptr(Profiler) timed = with_events(kind, "Time", columns);
        assert_int_equal(profiler_instructions(timed, costs), 0);
    }
}

static void keeps_call_counts_when_an_event_is_added(void **state) {
    (void)state;
    g_autoptr(Profiler) profiler = with_events(PROFILER_PERF, "A", (size_t[MAX_EVENTS]){0});
    assert_true(profiler_add_call(profiler, &(Call){0}, &(int64_t){50}, 3, NULL));
    assert_true(profiler_add_event(profiler, "B", NULL));
    const int64_t expected[] = {50, 0, 3};
    assert_memory_equal(tally_counts(&profiler->calls, 0), expected, sizeof expected);
}

static void refuses_costs_that_a_sum_of_some_rows_would_overflow(void **state) {
    (void)state;
    g_autoptr(Profiler) profiler = with_events(PROFILER_CALLGRIND, "A", (size_t[MAX_EVENTS]){0});
    assert_true(profiler_add_cost(profiler, &(Site){.line = 1}, &(int64_t){INT64_MAX}, NULL));
    assert_true(profiler_add_cost(profiler, &(Site){.line = 2}, &(int64_t){-5}, NULL));
    assert_false(profiler_add_cost(profiler, &(Site){.line = 3}, &(int64_t){1}, NULL));
}

static void keeps_only_the_wanted_detail_of_a_task(void **state) {
    (void)state;
    Task task = {.program = "a", .process = 7, .thread = 2, .region = "parse"};
    g_autoptr(Profiler) plain = profiler_new(PROFILER_CACHEGRIND, 0);
    assert_int_equal(profiler_add_task(plain, task), 0);
    g_autoptr(Profiler) by_region = profiler_new(PROFILER_CACHEGRIND, DETAIL_REGIONS);
    Task expected = {.region = profiler_intern(by_region, "parse")};
    assert_memory_equal(profiler_task(by_region, profiler_add_task(by_region, task)), &expected,
                        sizeof expected);
    g_autoptr(Profiler) by_process = profiler_new(PROFILER_CACHEGRIND, DETAIL_PROCESSES);
    expected = (Task){.program = profiler_intern(by_process, "a"), .process = 7};
    assert_memory_equal(profiler_task(by_process, profiler_add_task(by_process, task)), &expected,
                        sizeof expected);
}

static void keeps_what_all_inputs_share(void **state) {
    (void)state;
    g_autoptr(Profiler) profiler = profiler_new(PROFILER_CALLGRIND, DETAIL_ALL);
    profiler_end_input(profiler, DETAIL_LINES | DETAIL_CALLS,
                       &(Setup){.values = {[SETTING_I1] = "a", [SETTING_D1] = "b"}},
                       &(Ending){.kind = ENDING_EXIT, .number = 1});
    profiler_end_input(profiler, DETAIL_LINES, &(Setup){.values = {[SETTING_I1] = "a", [SETTING_D1] = "c"}},
                       &(Ending){.kind = ENDING_EXIT});
    assert_int_equal(profiler->detail, DETAIL_LINES);
    assert_string_equal(profiler->setup.values[SETTING_I1], "a");
    assert_string_equal(profiler->setup.values[SETTING_D1], SETTING_MIXED);
    assert_true(ending_failed(&profiler->ending));
}

static void never_lets_notes_crowd_out_a_problem(void **state) {
    (void)state;
    g_autoptr(Profiler) profiler = profiler_new(PROFILER_CALLGRIND, 0);
    for (int i = 0; i < 1000; i++)
        profiler_note(profiler, "note %d", i);
    profiler_note_gap(profiler, "lost");
    assert_in_range(profiler->notes->len, 2, 30);
    assert_string_equal(g_array_index(profiler->notes, Note, profiler->notes->len - 1).text, "lost");
    assert_false(profiler->complete);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_typed_access_to_the_nine_events),
        cmocka_unit_test(keeps_call_counts_when_an_event_is_added),
        cmocka_unit_test(refuses_costs_that_a_sum_of_some_rows_would_overflow),
        cmocka_unit_test(keeps_only_the_wanted_detail_of_a_task),
        cmocka_unit_test(keeps_what_all_inputs_share),
        cmocka_unit_test(never_lets_notes_crowd_out_a_problem),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
