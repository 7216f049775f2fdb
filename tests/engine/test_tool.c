/* The engine as Valgrind runs it: against the real Cachegrind, and across fork and exec. */
#include "programs/work.h"
#include "support/shell.h"

#include <signal.h>

#define ENGINE_DIR BUILD_DIR "/libexec/cprof"
/* Left to itself, Valgrind puts LD_PRELOAD last, just before the kernel's random bytes. The loader's strcspn
 * looks a few of those up in a table, which makes even Cachegrind's misses differ from run to run. */
#define VALGRIND                                                                                             \
    "env -i LD_PRELOAD= LAST=variable \"$(command -v valgrind)\" --command-line-only=yes --vgdb=no "
#define ENGINE VALGRIND "--tool=../../../../../../../..\"$BUILD\"/libexec/cprof/cprof "
#define CACHEGRIND VALGRIND "--tool=cachegrind "
#define USUAL_CACHES "--cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64"

static const char *const setups[] = {
    USUAL_CACHES,
    "--cache-sim=yes --I1=4096,1,32 --D1=6144,3,128 --LL=65536,4,64",
    "--cache-sim=yes --I1=256,4,64 --D1=512,8,64 --LL=49152,12,32",
    "--cache-sim=no --vex-guest-chase=no",
};

static void require_engine(void) {
    require_program("valgrind");
    if (!g_file_test(ENGINE_DIR "/cprof-amd64-linux", G_FILE_TEST_EXISTS))
        skip();
}

static void build(const char *name) {
    require_engine();
    shell_ok("test -e %s || cc -O2 -gdwarf-4 -D_GNU_SOURCE -pthread -o %s "
             "\"$ROOT\"/tests/engine/programs/%s.c -ldl",
             name, name, name);
}

/* One sorted row for each file, function and line that cost anything, then the summary. */
static void tabulate(const char *profile) {
    shell_ok(
        "LC_ALL=C awk '/^fl=/ { file = $0 } /^fn=/ { name = $0 } /^summary:/ { $1 = $1; print }"
        " /^[0-9]/ && $2 > 0 { for (i = 2; i <= NF; i++) sum[file \" \" name \" \" $1 \" column \" i] += $i }"
        " END { for (key in sum) if (sum[key] > 0) print key, sum[key] }' %s | LC_ALL=C sort > %s.rows",
        profile, profile);
}

/* Returns what the program printed, which must be the same too. */
static const char *check_like_cachegrind(const char *setup, const char *command, int status) {
    const Ran *stock =
        shell_expect(status, CACHEGRIND "%s --log-file=log --cachegrind-out-file=stock %s", setup, command);
    const Ran *fast =
        shell_expect(status, ENGINE "%s --log-file=log --cachegrind-out-file=fast %s", setup, command);
    assert_string_equal(fast->out, stock->out);
    tabulate("stock");
    tabulate("fast");
    shell_ok("test $(wc -l < fast.rows) -gt 10 && diff stock.rows fast.rows");
    return fast->out;
}

static void check_every_setup(const char *command, int status) {
    for (size_t i = 0; i < G_N_ELEMENTS(setups); i++)
        check_like_cachegrind(setups[i], command, status);
}

/* A column, from 1, summed over a function's lines in all the files that a pattern matches. */
static long cost(const char *files, const char *function, int column) {
    const Ran *ran = shell_ok("awk '/^fn=/ { wanted = $0 == \"fn=%s\" } /^[0-9]/ && wanted { sum += $%d }"
                              " END { print sum + 0 }' %s",
                              function, column + 1, files);
    return (long)g_ascii_strtoll(ran->out, NULL, 10);
}

static void assert_work(const char *files, const char *function, long times) {
    enum { COLUMN_DW = 7 };
    assert_int_equal(cost(files, function, COLUMN_DW), times * WORK_ROUNDS);
}

static void awkward_instructions_count_as_in_cachegrind(void **state) {
    (void)state;
    build("instructions");
    check_every_setup("./instructions", 0);
    assert_string_equal(shell_ok(ENGINE "--cachegrind-out-file=fast ./instructions")->out,
                        shell_ok("./instructions")->out);
}

