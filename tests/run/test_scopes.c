/* --only and --region under Callgrind: the count is right, or the report says why it is not. */
#include "support/profile.h"

#define PROGRAMS "\"$ROOT\"/tests/run/programs"
#define CALL "cprof call --engine callgrind --format json "

static int setup(void **state) {
    int failed = subject_setup(state);
    shell_ok("gcc -O1 -g -shared -fPIC " PROGRAMS "/namesake.c -o libparse.so");
    shell_ok("gcc -O1 -g -shared -fPIC -DNAME=load " PROGRAMS "/namesake.c -o libload.so");
    shell_ok("g++ -O1 -g " PROGRAMS "/scopes.cpp -o scopes -pthread -ldl -L. -lparse -Wl,-rpath,\"$PWD\"");
    return failed;
}

static int64_t spins(const char *arguments) {
    return cost_of(shell_json(0, CALL "%s", arguments), "spin", "Ir");
}

static void assert_incomplete(const char *arguments, const char *cause) {
    const Ran *ran = shell_expect(4, CALL "%s", arguments);
    assert_true(json_is_false(member(parse_json(ran->out), "complete")));
    assert_contains(ran->err, cause);
}

static void counts_through_a_namesake_in_a_library(void **state) {
    (void)state;
    assert_int_equal(spins("--only parse ./scopes"), SPIN(10) + SPIN(7000));
    assert_int_equal(spins("--only load ./scopes"), SPIN(20));
    assert_incomplete("--only load ./scopes ./libload.so", "add --stacks");
    assert_int_equal(spins("--only load --stacks ./scopes ./libload.so"), SPIN(20) + SPIN(7000));
}

static void tells_a_pointer_from_a_reference(void **state) {
    (void)state;
    assert_int_equal(spins("--only 'take(char*)' ./scopes"), SPIN(300));
}

static void counts_a_function_by_either_of_its_names(void **state) {
    (void)state;
    json_t *report = shell_json(0, CALL "--only second_name ./scopes");
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(40));
    assert_contains(text_at(report, "notes.0"), "shares its code with original");
    assert_int_equal(spins("--only original ./scopes"), SPIN(40));
}

static void names_merged_functions(void **state) {
    (void)state;
    shell_ok("gcc -O2 -g " PROGRAMS "/twins.c -o twins");
    assert_contains(text_at(shell_json(0, CALL "--only left ./twins"), "notes.0"), "its code with");
    assert_contains(shell(CALL "--only right ./twins 2>&1")->out, "its code with left");
}

static void marks_what_callgrind_cannot_count(void **state) {
    (void)state;
    assert_incomplete("--only strlen ./scopes", "indirect function");
    assert_incomplete("--only hot ./scopes", "inlined copies of hot");
    assert_incomplete("--limit '^hot:Ir=1000' ./scopes", "inlined copies of hot");
    assert_incomplete("--only task ./scopes", "switches stacks");
    assert_incomplete("--inclusive ./scopes", "switches stacks");
    assert_incomplete("--only share ./scopes", "other threads");
}

static void marks_what_a_saved_profile_cannot_tell(void **state) {
    (void)state;
    shell_ok("valgrind -q --tool=callgrind --separate-callers=99 --callgrind-out-file=deep.out ./scopes");
    assert_contains(shell_expect(4, "cprof report deep.out --only hot")->err, "inlined copies of hot");
    assert_contains(shell_expect(4, "cprof diff deep.out deep.out --limit '^hot:Ir=+1%%'")->err,
                    "inlined copies of hot");
    shell_ok("cprof report deep.out --limit '^spin$:Ir=99999'");
    assert_contains(shell_expect(4, "cprof report deep.out --inclusive")->err,
                    "switches stacks in swapcontext");
    shell_ok(
        "valgrind -q --tool=callgrind --separate-callers=2 --callgrind-out-file=cut.out ./subject parse");
    assert_contains(shell_expect(4, "cprof report cut.out --tree")->err, "outer end");
    shell_ok("cprof report cut.out --tree --callers spin");
}

static void finds_switches_by_their_instructions(void **state) {
    (void)state;
#ifndef __x86_64__
    skip();
#endif
    const char *flags[] = {"-O2 -g", "-O0 -DBY_JUMP"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        shell_ok("gcc %s " PROGRAMS "/switches.c -pthread -o switches", flags[i]);
        assert_incomplete("--only task ./switches coroutine", "switches stacks in hop");
        assert_incomplete("--only task ./switches pool", "other threads");
        assert_int_equal(spins("--only task ./switches neither"), SPIN(500));
    }
    /* After a jump, even the self costs go to the wrong function. */
    assert_incomplete("./switches coroutine", "switches stacks in hop");
    if (has_fast_engine())
        assert_string_equal(
            text_at(shell_json(0, "cprof call --format json ./switches coroutine"), "setup.engine"), "fast");
    shell_ok("gcc -O2 -s " PROGRAMS "/switches.c -pthread -o switches");
    assert_incomplete("--inclusive ./switches coroutine", "switches stacks");
    shell_ok("gcc -O2 " PROGRAMS "/switches.c -pthread -o switches");
    assert_incomplete("--only task --stacks ./switches pool", "other threads");
    assert_int_equal(spins("--inclusive ./switches pool"), SPIN(500) + SPIN(9000));
}

static void saves_no_calls_that_a_stack_switch_spoiled(void **state) {
    (void)state;
    shell_ok(CALL "--save switched.prof ./scopes");
    assert_contains(shell_expect(2, "cprof report --inclusive switched.prof")->err, "no calls");
}

