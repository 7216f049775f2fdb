/* --save, --baseline and --limit on live runs. */
#include "support/profile.h"

static void saves_what_it_reports(void **state) {
    (void)state;
    const char *runs[] = {"call --inclusive", "cache", "cache --by instruction -n 9", "call --stacks",
                          "call --only parse --inclusive"};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        json_t *live = shell_json(0,
                                  "TOKEN=hunter2 cprof %s --env TOKEN --save p.gz --format json ./subject "
                                  "hunter2 fib=9 parse child=spawn",
                                  runs[i]);
        const char *view[] = {"--inclusive", "", "--by instruction -n 9", "", "--inclusive"};
        json_t *saved = shell_json(0, "cprof report p.gz --format json %s", view[i]);
        const char *same[] = {"totals", "functions", "setup", "status", "profiler", "complete"};
        for (size_t key = 0; key < G_N_ELEMENTS(same); key++)
            assert_true(json_equal(member(live, same[key]), member(saved, same[key])));
        assert_lacks(shell_ok("gzip -dc p.gz | tee p")->out, "hunter2");
        const Ran *annotated = shell_ok("perl \"$(command -v callgrind_annotate)\" --threshold=100 --auto=no "
                                        "p | cprof report - --format json");
        assert_string_equal(annotated->err, "");
        assert_true(json_equal(member(live, "totals"), member(parse_json(annotated->out), "totals")));
        assert_int_equal(count_at(parse_json(annotated->out), "rest.Ir"), 0);
    }
}

static void opens_a_file_that_the_first_release_saved(void **state) {
    (void)state;
    json_t *report =
        shell_json(0, "cprof report \"$ROOT/fixtures/saved-0.1.0.prof\" --inclusive --format json");
    assert_string_equal(text_at(report, "command"), "nightly build");
    assert_string_equal(text_at(report, "setup.hermetic"), "yes");
    assert_string_equal(text_at(report, "setup.counted"), "function ping");
    assert_string_equal(text_at(report, "setup.D1"), "32768 B, 64 B, 8-way associative");
    assert_int_equal(count_at(report, "status.exit"), 5);
    assert_int_equal(json_array_size(member(report, "events")), 9);
    assert_int_equal(cost_of(report, "spin", "Ir"), 4 * SPIN(100) + 3 * SPIN(10));
    assert_int_equal(count_at(function_row(report, "ping"), "calls"), 4);
    assert_int_equal(count_at(function_row(report, "ping"), "inclusive.Ir"), count_at(report, "totals.Ir"));
}

static void gates_on_a_baseline(void **state) {
    (void)state;
    shell_ok("cprof call --hermetic --save main.prof ./subject spin=100000 && cp main.prof copy");
    const char *gate = "cprof call --hermetic --baseline main.prof --save main.prof --limit Ir=+2%";
    assert_contains(shell_expect(1, "%s ./subject spin=110000", gate)->err, "mostly in spin (+20,000)");
    assert_contains(shell_expect(3, "%s ./subject exit=1", gate)->out, "NOT JUDGED");
    shell_expect(3, "%s ./subject raise=15", gate);
    shell_expect(4, "%s --engine callgrind ./subject child=syscall", gate);
    shell_expect(2, "%s --limit nothing:Ir=5 ./subject", gate);
    assert_contains(shell_expect(2, "%s --only parse ./subject parse", gate)->err, "record both alike");
    shell_expect(2, "%s --no-children ./subject", gate);
    shell_expect(2, "%s --skip-child sh ./subject", gate);
    shell_expect(2, "%s --valgrind-arg=--toggle-collect=main ./subject", gate);
    shell_ok("cmp main.prof copy");
    assert_int_equal(
        count_at(shell_json(0, "%s --format json ./subject spin=100000", gate), "totals.delta.Ir"), 0);
    assert_contains(shell_ok("cprof call --baseline main.prof ./subject")->out,
                    "differ in Hermetic: 'yes' before, 'no' now");
}

static void refuses_a_baseline_of_a_failed_run(void **state) {
    (void)state;
    shell_expect(3, "cprof call --save failed.prof ./subject exit=1");
    assert_contains(shell_expect(4, "cprof call --baseline failed.prof --limit Ir=+50%% ./subject")->err,
                    "a run that failed");
}

static void never_compares_two_simulators(void **state) {
    (void)state;
    shell_ok("cprof cache --save cache.prof ./subject");
    shell_ok("cprof cache --baseline cache.prof --limit D1mr=+50%% ./subject");
    /* The subject can start processes, so without the fast engine the baseline is Callgrind's. */
    const char *other = has_fast_engine() ? "callgrind" : "cachegrind";
    assert_contains(
        shell_expect(2, "cprof cache --engine %s --baseline cache.prof --limit D1mr=+50%% ./subject", other)
            ->err,
        "simulator");
    assert_contains(
        shell_expect(
            2, "cprof cache --cache-size D1=65536,8,64 --baseline cache.prof --limit D1mr=+50%% ./subject")
            ->err,
        "D1 cache");
}

static void replaces_a_file_through_its_link_and_keeps_its_mode(void **state) {
    (void)state;
    assert_string_equal(shell_ok("echo old >real; chmod 640 real; ln -s real link; cprof report "
                                 "\"$ROOT/fixtures/small.callgrind\" -o link; "
                                 "stat -c '%%a %%F' real link; head -c 7 real")
                            ->out,
                        "640 regular file\n777 symbolic link\nCommand");
    assert_string_equal(shell_ok("echo kept >log; cprof report \"$ROOT/fixtures/small.callgrind\" -o "
                                 "/dev/stdout >>log; head -n 1 log")
                            ->out,
                        "kept\n");
}

static void survives_a_kill_at_any_moment_of_a_save(void **state) {
    (void)state;
    shell_ok("sh \"$ROOT/tests/cli/scripts/kill_saves.sh\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saves_what_it_reports),
        cmocka_unit_test(opens_a_file_that_the_first_release_saved),
        cmocka_unit_test(gates_on_a_baseline),
        cmocka_unit_test(refuses_a_baseline_of_a_failed_run),
        cmocka_unit_test(never_compares_two_simulators),
        cmocka_unit_test(replaces_a_file_through_its_link_and_keeps_its_mode),
        cmocka_unit_test(survives_a_kill_at_any_moment_of_a_save),
    };
    return cmocka_run_group_tests(tests, subject_setup, scratch_teardown);
}