static void signals_and_faults_count_as_in_cachegrind(void **state) {
    (void)state;
    build("faults");
    check_like_cachegrind(USUAL_CACHES, "./faults", 0);
    assert_work("fast", "work_in_handler", 1);
    check_every_setup("./faults fatally", 128 + SIGSEGV);
}

static void unloaded_and_generated_code_count_as_in_cachegrind(void **state) {
    (void)state;
    build("changing_code");
    shell_ok("for name in one two; do cc -O2 -gdwarf-4 -shared -fPIC -DWORK=$name -o $name.so"
             " \"$ROOT\"/tests/engine/programs/plugin.c; done");
    check_like_cachegrind("--cache-sim=no --vex-guest-chase=no", "./changing_code ./one.so ./two.so", 0);
    check_like_cachegrind(USUAL_CACHES, "./changing_code ./one.so ./two.so ./one.so", 0);
    assert_work("fast", "one", 2);
    assert_work("fast", "two", 1);
}

static void real_programs_count_as_in_cachegrind(void **state) {
    (void)state;
    require_engine();
    shell_ok("awk -v lines=2000 -f \"$ROOT\"/tests/bench/workloads/text.awk > text");
    check_every_setup("\"$(command -v cksum)\" text", 0);
    check_every_setup("\"$(command -v sed)\" -E 's/([aeiou])(.)/\\2\\1/;300q' text", 0);
    require_program("c++");
    shell_ok("c++ -O2 -gdwarf-4 -o containers \"$ROOT\"/tests/bench/workloads/containers.cpp");
    check_like_cachegrind(USUAL_CACHES, "./containers", 0);
}

static void hermetic_reports_are_the_same_under_both_engines(void **state) {
    (void)state;
    build("instructions");
    shell_ok("for engine in fast cachegrind; do"
             " cprof cache --engine $engine --hermetic --by line --format csv -q ./instructions > "
             "$engine.csv || exit;"
             " done; grep -q instructions.c fast.csv && diff cachegrind.csv fast.csv");
}

static void large_mappings_lie_where_cachegrind_puts_them(void **state) {
    (void)state;
    build("large_mapping");
    assert_contains(check_like_cachegrind(USUAL_CACHES, "./large_mapping", 0), "0x");
}

static void threads_are_all_counted(void **state) {
    (void)state;
    build("threads");
    shell_ok(ENGINE "--cachegrind-out-file=fast ./threads");
    shell_ok(CACHEGRIND USUAL_CACHES " --cachegrind-out-file=stock ./threads");
    assert_work("fast", "work", 4);
    for (int column = 1; column <= 7; column += 3)
        assert_int_equal(cost("fast", "work", column), cost("stock", "work", column));
}

static void one_core_and_many_runs_at_once_change_nothing(void **state) {
    (void)state;
    build("faults");
    require_program("taskset");
    shell_ok("taskset -c \"$(taskset -cp $$ | sed 's/.*[ ,-]//')\" " ENGINE
             "--log-file=log --cachegrind-out-file=alone ./faults");
    shell_ok("for i in $(seq 32); do " ENGINE
             "--log-file=log.$i --cachegrind-out-file=crowd.$i ./faults & done;"
             " wait; for i in $(seq 32); do cmp alone crowd.$i || exit; done");
}

static void run_processes(const char *action, int status) {
    build("processes");
    shell_expect(status,
                 "rm -f out.*; " ENGINE "--trace-children=yes --cachegrind-out-file=out.%%p ./processes %s",
                 action);
}

static void children_start_from_zero(void **state) {
    (void)state;
    static const char *const actions[] = {"fork", "raw-fork", "spawn"};
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        run_processes(actions[i], 0);
        assert_work("out.*", "work_before", 1);
        assert_work("out.*", "work_in_child", 1);
        assert_work("out.*", "work_after", 1);
    }
}

