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
        {"vector:f[abi:cxx11]() [clone .isra.0] [/o]", "vector", "f[abi:cxx11]() [clone .isra.0]"}};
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

static void joins_recursion_without_the_first_header(void **state) {
    (void)state;
    write_file("text", "rofile data fi\nTimerange: Basic block 0 - 9\nProfiled target: a\nEvents shown: Ir\n"
                       "12  PROGRAM TOTALS\nIr  file:function\n--------\n7  a.c:f'2\n5  a.c:f\n");
    assert_int_equal(cost_of(shell_json(0, "cprof report text --format json"), "f", "Ir"), 12);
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
    assert_string_equal(text_at(report, "functions.1.function"), "[gzip]");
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
    assert_contains(shell_expect(2, "printf 'a 1 1.0: 5 c:\\n\\t10 f+0x1' | cprof report -")->err, "neither");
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

static void reads_any_thread_name_with_or_without_times(void **state) {
    (void)state;
    const char *names[] = {"#1 io", "", "worker 7", "12", "a 1 b:", "# x"};
    const char *layouts[] = {"%s 11 5.000002: 900 c:\n\t12 f+0x1 (/a)\n\n",
                             "%16s 11 [003] 5.000002: 900 c: 12 f+0x1 (/a)\n",
                             "%s 11   900 c: \n\t12 f+0x1 (/a)\n\n", "%16s 10/11 900 c:u: 12 f+0x1 (/a)\n"};
    for (size_t name = 0; name < G_N_ELEMENTS(names); name++) {
        for (size_t layout = 0; layout < G_N_ELEMENTS(layouts); layout++) {
            json_t *report = shell_json(0,
                                        "{ echo '# cmdline : perf record'; printf '%s' '%s' '%s'; } | cprof "
                                        "report - --by thread --format json",
                                        layouts[layout], names[name], names[name]);
            assert_int_equal(count_at(report, "functions.0.costs.c"), 1800);
            assert_int_equal(count_at(report, "functions.0.thread"), 11);
            const char *program = text_at(report, "functions.0.program");
            assert_string_equal(program ? program : "", names[name]);
        }
    }
}

static void keeps_one_event_with_other_modifiers_apart(void **state) {
    (void)state;
    write_file("both", "a 1 1.0: 4 c:u: 1 f+0x1 (/a)\na 1 1.1: 10 c: 1 f+0x1 (/a)\n");
    json_t *report = shell_json(0, "tac both | cprof report both - --format json");
    assert_int_equal(count_at(report, "totals.c"), 20);
    assert_int_equal(count_at(report, "totals.c:u"), 8);
    shell_expect(2, "head -n 1 both | cprof report both -");
    shell_expect(2, "tail -n 1 both | cprof report - both");
    shell_ok("sed 's/ c: / d: /' both >restricted; sed 's/c:u/c/' restricted >whole");
    assert_contains(shell_expect(2, "cprof diff whole restricted --limit c=+1%%")->err, "but c:u");
}

static void reads_perfs_source_lines(void **state) {
    (void)state;
    write_file("p", "  a 1 1.0: 4 c: 1 f+0x1 (/a)\n  a.c:7\n  a 1 1.1: 3 c: f1 g+0x1 ([kernel.kallsyms])\n  "
                    "[kernel.kallsyms][f1]\n");
    json_t *report = shell_json(0, "cprof report p --by line --format json");
    assert_int_equal(count_at(report, "totals.c"), 7);
    assert_string_equal(text_at(report, "functions.0.file"), "a.c");
    assert_int_equal(count_at(report, "functions.0.line"), 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_both_cg_annotate_layouts),
        cmocka_unit_test(reads_callgrind_annotate_with_a_tree),
        cmocka_unit_test(refuses_inclusive_text),
        cmocka_unit_test(refuses_views_that_text_cannot_give),
        cmocka_unit_test(splits_file_from_function),
        cmocka_unit_test(joins_recursion_without_the_first_header),
        cmocka_unit_test(reads_perf_call_chains),
        cmocka_unit_test(reads_flat_perf_samples),
        cmocka_unit_test(refuses_text_that_it_would_misread),
        cmocka_unit_test(keeps_perf_profiles_comparable),
        cmocka_unit_test(reads_any_thread_name_with_or_without_times),
        cmocka_unit_test(keeps_one_event_with_other_modifiers_apart),
        cmocka_unit_test(reads_perfs_source_lines),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