static void obeys_client_requests_and_says_so(void **state) {
    (void)state;
    shell_ok("gcc -O1 -g " PROGRAMS "/requests.c -o requests");
    const char *commands[] = {"call", "cache"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const Ran *ran = shell_ok("cprof %s --format json ./requests", commands[i]);
        assert_int_equal(cost_of(parse_json(ran->out), "spin", "Ir"), SPIN(10));
        assert_contains(ran->out, "client requests");
    }
    assert_contains(shell_expect(4, "cprof cache --engine cachegrind ./requests")->err, "Cachegrind ignores");
    assert_incomplete("--only measured ./requests", "toggles Callgrind's counting");
}

static void counts_every_function_that_is_named(void **state) {
    (void)state;
    json_t *report = shell_json(
        0,
        "cprof call --only ping --only parse --save both.prof --format json ./subject spin=5 parse ping=0");
    assert_int_equal(cost_of(report, "spin", "Ir"), 2 * SPIN(100) + SPIN(4000));
    shell_ok("cprof call --only parse --only ping --only parse --baseline both.prof --limit Ir=+0 ./subject "
             "parse ping=0");
    assert_contains(shell_expect(4, "cprof call --only ping --only parse ./subject parse")->err,
                    "'ping' never ran");
}

static void counts_every_region_that_is_named(void **state) {
    (void)state;
    shell_ok("gcc -O1 -g -D_GNU_SOURCE -I\"$ROOT/src/regions\" " PROGRAMS
             "/two_regions.c \"$ROOT\"/src/regions/*.c -pthread -o regions");
    json_t *report = shell_json(0, "cprof call --region write --region read --format json ./regions");
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(100) + SPIN(400));
    assert_string_equal(text_at(report, "setup.counted"), "region read and region write");
    assert_contains(shell_expect(4, "cprof call --region read --region absent ./regions")->err,
                    "'absent' never ran");
}

static void counts_no_calls_outside_the_scope(void **state) {
    (void)state;
    shell_ok("gcc -O1 -g -D_GNU_SOURCE -I\"$ROOT/src/regions\" " PROGRAMS
             "/shared_helper.c \"$ROOT\"/src/regions/*.c -pthread -o helper");
    json_t *report = shell_json(0, CALL "--only task --inclusive ./helper");
    assert_int_equal(count_at(function_row(report, "leaf"), "calls"), 3);
    assert_lacks(shell_ok(CALL "--region task --inclusive ./helper")->out, "\"calls\": 10");
    shell_ok(CALL "--only task --inclusive --save counted.prof ./helper");
    report = shell_json(0, "cprof report counted.prof --inclusive --format json");
    assert_int_equal(count_at(function_row(report, "leaf"), "calls"), 3);

    shell_ok(CALL "--only task --save only.prof ./helper && " CALL
                  "--region task --save region.prof ./helper");
    shell_ok("grep -v '^desc: Calls' counted.prof >older.prof");
    shell_ok("valgrind -q --tool=callgrind --toggle-collect=task --callgrind-out-file=own.prof ./helper");
    shell_ok("cprof report own.prof --save again.prof");
    const char *files[] = {"only", "region", "older", "own", "again"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        const Ran *ran = shell_ok("cprof report %s.prof --inclusive --format json", files[i]);
        assert_false(json_is_integer(json_object_get(function_row(parse_json(ran->out), "leaf"), "calls")));
        assert_contains(ran->out, "numbers of calls are left out");
    }
    report = shell_json(0, "cprof report only.prof --inclusive --format json");
    assert_int_equal(count_at(function_row(report, "task"), "calls"), 1);
}

static void compares_only_like_scopes(void **state) {
    (void)state;
    json_t *report = shell_json(0, CALL "--skip-child sh --skip-child cc --save skip.prof ./subject");
    assert_string_equal(text_at(report, "setup.counted"),
                        "whole program, except child programs named cc, except child programs named sh");
    shell_ok("sed -i '/^desc: Register/d; s/^desc: Counted:.*/desc: Counted: whole program, without sh, "
             "without cc/' skip.prof");
    const char *gate =
        "cprof call --skip-child sh --skip-child cc --baseline skip.prof --limit Ir=+9% ./subject";
    assert_contains(shell_ok("%s --valgrind-arg=--max-threads=99 --valgrind-arg=-q", gate)->out,
                    "differ in Register updates");
    assert_contains(shell_expect(2, "%s --valgrind-arg=--run-libc-freeres=no", gate)->err,
                    "record both alike");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_through_a_namesake_in_a_library),
        cmocka_unit_test(tells_a_pointer_from_a_reference),
        cmocka_unit_test(counts_a_function_by_either_of_its_names),
        cmocka_unit_test(names_merged_functions),
        cmocka_unit_test(marks_what_callgrind_cannot_count),
        cmocka_unit_test(finds_switches_by_their_instructions),
        cmocka_unit_test(marks_what_a_saved_profile_cannot_tell),
        cmocka_unit_test(saves_no_calls_that_a_stack_switch_spoiled),
        cmocka_unit_test(obeys_client_requests_and_says_so),
        cmocka_unit_test(counts_every_function_that_is_named),
        cmocka_unit_test(counts_every_region_that_is_named),
        cmocka_unit_test(counts_no_calls_outside_the_scope),
        cmocka_unit_test(compares_only_like_scopes),
    };
    return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