static void work_before_an_exec_is_kept(void **state) {
    (void)state;
    static const char *const actions[] = {"exec", "fexecve"};
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        run_processes(actions[i], 0);
        assert_work("out.*.1", "work_before", 1);
        assert_work("out.*", "work_before", 1);
        assert_work("out.*", "work_in_child", 1);
    }
}

static void failed_execs_lose_and_double_nothing(void **state) {
    (void)state;
    run_processes("failed-exec", 0);
    assert_string_equal(shell_ok("ls out.* | wc -l")->out, "2\n");
    shell_ok("cat out.* | sed '/^summary:/d' > fast; " CACHEGRIND USUAL_CACHES
             " --cachegrind-out-file=stock ./processes failed-exec && sed -i '/^summary:/d' stock");
    tabulate("fast");
    tabulate("stock");
    assert_work("fast", "work_before", 1);
    shell_ok("diff stock.rows fast.rows");
}

static void the_second_thread_is_invisible(void **state) {
    (void)state;
    run_processes("look", 0);
    assert_work("out.*", "work_after", 1);
}

/* The run's output is a pipe, which a surviving helper would hold open for ever. */
static void nothing_outlives_a_killed_program(void **state) {
    (void)state;
    run_processes("killed", 128 + SIGKILL);
    assert_work("out.*", "work_before", 0);
}

static void the_file_is_cachegrinds(void **state) {
    (void)state;
    build("large_mapping");
    check_like_cachegrind(setups[1], "./large_mapping one two", 0);
    shell_ok("for file in stock fast; do head -n 5 $file | sed 's/ *$//' > $file.head; done; diff stock.head "
             "fast.head");
    shell_ok(ENGINE "--cache-sim=no --cachegrind-out-file=fast ./large_mapping 'two\nlines'");
    assert_string_equal(shell_ok("head -n 2 fast")->out, "cmd: ./large_mapping two lines\nevents: Ir\n");
    assert_contains(shell_ok("cg_annotate fast")->out, "PROGRAM TOTALS");
}

static void a_failed_write_leaves_no_summary(void **state) {
    (void)state;
    build("large_mapping");
    const Ran *ran =
        shell_ok("ulimit -f 4; trap '' XFSZ; " ENGINE "--cachegrind-out-file=cut ./large_mapping");
    assert_contains(ran->err, "cannot write the profile");
    shell_expect(1, "grep summary: cut");
}

static void impossible_options_are_refused(void **state) {
    (void)state;
    require_engine();
    assert_contains(shell_expect(1, ENGINE "--D1=49152,8,64 /bin/true")->err, "number of sets");
    assert_contains(shell_expect(1, ENGINE "--LL=8388608,16 /bin/true")->err, "SIZE,ASSOCIATIVITY,LINE_SIZE");
    assert_contains(shell_expect(1, ENGINE "--branch-sim=yes /bin/true")->err, "--branch-sim=yes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(awkward_instructions_count_as_in_cachegrind),
        cmocka_unit_test(signals_and_faults_count_as_in_cachegrind),
        cmocka_unit_test(unloaded_and_generated_code_count_as_in_cachegrind),
        cmocka_unit_test(real_programs_count_as_in_cachegrind),
        cmocka_unit_test(hermetic_reports_are_the_same_under_both_engines),
        cmocka_unit_test(large_mappings_lie_where_cachegrind_puts_them),
        cmocka_unit_test(threads_are_all_counted),
        cmocka_unit_test(one_core_and_many_runs_at_once_change_nothing),
        cmocka_unit_test(children_start_from_zero),
        cmocka_unit_test(work_before_an_exec_is_kept),
        cmocka_unit_test(failed_execs_lose_and_double_nothing),
        cmocka_unit_test(the_second_thread_is_invisible),
        cmocka_unit_test(nothing_outlives_a_killed_program),
        cmocka_unit_test(the_file_is_cachegrinds),
        cmocka_unit_test(a_failed_write_leaves_no_summary),
        cmocka_unit_test(impossible_options_are_refused),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
