/* `cprof regions`, and --region. */
#include "support/profile.h"

#include <string.h>

static int phases_setup(void **state) {
    int failed = subject_setup(state);
    shell_ok("gcc -O1 -g -pthread -D_GNU_SOURCE -I\"$ROOT/src/regions\" \"$ROOT/fixtures/programs/phases.c\" "
             "\"$ROOT\"/src/regions/*.c -o phases");
    return failed;
}

static void times_regions_of_all_threads_and_children(void **state) {
    (void)state;
    json_t *report = shell_json(0, "cprof regions --format json ./phases");
    json_t *parse = find_row(report, "name", "parse");
    json_t *outer = find_row(report, "name", "outer");
    assert_int_equal(count_at(parse, "calls"), 5 + 3 + 2);
    assert_int_equal(count_at(outer, "calls"), 1);
    assert_true(count_at(outer, "self_ns") >= 20000000);
    assert_true(count_at(outer, "total_ns") > count_at(outer, "self_ns"));
    assert_in_range(count_at(parse, "mean_ns"), count_at(parse, "min_ns"), count_at(parse, "max_ns"));
    assert_true(count_at(parse, "histogram.0.calls") > 0);
    assert_int_equal(count_at(report, "totals.calls"), 11);
    assert_true(json_is_null(member(report, "totals.max_ns")));
}

static void takes_the_view_options(void **state) {
    (void)state;
    assert_string_equal(
        shell_ok(
            "cprof regions --by thread --focus parse --show calls --format csv ./phases | cut -d, -f1,2,4")
            ->out,
        "name,calls,thread\nparse,5,1\nparse,3,2\nparse,2,1\n");
    assert_contains(shell_ok("cprof regions ./phases")->out, "█");
    assert_contains(shell_ok("cprof regions --format github-benchmark ./phases")->out,
                    "./phases parse mean_ns");
    shell_ok("cprof regions --limit parse:calls=10 ./phases");
    shell_expect(1, "cprof regions --limit outer:max_ns=1000 ./phases");
    shell_expect(2, "cprof regions --limit max_ns=1000 ./phases");
}

static void keeps_what_a_killed_program_measured(void **state) {
    (void)state;
    json_t *report = shell_json(3, "cprof regions --format json ./phases die");
    assert_int_equal(count_at(report, "status.signal"), 9);
    assert_int_equal(count_at(find_row(report, "name", "parse"), "calls"), 10);
}

static void shows_how_to_add_a_region(void **state) {
    (void)state;
    assert_contains(shell_expect(4, "cprof regions ./subject")->err, "CPROF_SCOPE(\"name\")");
}

static void counts_and_gates_one_region(void **state) {
    (void)state;
    json_t *report = shell_json(0, "cprof cache --region parse --save parse.prof --format json ./phases");
    assert_int_equal(cost_of(report, "work", "Dw"), 10 * 1000);
    assert_lacks(shell_ok("cat parse.prof | cprof report - -n 0")->out, "cprof.h");
    assert_int_equal(
        count_at(
            shell_json(
                0,
                "A=b cprof call --region parse --baseline parse.prof --limit Ir=+0 --format json ./phases"),
            "totals.delta.Ir"),
        0);
    assert_true(cost_of(shell_json(0, "cprof call --region parse --format json -- env -i ./phases"), "work",
                        "Ir") > 10000);
    assert_contains(shell_expect(4, "cprof call --region absent ./phases")->err, "'absent' never ran");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_regions_of_all_threads_and_children),
        cmocka_unit_test(takes_the_view_options),
        cmocka_unit_test(keeps_what_a_killed_program_measured),
        cmocka_unit_test(shows_how_to_add_a_region),
        cmocka_unit_test(counts_and_gates_one_region),
    };
    return cmocka_run_group_tests(tests, phases_setup, scratch_teardown);
}
