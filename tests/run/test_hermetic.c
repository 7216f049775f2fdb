/* --hermetic and --runs. */
#include "support/profile.h"

#include <string.h>

#define RUN "cprof cache --hermetic --format json -o $TOP/out.json"
#define STEPS " say=hello cat sweep"

static json_t *counts_of(const char *line) {
    shell_ok("TOP=$PWD; export TOP; rm -f out.json; %s", line);
    return shell_json(0, "cat out.json");
}

static void repeats_all_nine_counts(void **state) {
    (void)state;
    require_program("script");
    shell_ok("mkdir -p a/much/deeper/folder other-tmp && cp subject a/much && ln -s \"$PWD\" link && ln -s "
             "../subject a/subject && : >empty");
    const char *variations[] = {
        "env -i \"PATH=$PATH\" " RUN " ./subject" STEPS,
        "env $(seq -f V%g=some_value 50) " RUN " ./subject" STEPS,
        "BIG=$(seq 9000) " RUN " ./subject" STEPS,
        "LC_ALL=C.UTF-8 LANG=de_DE.UTF-8 " RUN " ./subject" STEPS,
        "TZ=Asia/Tokyo HOME=/nowhere " RUN " ./subject" STEPS,
        "LD_LIBRARY_PATH=/no/such MALLOC_PERTURB_=7 " RUN " ./subject" STEPS,
        "GLIBC_TUNABLES=glibc.malloc.tcache_count=0 " RUN " ./subject" STEPS,
        "TMPDIR=$PWD/other-tmp " RUN " ./subject" STEPS,
        RUN " \"$PWD/subject\"" STEPS,
        RUN " ./a/../././subject" STEPS,
        RUN " link/subject" STEPS,
        RUN " a/subject" STEPS,
        RUN " a/much/subject" STEPS,
        "mkdir -p a/bin a/lib && cp subject a/bin && " RUN " a/bin/subject" STEPS,
        "PATH=$PWD:$PATH " RUN " subject" STEPS,
        "cd a/much/deeper/folder && " RUN " ../../../../subject" STEPS,
        "cd / && " RUN " \"$TOP/subject\"" STEPS,
        RUN " ./subject" STEPS " >/dev/null 2>&1",
        RUN " ./subject" STEPS " >log <empty",
        "true | " RUN " ./subject" STEPS " | cat",
        RUN " -q ./subject" STEPS " <&- 7<empty",
        "trap '' INT PIPE; ulimit -n 64; umask 77; " RUN " ./subject" STEPS,
        "printf '\\4' | script -qec '" RUN " ./subject" STEPS "' /dev/null",
    };
    json_t *first = counts_of(RUN " ./subject" STEPS);
    for (size_t i = 0; i < G_N_ELEMENTS(variations); i++) {
        json_t *other = counts_of(variations[i]);
        if (!json_equal(member(first, "totals"), member(other, "totals")) ||
            !json_equal(member(first, "functions"), member(other, "functions")))
            fail_msg("the counts differ under: %s", variations[i]);
    }
}

static void would_differ_without_it(void **state) {
    (void)state;
    int64_t plain = count_at(shell_json(0, "cprof call --format json ./subject"), "totals.Ir");
    assert_true(plain != count_at(shell_json(0, "env $(seq -f V%%g=x 50) cprof call --format json ./subject"),
                                  "totals.Ir"));
}

static void reads_a_pipe_as_it_reads_a_file(void **state) {
    (void)state;
    json_t *from_file = counts_of("seq 5000 >numbers; " RUN " ./subject cat <numbers");
    json_t *from_pipe = counts_of("{ seq 1234; sleep 0.7; seq 1235 5000; } | " RUN " ./subject cat");
    assert_true(json_equal(member(from_file, "totals"), member(from_pipe, "totals")));
}

static void gives_a_small_environment(void **state) {
    (void)state;
    const char *env =
        shell_ok(
            "SECRET=1 PASSED=2 cprof call --hermetic --env PASSED --env SET=3 --env UNSET -o report.txt env")
            ->out;
    assert_lacks(env, "SECRET");
    assert_lacks(env, "UNSET");
    assert_lacks(env, "GLIBCXX_FORCE_NEW");
    assert_contains(env, "PASSED=2\n");
    assert_contains(env, "SET=3\n");
    assert_contains(env, "PYTHONHASHSEED=0\n");
}

static void pins_the_string_routines(void **state) {
    (void)state;
#ifndef __x86_64__
    skip();
#endif
    const char *table = shell_ok("cprof call --hermetic -n 0 ./subject say=hello child=system")->out;
    assert_contains(table, "_sse2");
    assert_lacks(table, "_avx");
    assert_lacks(table, "_sse4");
}

static void fixes_perls_hash_seed(void **state) {
    (void)state;
    require_program("perl");
    json_t *report = shell_json(0, "cprof call --hermetic --runs 2 --format json -- perl -e '%%h = map { $_, "
                                   "1 } 1..500; @k = sort keys %%h'");
    assert_int_equal(count_at(report, "runs.totals.Ir.min"), count_at(report, "runs.totals.Ir.max"));
    assert_int_equal(json_array_size(member(report, "runs.varying")), 0);
}

static void reports_the_median_run_and_what_varies(void **state) {
    (void)state;
    write_file("vary.sh", "#!/bin/sh\nread next rest <queue\necho $rest >queue\nexec ./subject spin=$next\n");
    json_t *report = shell_json(
        0, "chmod +x vary.sh; echo 900000 100000 500000 >queue; cprof call --runs 3 --format json ./vary.sh");
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(500000));
    assert_string_equal(text_at(report, "runs.varying.0.function"), "spin");
    assert_int_equal(count_at(report, "runs.varying.0.min"), SPIN(100000));
    assert_int_equal(count_at(report, "runs.varying.0.max"), SPIN(900000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeats_all_nine_counts),
        cmocka_unit_test(would_differ_without_it),
        cmocka_unit_test(reads_a_pipe_as_it_reads_a_file),
        cmocka_unit_test(gives_a_small_environment),
        cmocka_unit_test(pins_the_string_routines),
        cmocka_unit_test(fixes_perls_hash_seed),
        cmocka_unit_test(reports_the_median_run_and_what_varies),
    };
    return cmocka_run_group_tests(tests, subject_setup, scratch_teardown);
}
