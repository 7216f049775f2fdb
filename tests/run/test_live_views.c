/* A run records what its view needs. */
#include "support/profile.h"

static void counts_inside_one_function(void **state) {
    (void)state;
    json_t *report = shell_json(0, "cprof call --only parse --format json ./subject spin=77 parse parse");
    assert_int_equal(cost_of(report, "spin", "Ir"), 2 * (SPIN(100) + SPIN(4000)));
    assert_int_equal(json_array_size(member(report, "functions")), 3);
    report =
        shell_json(0, "cprof cache --engine callgrind --only ping --format json ./subject ping=3 spin=77");
    assert_int_equal(cost_of(report, "spin", "Ir"), 4 * SPIN(100) + 3 * SPIN(10));
    assert_contains(text_at(report, "notes.0"), "Callgrind's cache simulator");
    assert_contains(shell_expect(4, "cprof call --only 'pars*' ./subject parse")->err, "never ran");
}

static void counts_inside_overloads_lambdas_and_templates(void **state) {
    (void)state;
    shell_ok("g++ -g \"$ROOT/fixtures/programs/names.cpp\" -o names");
    json_t *whole = shell_json(0, "cprof call --inclusive --format json ./names");
    const char *cases[][2] = {{"app::parse", "app::parse(int)"},
                              {"app::parse(int)", "app::parse(int)"},
                              {"app::parse(char)", "app::parse(char)"},
                              {"app::alone", "app::alone(char const*)"},
                              {"app::twice<int>", "int app::twice<int>(int)"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(
            count_at(shell_json(0, "cprof call --only '%s' --format json ./names", cases[i][0]), "totals.Ir"),
            count_at(function_row(whole, cases[i][1]), "inclusive.Ir"));
    assert_int_equal(json_array_size(member(
                         shell_json(0, "cprof call --only app::twice --format json ./names"), "functions")),
                     2);
}

static void counts_recursion_once(void **state) {
    (void)state;
    json_t *report = shell_json(0, "cprof call --inclusive --format json ./subject fib=15 ping=5");
    json_t *fib = function_row(report, "fib");
    assert_int_equal(count_at(fib, "calls"), 1973);
    assert_int_equal(count_at(fib, "inclusive.Ir"), count_at(fib, "costs.Ir"));
    int64_t cycle =
        cost_of(report, "ping", "Ir") + cost_of(report, "pong", "Ir") + 6 * SPIN(100) + 5 * SPIN(10);
    assert_int_equal(count_at(function_row(report, "ping"), "inclusive.Ir"), cycle);
    assert_in_range(count_at(function_row(report, "pong"), "inclusive.Ir"), cycle - SPIN(100) - 20,
                    cycle - SPIN(100));
    assert_int_equal(count_at(report, "functions.0.inclusive.Ir"), count_at(report, "totals.Ir"));
}

static void shows_callers(void **state) {
    (void)state;
    json_t *report = shell_json(0, "cprof cache --callers '^spin$' --format json ./subject parse parse");
    assert_string_equal(text_at(report, "functions.0.callers.0.function"), "parse_inner");
    assert_int_equal(count_at(report, "functions.0.callers.0.calls"), 2);
    assert_int_equal(count_at(report, "functions.0.callers.0.inclusive.Ir"), 2 * SPIN(4000));
}

static void shows_source(void **state) {
    (void)state;
    const char *commands[] = {"call", has_fast_engine() ? "cache" : "cache --engine cachegrind"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const char *table = shell_ok("cprof %s --source '^divide' ./subject divide=3", commands[i])->out;
        assert_contains(table, "sink = sink / by;");
        assert_contains(table, "static void *worker");
        assert_lacks(table, "note:");
    }
}

static void simulates_what_an_event_needs(void **state) {
    (void)state;
    json_t *report =
        shell_json(0, "cprof call --show cycles,branch_misses --format json ./subject spin=900000");
    assert_true(cost_of(report, "spin", "cycles") > SPIN(900000));
    assert_in_range(cost_of(report, "spin", "branch_misses"), 1, 50);
}

static void refuses_before_the_program_starts(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"cache --sort nope", "no event 'nope'"},
        {"cache --engine cachegrind --inclusive", "; use --engine "},
        {"call --engine cachegrind --only main", "; use --engine "},
        {"call --reader annotate --by line", "--reader raw"},
        {"call --only a --region b", "one of them"},
        {"call --inclusive --by line", "--by line"},
        {"call --focus '('", "not a regular expression"},
        {"call --metric 'x=Ir+'", "at the end"},
        {"call --limit Ir=+1%", "--baseline"},
        {"call --baseline absent.prof", "absent.prof"},
        {"call -o no/such/folder", "cannot write"},
        {"call -o subject", "would replace"},
        {"call --save a -o ./a", "both go to"},
        {"cache --format folded --sort l1_miss_rate", "does not add up"},
        {"regions --by line", "--by thread"},
        {"regions --save x", "does not apply"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Ran *ran = shell_expect(2, "cprof %s ./subject say=STARTED", cases[i][0]);
        assert_contains(ran->err, cases[i][1]);
        assert_lacks(ran->err, "STARTED");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_inside_one_function),
        cmocka_unit_test(counts_inside_overloads_lambdas_and_templates),
        cmocka_unit_test(counts_recursion_once),
        cmocka_unit_test(shows_callers),
        cmocka_unit_test(shows_source),
        cmocka_unit_test(simulates_what_an_event_needs),
        cmocka_unit_test(refuses_before_the_program_starts),
    };
    return cmocka_run_group_tests(tests, subject_setup, scratch_teardown);
}
