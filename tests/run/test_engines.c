/* Which engine runs. */
#include "support/profile.h"

static const char *engine_of(const char *line) {
    return text_at(shell_json(0, "%s", line), "setup.engine");
}

static void assert_engine(const char *options, const char *with_fast, const char *without) {
    g_autofree char *line = g_strdup_printf("cprof %s --format json", options);
    g_autofree char *alone = g_strconcat("alone/", line, NULL);
    assert_string_equal(engine_of(line), has_fast_engine() ? with_fast : without);
    assert_string_equal(engine_of(alone), without);
}

static int setup(void **state) {
    int failed = subject_setup(state);
    shell_ok("mkdir alone && cp \"$BUILD/cprof\" alone");
    write_file("script", "#!/bin/sh\nexit 0\n");
    shell_ok("chmod +x script && echo 'int main(void) {}' | gcc -x c - -o empty");
    return failed;
}

static void a_plain_table_comes_from_the_stock_tool_and_its_script(void **state) {
    (void)state;
    shell_ok("sh \"$ROOT/tests/run/programs/watched_valgrind.sh\" watched");
    assert_string_equal(engine_of("cprof cache --valgrind watched/valgrind --format json ./empty"),
                        "cachegrind");
    assert_string_equal(engine_of("cprof call --valgrind watched/valgrind --format json ./empty -n 10"),
                        "callgrind");
    assert_string_equal(shell_ok("cat watched/used")->out, "cg_annotate\ncallgrind_annotate\n");
}

static void cache_leaves_cachegrind_where_it_would_miscount(void **state) {
    (void)state;
    assert_engine("cache ./script", "fast", "callgrind");
    assert_engine("cache ./subject", "fast", "callgrind");
    shell_ok("echo 'void JLI_Launch(void) {}' | gcc -shared -xc - -o jli.so && "
             "echo 'void JLI_Launch(void); int main(void) { JLI_Launch(); }' | gcc -o launcher -xc - -xnone "
             "./jli.so");
    assert_engine("cache ./launcher", "fast", "callgrind");
    assert_engine("call ./script", "callgrind", "callgrind");
}

static void a_request_to_pause_is_obeyed_or_the_report_is_incomplete(void **state) {
    (void)state;
    shell_ok("gcc -O1 \"$ROOT/tests/run/programs/pause.c\" -o pause");
    if (has_fast_engine())
        assert_string_equal(engine_of("cprof cache --format json ./pause"), "fast");
    assert_contains(shell_expect(4, "alone/cprof call ./pause")->err, "Callgrind ignores");
    bool obeys = shell("valgrind --tool=cachegrind --help | grep -e --instr-at-start")->status == 0;
    assert_contains(shell_expect(obeys ? 0 : 4, "alone/cprof cache ./pause")->out, "pause");
}

static void other_views_come_from_the_fast_engine(void **state) {
    (void)state;
    assert_engine("cache --by line ./empty", "fast", "cachegrind");
    assert_engine("call --by line ./empty", "fast", "callgrind");
}

static void a_stock_tool_serves_what_is_its_own(void **state) {
    (void)state;
    assert_engine("call --by line --keep=kept ./empty", "callgrind", "callgrind");
    assert_engine("cache --valgrind-arg=--collect-bus=yes ./empty", "callgrind", "callgrind");
}

static void the_baseline_chooses_unless_the_user_does(void **state) {
    (void)state;
    shell_ok("cprof cache --engine callgrind --save old.prof ./empty");
    assert_engine("cache --baseline old.prof --limit D1mr=+50% ./empty", "callgrind", "callgrind");
    shell_ok("cprof cache --hermetic --cache-size D1=65536,8,64 --save sized.prof ./empty");
    shell_ok("cprof cache --hermetic --baseline sized.prof --limit D1mr=+0 ./empty");
    assert_int_equal(
        count_at(shell_json(0, "cprof call --hermetic --baseline sized.prof --format json ./empty"),
                 "totals.delta.Ir"),
        0);
    assert_engine("cache --baseline old.prof --engine cachegrind ./empty", "cachegrind", "cachegrind");
}

static void an_engine_for_another_valgrind_is_passed_over(void **state) {
    (void)state;
    shell_ok("mkdir -p other/libexec/cprof && cp \"$BUILD/cprof\" other && cd other/libexec/cprof && "
             "cp /bin/true cprof-amd64-linux && echo 3.0.0 >valgrind-version");
    assert_string_equal(engine_of("other/cprof cache --format json ./script"), "callgrind");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_table_comes_from_the_stock_tool_and_its_script),
        cmocka_unit_test(cache_leaves_cachegrind_where_it_would_miscount),
        cmocka_unit_test(a_request_to_pause_is_obeyed_or_the_report_is_incomplete),
        cmocka_unit_test(other_views_come_from_the_fast_engine),
        cmocka_unit_test(a_stock_tool_serves_what_is_its_own),
        cmocka_unit_test(the_baseline_chooses_unless_the_user_does),
        cmocka_unit_test(an_engine_for_another_valgrind_is_passed_over),
    };
    return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
