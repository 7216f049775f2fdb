/* The engine against the real Callgrind, and the scopes, requests and regions that choose what it counts. */
#include "support/profile.h"

#define PROGRAMS "\"$ROOT\"/tests/engine/programs/"

static const char *const commands[] = {"call --engine fast", "cache --engine fast"};

static void require_engine(void) {
    if (!has_fast_engine())
        skip();
}

static const json_t *report_of(const char *engine, const char *view) {
    return shell_json(0, "cprof report --format json --no-inlined %s %s.prof", view, engine);
}

static void check_like_callgrind(const char *options, const char *command) {
    shell_ok("for engine in callgrind fast; do"
             " cprof call --engine $engine --hermetic -q --save $engine.prof %s -- %s || exit; done",
             options, command);
    static const char *const views[] = {"--callees .", "--by line", "--by object"};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        const json_t *rows = member(report_of("fast", views[i]), "functions");
        assert_true(json_array_size(rows) > 0);
        if (!json_equal(rows, member(report_of("callgrind", views[i]), "functions")))
            fail_msg("%s differs for %s", views[i], command);
    }
}

static void real_programs_count_as_in_callgrind(void **state) {
    (void)state;
    require_engine();
    shell_ok("awk -v lines=300 -f \"$ROOT\"/tests/bench/workloads/text.awk > text");
    check_like_callgrind("", "sed -E 's/([aeiou])(.)/\\2\\1/' text");
    check_like_callgrind("--branches", "sed -E 's/([aeiou])(.)/\\2\\1/' text");
    require_program("c++");
    shell_ok("c++ -O2 -gdwarf-4 -o containers \"$ROOT\"/tests/bench/workloads/containers.cpp");
    check_like_callgrind("", "./containers");
}

static void instructions_and_threads_count_as_in_callgrind(void **state) {
    (void)state;
    require_engine();
    shell_ok("for view in instruction thread; do for engine in callgrind fast; do"
             " cprof call --engine $engine --hermetic --by $view --branches --format json -q -o $engine.$view"
             " -- cksum /dev/null || exit; done; done");
    assert_true(json_equal(member(shell_json(0, "cat fast.instruction"), "functions"),
                           member(shell_json(0, "cat callgrind.instruction"), "functions")));
    assert_true(json_equal(member(shell_json(0, "cat fast.thread"), "functions.0.costs"),
                           member(shell_json(0, "cat callgrind.thread"), "functions.0.costs")));
}

static int64_t spun(const char *command, const char *arguments) {
    return cost_of(shell_json(0, "cprof %s --format json %s", command, arguments), "spin", "Ir");
}

static void scopes_are_right_where_callgrind_cannot_count(void **state) {
    (void)state;
    require_engine();
#define SHARED "\"$ROOT\"/tests/run/programs/"
    shell_ok("gcc -O1 -g -shared -fPIC " SHARED "namesake.c -o libparse.so");
    shell_ok("g++ -O1 -g " SHARED "scopes.cpp -o scopes -pthread -ldl -L. -lparse -Wl,-rpath,\"$PWD\"");
    shell_ok("gcc -O1 -g -fno-builtin " PROGRAMS "indirect.c -o indirect");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        assert_int_equal(spun(commands[i], "--only parse ./scopes"), SPIN(10) + SPIN(7000));
        assert_int_equal(spun(commands[i], "--only 'take(char*)' --only second_name ./scopes"),
                         SPIN(300) + SPIN(40));
        assert_int_equal(spun(commands[i], "--only chosen ./indirect"), 2 * SPIN(100));
    }
}

static void a_rust_name_has_all_its_instances_in_either_mangling(void **state) {
    (void)state;
    require_engine();
    require_program("rustc");
    static const char *const manglings[] = {"", "-Csymbol-mangling-version=v0"};
    for (size_t i = 0; i < G_N_ELEMENTS(manglings); i++) {
        shell_ok("rustc -g %s " PROGRAMS "generics.rs", manglings[i]);
        const json_t *report =
            shell_json(0, "cprof call --only generics::Holder::method --only generics::free"
                          " --inclusive --format json ./generics");
        assert_int_equal(count_at(function_row(report, "generics::leaf"), "calls"), 4);
    }
}

static void client_requests_are_obeyed(void **state) {
    (void)state;
    require_engine();
    shell_ok("gcc -O1 -g " PROGRAMS "requests.c -o requests");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const json_t *report = shell_json(0, "cprof %s --inclusive --format json ./requests", commands[i]);
        assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(10) + SPIN(20) + SPIN(40) + SPIN(80));
        assert_int_equal(count_at(function_row(report, "spin"), "calls"), 4);
        assert_int_equal(count_at(function_row(report, "main"), "inclusive.Ir"),
                         cost_of(report, "main", "Ir") + cost_of(report, "spin", "Ir"));
        assert_int_equal(json_array_size(member(report, "notes")), 2);
    }
}

static void regions_nest_and_follow_threads_and_forks(void **state) {
    (void)state;
    require_engine();
    shell_ok("gcc -O1 -g -D_GNU_SOURCE -I\"$ROOT/src/regions\" " PROGRAMS
             "regions.c \"$ROOT\"/src/regions/*.c -pthread -o regions");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const json_t *inner = shell_json(0, "cprof %s --region inner --format json ./regions", commands[i]);
        assert_int_equal(cost_of(inner, "spin", "Ir"), 2 * SPIN(200) + SPIN(400) + SPIN(1600));
        assert_int_equal(spun(commands[i], "--region outer ./regions"),
                         SPIN(100) + 2 * SPIN(200) + SPIN(800) + SPIN(1600));
        const json_t *all = shell_json(0, "cprof %s --by region --format json ./regions", commands[i]);
        assert_int_equal(count_at(find_row(all, "region", "inner"), "costs.Ir"),
                         count_at(inner, "totals.Ir"));
        assert_int_equal(json_array_size(member(all, "notes")), 0);
    }
}

static void baselines_of_the_first_release_limit_only_totals(void **state) {
    (void)state;
    require_engine();
    shell_ok("cprof call --engine fast --hermetic --save old.prof true &&"
             " sed -i 's/^desc: Profiler: callgrind/desc: Profiler: cachegrind/' old.prof");
#define GATE "cprof call --hermetic --baseline old.prof true --limit "
    shell_ok(GATE "Ir=+0");
    assert_contains(shell_expect(2, GATE "_dl_start:Ir=+2%%")->err, "record both alike");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_programs_count_as_in_callgrind),
        cmocka_unit_test(instructions_and_threads_count_as_in_callgrind),
        cmocka_unit_test(scopes_are_right_where_callgrind_cannot_count),
        cmocka_unit_test(a_rust_name_has_all_its_instances_in_either_mangling),
        cmocka_unit_test(client_requests_are_obeyed),
        cmocka_unit_test(regions_nest_and_follow_threads_and_forks),
        cmocka_unit_test(baselines_of_the_first_release_limit_only_totals),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
