/* Groupings, filters, metrics and the call graph, on small profiles. */
#include "support/profile.h"

#include <math.h>

#define CALLS "cprof report --format json \"$ROOT/fixtures/small.callgrind\""
#define CACHES "cprof report --format json \"$ROOT/fixtures/small.cachegrind\""

static void groups_in_every_way(void **state) {
    (void)state;
    const struct {
        const char *by;
        size_t rows;
        int64_t first;
    } cases[] = {{"function", 5, 7500}, {"file", 4, 7350},        {"object", 2, 8000},
                 {"line", 6, 7000},     {"instruction", 6, 7000}, {"process", 1, 10000}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_t *report = shell_json(0, CALLS " --by %s", cases[i].by);
        assert_int_equal(json_array_size(member(report, "functions")), cases[i].rows);
        assert_int_equal(count_at(report, "functions.0.costs.Ir"), cases[i].first);
        assert_adds_up(shell_json(0, CALLS " --by %s -n 1", cases[i].by));
    }
    assert_contains(shell_expect(2, CALLS " --by thread")->err, "no threads");
    assert_contains(shell_expect(2, CACHES " --by object")->err, "no objects");
}

static void joins_cachegrind_functions_by_name(void **state) {
    (void)state;
    json_t *merge = function_row(shell_json(0, CACHES " --by function"), "merge");
    assert_int_equal(count_at(merge, "costs.Ir"), 790000);
    assert_int_equal(count_at(merge, "files"), 2);
    assert_null(text_at(merge, "file"));
}

static void sorts_by_each_event(void **state) {
    (void)state;
    const char *firsts[][3] = {
        {"ir", "merge", "/src/sort.c"},  {"i1mr", "lookup", "/src/hash.c"}, {"ilmr", "init", "/src/hash.c"},
        {"dr", "lookup", "/src/hash.c"}, {"d1mr", "lookup", "/src/hash.c"}, {"dlmr", "merge", "/src/util.h"},
        {"dw", "init", "/src/hash.c"},   {"d1mw", "lookup", "/src/util.h"}, {"dlmw", "init", "/src/hash.c"}};
    for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++) {
        json_t *report = shell_json(0, CACHES " -n 1 --sort %s", firsts[i][0]);
        assert_string_equal(text_at(report, "functions.0.function"), firsts[i][1]);
        assert_string_equal(text_at(report, "functions.0.file"), firsts[i][2]);
    }
}

static void keeps_the_best_rows_of_many_with_ties_by_name(void **state) {
    (void)state;
    shell_ok("{ echo 'events: A'; seq 999 -1 100 | awk '{ print \"fn=f\" $1; print 1, $1 %% 7 }'; } >many");
    assert_string_equal(shell_ok("cprof report many -n 3 --format csv")->out,
                        "function,file,object,A\nf104,,,6\nf111,,,6\nf118,,,6\n");
}

static void filters_but_keeps_the_whole(void **state) {
    (void)state;
    const struct {
        const char *options;
        int64_t rest;
    } cases[] = {{"--focus merge", 2500},
                 {"--focus 'util\\.h'", 9500},
                 {"--focus libz", 8000},
                 {"--ignore libz --ignore '^init$'", 2400},
                 {"--focus sort.c --ignore init --by function", 2500},
                 {"--focus nothing", 10000}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_t *report = shell_json(0, CALLS " %s", cases[i].options);
        assert_int_equal(count_at(report, "totals.Ir"), 10000);
        assert_int_equal(count_at(report, "rest.Ir"), cases[i].rest);
    }
}

static void derives_metrics(void **state) {
    (void)state;
    json_t *report = shell_json(
        0, CACHES
        " --metric 'x = 2 * (dr - -Dw) / 4' --metric y=3*cycles --show cycles,l1_miss_rate,ll_misses,x,y");
    assert_int_equal(count_at(report, "totals.cycles"),
                     1000000 + 550170 + 185125 + 4 * (20 + 95004 + 1510) + 30 * (15 + 954 + 17));
    assert_int_equal(count_at(report, "totals.y"), 3 * count_at(report, "totals.cycles"));
    assert_int_equal(count_at(report, "totals.ll_misses"), 986);
    assert_true(fabs(json_number_value(member(report, "totals.l1_miss_rate")) - 100.0 * 96534 / 1735295) <
                1e-9);
    assert_true(json_number_value(member(report, "totals.x")) == 367647.5);

    write_file("own", "event: T = 2 S\nevent: S = cpu(ms) + 2 B : the sum\nevents: cpu(ms) B\nevent: B : "
                      "bees\nfn=f\n1 5 0\nfn=g\n1 1 7\n");
    report = shell_json(0, "cprof report own --sort s --metric 'r=cpu(ms)/B' --format json");
    assert_int_equal(count_at(report, "functions.0.costs.S"), 15);
    assert_true(json_is_null(member(report, "functions.1.costs.r")));
    const char *listed = shell_ok("cprof report own --list-events")->out;
    assert_contains(listed, "bees");
    assert_contains(listed, ": 2 S");
    assert_contains(listed, "the sum: cpu(ms) + 2 B");
    assert_lacks(listed, "cycles");
}

