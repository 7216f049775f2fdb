/* Runs the commands of cprof-guide(7), and holds what its text says against their output. */
#include "support/shell.h"

static int guide_setup(void **state) {
    int failed = scratch_setup(state);
    if (has_fast_engine())
        shell_ok("cp \"$ROOT/fixtures/visits.c\" . && "
                 "sh \"$ROOT/tests/cli/scripts/guide.sh\" <\"$ROOT/man/cprof-guide.7\"");
    return failed;
}

/* The output of the first step whose command has this text, without the commas in its numbers. */
static const char *output_of(const char *command) {
    if (!has_fast_engine())
        skip();
    return shell_ok("step=$(grep -lF -- '%s' steps/*.command | head -n 1) && tr -d , <${step%%.*}.out",
                    command)
        ->out;
}

/* A number from the first line that has `row`. Columns count from 0. */
static double figure(const char *output, const char *row, unsigned column) {
    /* 62935211  71.1%  strcmp-avx2.S:__strcmp_avx2 */
    g_autofree char *pattern = g_strdup_printf("(?m)^(?=.*%s) *(?:\\S+ +){%u}(-?[\\d.]+)", row, column);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, output, 0, &match))
        fail_msg("no row has '%s' and a number in column %u:\n%s", row, column, output);
    g_autofree char *number = g_match_info_fetch(match, 1);
    return g_ascii_strtod(number, NULL);
}

static void most_instructions_are_in_strcmp(void **state) {
    (void)state;
    const char *table = output_of("call -q -n 3 ./visits");
    assert_true(figure(table, "strcmp", 1) > 50);
    assert_lacks(table, "find");
}

static void each_visit_makes_500_comparisons(void **state) {
    (void)state;
    const char *table = output_of("--inclusive");
    assert_int_equal(figure(table, "count_visit", 3), 5000);
    /* A page's first visit passes all the earlier pages, and its other four stop at its place in the list. */
    assert_int_equal(figure(table, "strcmp", 3), 999 * 1000 / 2 + 4 * (1000 * 1001 / 2));
}

static void the_tree_and_the_source_lead_to_the_loop(void **state) {
    (void)state;
    assert_true(figure(output_of("--tree ./visits"), "find \\(inlined\\)", 1) > 90);
    const char *source = output_of("--source");
    assert_int_equal(figure(source, "while \\(page && strcmp", 2), 25);
    assert_true(figure(source, "-> \\w*strcmp", 1) > 50);
}

static void the_same_line_misses_the_cache(void **state) {
    (void)state;
    assert_true(figure(output_of("cprof cache"), "visits.c:25", 2) > 90);
    const char *data = output_of("--by data");
    assert_true(figure(data, "heap +visits.c:39", 1) > 90);
    assert_int_equal(figure(data, "heap +visits.c:39", 4), 1000);
}

static void the_fix_removes_most_instructions(void **state) {
    (void)state;
    assert_true(figure(output_of("--baseline slow.prof"), "Ir  ", 4) < -90);
    assert_string_equal(shell_ok("cc visits.c -o fixed && ./fixed log")->out, "5 /products/1\n");
}

static void every_visit_copies_its_path(void **state) {
    (void)state;
    const char *tree = output_of("--show allocs");
    assert_int_equal(figure(tree, "strndup", 0), 5000);
    assert_int_equal(figure(tree, "count_visit", 2), 1000);
}

static void the_gate_passes_the_fix_and_catches_the_old_hash(void **state) {
    (void)state;
    assert_contains(output_of("suite --baseline"), " 0  0.00%  passed");
    const char *last = shell_ok("cat \"$(ls steps/*.out | tail -n 1)\"")->out;
    assert_contains(last, "EXCEEDED");
    assert_contains(last, "under count_visit");
    /* The two that grew are named, and none of those that moved by a few instructions. */
    assert_string_equal(shell_ok("grep -c '^    .*+' \"$(ls steps/*.out | tail -n 1)\"")->out, "2\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(most_instructions_are_in_strcmp),
        cmocka_unit_test(each_visit_makes_500_comparisons),
        cmocka_unit_test(the_tree_and_the_source_lead_to_the_loop),
        cmocka_unit_test(the_same_line_misses_the_cache),
        cmocka_unit_test(the_fix_removes_most_instructions),
        cmocka_unit_test(every_visit_copies_its_path),
        cmocka_unit_test(the_gate_passes_the_fix_and_catches_the_old_hash),
    };
    return cmocka_run_group_tests(tests, guide_setup, scratch_teardown);
}
