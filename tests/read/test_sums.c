/* What a sum of files is called, and when it may count work twice. */
#include "support/profile.h"

static int setup(void **state) {
    int status = scratch_setup(state);
    shell_ok("cc \"$ROOT/fixtures/programs/fork_once.c\" -o forker");
    return status;
}

static const char *command_of(const char *files) {
    return text_at(shell_json(0, "cprof report %s --format json", files), "command");
}

static void names_a_sum_after_its_programs(void **state) {
    (void)state;
    shell_ok("for n in a b c d e; do printf 'cmd: %%s x\\nevents: A\\nfn=f\\n1 1\\n' $n >$n; done; tail -n "
             "+2 a >nameless");
    assert_string_equal(command_of("a a"), "a x");
    assert_string_equal(command_of("a b a"), "a x + b x");
    assert_string_equal(command_of("a b c d e"), "a x + b x + c x + 2 more");
    assert_string_equal(command_of("a nameless"), "a x + unnamed");
    assert_null(command_of("nameless nameless"));
    assert_non_null(json_object_get(shell_json(0, "cprof report a b --format bencher"), "a + b"));
    shell_ok("cprof report a --name 'small input' --save one && cprof report b --name large --save two");
    assert_non_null(
        json_object_get(shell_json(0, "cprof report one two --format bencher"), "small input + large"));
}

static void doubts_a_parent_with_its_forked_child(void **state) {
    (void)state;
    const char *tools[] = {"callgrind", "cachegrind"};
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        shell_ok("rm -f out.*; valgrind -q --tool=%s --%s-out-file=out.%%p ./forker fork", tools[i],
                 tools[i]);
        assert_contains(shell_expect(4, "cprof report out.* --limit Ir=99999999")->err, "forked child");
        shell_ok("for file in out.*; do cprof report $file $file || exit; done");
        shell_ok("rm out.*; for n in 1 500; do ROUNDS=$n valgrind -q --tool=%s --%s-out-file=out.%%p "
                 "./forker; done; "
                 "cprof report out.*",
                 tools[i], tools[i]);
    }
}

static void doubts_a_fork_between_two_dumps(void **state) {
    (void)state;
    const char *run = "valgrind -q --tool=callgrind --callgrind-out-file=out.%p --dump-before=main";
    shell_ok("rm -f out.*; %s ./forker fork", run);
    assert_contains(shell_expect(4, "cprof report out.*")->err, "forked child");
    shell_ok("rm out.*; for n in 1 500; do ROUNDS=$n %s ./forker; done; cprof report out.*", run);
}

/* The pipe makes the shell wait for the child too. */
static void doubts_a_fork_by_a_bare_system_call(void **state) {
    (void)state;
#ifndef __x86_64__
    skip();
#endif
    const struct {
        const char *flags;
        const char *tool;
        int status;
    } cases[] = {{"-O0", "callgrind", 4},
                 {"-O2", "cachegrind", 4},
                 {"-O2 -DINLINE", "callgrind", 4},
                 {"-O2 -DCALL=SYS_gettid", "cachegrind", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        shell_ok("rm -f out.*; cc %s \"$ROOT/fixtures/programs/bare_fork.c\" -o bare", cases[i].flags);
        for (int run = 0; run < (cases[i].status ? 1 : 2); run++)
            shell_ok("valgrind -q --tool=%s --%s-out-file=out.%%p ./bare | cat", cases[i].tool,
                     cases[i].tool);
        shell_expect(cases[i].status, "cprof report out.*");
    }
}

static void sums_the_files_that_it_kept(void **state) {
    (void)state;
    const char *engines[] = {"callgrind", "fast"};
    for (size_t i = 0; i < (has_fast_engine() ? 2 : 1); i++) {
        int64_t total = 0;
        for (int rounds = 1; rounds <= 2; rounds++)
            total += count_at(
                shell_json(0, "ROUNDS=%d cprof call --engine %s --keep=%s --format json -- ./forker fork",
                           rounds, engines[i], engines[i]),
                "totals.Ir");
        assert_int_equal(count_at(shell_json(0, "cprof report %s/* --format json", engines[i]), "totals.Ir"),
                         total);
    }
}

static void refuses_samples_with_counts(void **state) {
    (void)state;
    write_file("counts", "events: c\nfn=f\n1 1\n");
    write_file("samples", "a 1 1.0: 5 c: 1 f+0x1 (/a)\n");
    assert_contains(shell_expect(2, "cprof report counts samples")->err, "perf's samples");
    assert_contains(shell_expect(2, "cprof report samples counts")->err, "perf's samples");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_a_sum_after_its_programs),
        cmocka_unit_test(doubts_a_parent_with_its_forked_child),
        cmocka_unit_test(doubts_a_fork_between_two_dumps),
        cmocka_unit_test(doubts_a_fork_by_a_bare_system_call),
        cmocka_unit_test(sums_the_files_that_it_kept),
        cmocka_unit_test(refuses_samples_with_counts),
    };
    return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