static void refuses_bad_metrics(void **state) {
    (void)state;
    const char *cases[][2] = {{"x", "NAME=EXPR"},
                              {"x=nope", "no event 'nope'"},
                              {"x=(Ir", "')'"},
                              {"x=Ir Ir", "an operator"},
                              {"ir=1", "already defined"},
                              {"x=Ir*9223372036854775807", "x overflows"},
                              {"x=99999999999999999999", "64 bits"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(shell_expect(2, CALLS " --metric '%s'", cases[i][0])->err, cases[i][1]);
    assert_contains(shell_expect(2, CALLS " --metric \"x=$(printf '(%%.0s' $(seq 9000))\"")->err,
                    "nests deeper");
}

static void lists_callers_and_callees(void **state) {
    (void)state;
    json_t *report = shell_json(0, CALLS " --callers merge --callees main");
    json_t *merge = function_row(report, "merge");
    assert_int_equal(count_at(merge, "inclusive.Ir"), 7500);
    assert_int_equal(count_at(merge, "calls"), 14);
    assert_int_equal(count_at(merge, "callers.0.per_call.Ir"), 3750);
    assert_int_equal(count_at(merge, "callers.1.calls"), 12);
    assert_true(json_is_null(member(merge, "callers.1.inclusive.Ir")));
    assert_int_equal(json_array_size(member(function_row(report, "main"), "callees")), 4);
    assert_contains(shell_expect(2, CALLS " --callers nothing")->err, "no function matches");
}

static void bounds_a_cycle_with_no_root_and_no_levels(void **state) {
    (void)state;
    write_file("cycle", "events: A\nfn=a\n1 10\ncfn=b\ncalls=5 1\n1 900\nfn=b\n1 20\ncfn=a\ncalls=4 1\n1 "
                        "700\ncfn=c\ncalls=1 1\n1 5\nfn=c\n1 5\nfn=d\n1 65\n");
    json_t *report = shell_json(4, "cprof report cycle --callees . --format json");
    assert_int_equal(count_at(function_row(report, "a"), "inclusive.A"), 35);
    assert_int_equal(count_at(function_row(report, "a"), "callees.0.inclusive.A"), 35);
    assert_contains(text_at(report, "notes.0"), "upper bounds");
}

static void finds_a_callee_that_is_named_without_its_file(void **state) {
    (void)state;
    write_file("php", "events: T\nfl=lib.php\nfn=g\n1 5\nfl=a.php\nfn=f\n1 1\ncfn=g\ncalls=1 0 0\n1 5\n");
    json_t *report = shell_json(0, "cprof report php --inclusive --format json");
    assert_int_equal(json_array_size(member(report, "functions")), 2);
    assert_int_equal(count_at(function_row(report, "g"), "calls"), 1);
}

static void walks_a_chain_100000_deep(void **state) {
    (void)state;
    json_t *report =
        shell_json(0, "seq 100000 | awk 'BEGIN { print \"events: A\" } { print \"fn=f\" $1 \"\\n1 1\" } "
                      "$1 < 100000 { print \"cfn=f\" $1 + 1 \"\\ncalls=1 1\\n1\", 100000 - $1 }' | cprof "
                      "report - --inclusive -n 2 --format json");
    assert_int_equal(count_at(report, "functions.1.inclusive.A"), 99999);
}

static void shows_source_and_says_what_is_wrong_with_it(void **state) {
    (void)state;
    shell_ok("mkdir -p tree/src && seq -f 'line %%g' 40 >tree/src/a.c && touch -d yesterday tree/src/a.c");
    write_file("lines", "events: A\nfl=/build/src/a.c\nfn=f\n10 5\n12 1\n30 7\n");
    assert_contains(shell_ok("cprof report lines --source f")->out, "/build/src/a.c is missing");
    json_t *report = shell_json(0, "cprof report lines --source f --source-dir tree --format json");
    assert_int_equal(json_array_size(member(report, "functions.0.lines")), 9 + 7);
    assert_string_equal(text_at(report, "functions.0.lines.3.source"), "line 10");
    assert_int_equal(count_at(report, "functions.0.lines.3.costs.A"), 5);
    assert_contains(
        shell_ok("touch -d tomorrow tree/src/a.c; cprof report lines --source f --source-dir tree")->out,
        "is newer than the profile");
}

static void keeps_other_files_out_of_shared_reports(void **state) {
    (void)state;
    shell_ok("mkdir inside && echo SECRET | tee outside inside/.env && ln -s ../outside inside/link");
    write_file("inside/p", "events: A\nfl=../outside\nfn=f\n1 5\nfl=link\nfn=f2\n1 5\nfl=.env\nfn=f3\n1 5\n");
    assert_lacks(shell_ok("cd inside && cprof report p --source f --format markdown")->out, "SECRET");
    assert_contains(shell_ok("cd inside && cprof report p --source f --format markdown --source-dir ..")->out,
                    "SECRET");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_in_every_way),
        cmocka_unit_test(joins_cachegrind_functions_by_name),
        cmocka_unit_test(sorts_by_each_event),
        cmocka_unit_test(keeps_the_best_rows_of_many_with_ties_by_name),
        cmocka_unit_test(filters_but_keeps_the_whole),
        cmocka_unit_test(derives_metrics),
        cmocka_unit_test(refuses_bad_metrics),
        cmocka_unit_test(lists_callers_and_callees),
        cmocka_unit_test(bounds_a_cycle_with_no_root_and_no_levels),
        cmocka_unit_test(finds_a_callee_that_is_named_without_its_file),
        cmocka_unit_test(walks_a_chain_100000_deep),
        cmocka_unit_test(shows_source_and_says_what_is_wrong_with_it),
        cmocka_unit_test(keeps_other_files_out_of_shared_reports),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
