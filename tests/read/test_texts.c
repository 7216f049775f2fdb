/* Saved annotate text, and the text of `perf script`. */
#include "support/profile.h"

#define FIXTURE(name) "\"$ROOT/fixtures/" name "\""

static void reads_both_cg_annotate_layouts(void **state) {
    (void)state;
    json_t *raw = shell_json(0, "cprof report --format json -n 4 " FIXTURE("small.cachegrind"));
    const char *layouts[] = {"perl", "python"};
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        /* Their default threshold cuts the three smallest rows. */
        json_t *text =
            shell_json(0, "cprof report --format json \"$ROOT/fixtures/cg_annotate-%s.txt\"", layouts[i]);
        const char *same[] = {"totals", "functions", "rest", "command", "profiler", "setup"};
        for (size_t key = 0; key < G_N_ELEMENTS(same); key++)
            assert_true(json_equal(member(raw, same[key]), member(text, same[key])));
        assert_int_equal(count_at(text, "rest.Ir"), 1000);
    }
}

static void reads_callgrind_annotate_with_a_tree(void **state) {
    (void)state;
    assert_string_equal(shell_ok("cprof report " FIXTURE("callgrind_annotate.txt"))->out,
                        shell_ok("cprof report " FIXTURE("small.callgrind"))->out);
}

static void refuses_inclusive_text(void **state) {
    (void)state;
    assert_contains(shell_expect(2, "perl \"$(command -v callgrind_annotate)\" --inclusive=yes " FIXTURE(
                                        "small.callgrind") " | cprof report -")
                        ->err,
                    "--inclusive");
}

static void refuses_views_that_text_cannot_give(void **state) {
    (void)state;
    assert_contains(shell_expect(2, "cprof report --inclusive " FIXTURE("callgrind_annotate.txt"))->err,
                    "no calls");
    assert_contains(shell_expect(2, "cprof report --by line " FIXTURE("cg_annotate-perl.txt"))->err,
                    "no line numbers");
    assert_contains(shell_expect(2, "cprof report --limit init:Ir=5 " FIXTURE("cg_annotate-perl.txt"))->err,
                    "threshold");
}

static void splits_file_from_function(void **state) {
    (void)state;
    const char *rows[][3] = {
        {"C:\\x\\a.php:A::b", "C:\\x\\a.php", "A::b"},
        {"php:internal:php::sleep", "php:internal", "php::sleep"},
        {"/a:b/c.c:f [/o]", "/a:b/c.c", "f"},
        {"a.go:line2000 [1/2]", "a.go", "line2000 [1/2]"},
        {"vector:f[abi:cxx11]() [clone .cold] [/o]", "vector", "f[abi:cxx11]() [clone .cold]"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text =
            g_strdup_printf("Profile data file 'x'\nEvents shown: A\n5 (100.0%%)  PROGRAM TOTALS\nA  "
                            "file:function\n--------\n5 ( 6.36%%)  %s\n",
                            rows[i][0]);
        write_file("text", text);
        assert_string_equal(
            text_at(function_row(shell_json(0, "cprof report text --format json"), rows[i][2]), "file"),
            rows[i][1]);
    }
}

static void reads_perf_call_chains(void **state) {
    (void)state;
    json_t *report = shell_json(0, "cprof report --inclusive --format json " FIXTURE("small.perf"));
    assert_int_equal(count_at(report, "totals.cycles"), 4500);
    assert_int_equal(count_at(report, "totals.page-faults"), 7);
    assert_int_equal(count_at(function_row(report, "merge"), "inclusive.cycles"), 4000);
    assert_int_equal(count_at(function_row(report, "main"), "inclusive.cycles"), 4500);
    assert_true(json_is_null(member(function_row(report, "merge"), "calls")));
    assert_string_equal(text_at(function_row(report, "std::vector<int>::at(unsigned long) const"), "object"),
                        "/opt/my libs (old)/libx.so");
    report = shell_json(0, "cprof report --by thread --format json " FIXTURE("small.perf"));
    assert_int_equal(count_at(find_row(report, "program", "shop worker"), "thread"), 42);
}

static void reads_flat_perf_samples(void **state) {
    (void)state;
    write_file("flat", "      gzip  7/8   1.000001:  250 cpu-clock:ppp:  55a0 zip+0x1 (/bin/gzip)\n"
                       "      gzip  7/8   1.000002:  300 cpu-clock:ppp:  55a0 zip+0x1 (/bin/gzip)\n"
                       "      gzip  7/8   1.000003:  100 cpu-clock:ppp:  55b0 [unknown] (/bin/gzip)\n");
    json_t *report = shell_json(0, "cprof report flat --by instruction --format json");
    assert_string_equal(text_at(report, "functions.0.address"), "0x55a0");
    assert_int_equal(count_at(report, "functions.0.costs.cpu-clock"), 550);
    assert_null(text_at(report, "functions.1.function"));
    assert_contains(shell_expect(2, "cprof report flat --inclusive")->err, "perf record -g");
    assert_contains(shell_expect(2, "echo oops >>flat; cprof report flat")->err, "flat:4:");
}

static void refuses_text_that_it_would_misread(void **state) {
    (void)state;
    assert_contains(shell_expect(2, "cat " FIXTURE("cg_annotate-python.txt") " " FIXTURE(
                                        "cg_annotate-perl.txt") " | cprof report -")
                        ->err,
                    "a second report");
    assert_contains(shell_expect(2, "sed 's/^Trigger.*/Timerange: Basic block 70 - 90/' " FIXTURE(
                                        "callgrind_annotate.txt") " | cprof report -")
                        ->err,
                    "not the first");
    assert_contains(shell_expect(2, "echo 'a 1 1.0: 5 cycles: 1234 f+0x1' | cprof report -")->err,
                    "default fields");
}

static void keeps_perf_profiles_comparable(void **state) {
    (void)state;
    write_file("user",
               "a 1 1.0: 5 cycles:u: \n\t10 leaf+0x1 (inlined)\n\t10 f+0x1 (/a)\n\t20 main+0x1 (/a)\n");
    write_file("all", "a 1 1.0: 5 cycles: 10 f+0x1 (/a)\n");
    assert_int_equal(cost_of(shell_json(0, "cprof report user --format json"), "f", "cycles"), 5);
    assert_contains(shell_expect(2, "cprof diff all user --limit cycles=+1%%")->err, "user space");
    assert_contains(shell_expect(2, "cprof report " FIXTURE("small.perf") " user")->err,
                    "user has no page-faults");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_both_cg_annotate_layouts),
        cmocka_unit_test(reads_callgrind_annotate_with_a_tree),
        cmocka_unit_test(refuses_inclusive_text),
        cmocka_unit_test(refuses_views_that_text_cannot_give),
        cmocka_unit_test(splits_file_from_function),
        cmocka_unit_test(reads_perf_call_chains),
        cmocka_unit_test(reads_flat_perf_samples),
        cmocka_unit_test(refuses_text_that_it_would_misread),
        cmocka_unit_test(keeps_perf_profiles_comparable),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
