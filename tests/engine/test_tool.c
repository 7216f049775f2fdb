/* The engine against the real Cachegrind, line by line, and across fork and exec. */
#include "programs/work.h"
#include "support/profile.h"

#include <string.h>

#define FAST "cprof cache --engine fast "

static const char *const setups[] = {
    "--branches",
    "--cache-size I1=4096,1,32 --cache-size D1=6144,3,128 --cache-size LL=65536,4,64",
    "--cache-size I1=256,4,64 --cache-size D1=512,8,64 --cache-size LL=49152,12,32",
};

enum { PROGRAM_FAILED = 3 };

static void build(const char *name) {
    if (!has_fast_engine())
        skip();
    shell_ok("test -e %s || cc -O2 -gdwarf-4 -D_GNU_SOURCE -pthread -o %s "
             "\"$ROOT\"/tests/engine/programs/%s.c -ldl",
             name, name, name);
}

/* Leaves the engine's rows in NAME.json, and gives what the program printed. */
static const char *count_lines(const char *engine, const char *options, const char *command, int status) {
    return shell_expect(status,
                        "cprof cache --engine %s --hermetic --by line --format json -o %s.json %s -- %s",
                        engine, engine, options, command)
        ->out;
}

static const json_t *last_report(void) {
    return shell_json(0, "cat fast.json");
}

/* What else the engine records must change no count. */
static const char *check_like_cachegrind(const char *setup, const char *command, int status) {
    const char *printed = count_lines("cachegrind", setup, command, status);
    const json_t *stock = shell_json(0, "cat cachegrind.json");
    assert_string_equal(count_lines("fast", setup, command, status), printed);
    assert_true(json_equal(member(last_report(), "functions"), member(stock, "functions")));
    g_autofree char *with_stacks = g_strconcat(setup, " --stacks --limit Ir=9000000000", NULL);
    assert_string_equal(count_lines("fast", with_stacks, command, status), printed);
    assert_same_costs(last_report(), stock);
    return printed;
}

static void check_every_setup(const char *command, int status) {
    for (size_t i = 0; i < G_N_ELEMENTS(setups); i++)
        check_like_cachegrind(setups[i], command, status);
}

static void assert_work(const json_t *report, const char *function, int64_t times) {
    assert_int_equal(cost_of(report, function, "Dw"), times * WORK_ROUNDS);
}

static void awkward_instructions_count_as_in_cachegrind(void **state) {
    (void)state;
    build("instructions");
    check_every_setup("./instructions", 0);
    assert_string_equal(count_lines("fast", "", "./instructions", 0), shell_ok("./instructions")->out);
}

static void signals_and_faults_count_as_in_cachegrind(void **state) {
    (void)state;
    build("faults");
    check_like_cachegrind(setups[0], "./faults", 0);
    assert_work(last_report(), "work_in_handler", 1);
    check_every_setup("./faults fatally", PROGRAM_FAILED);
}

static void unloaded_and_generated_code_count_as_in_cachegrind(void **state) {
    (void)state;
    build("changing_code");
    shell_ok("for name in one two; do cc -O2 -gdwarf-4 -shared -fPIC -DWORK=$name -o $name.so"
             " \"$ROOT\"/tests/engine/programs/plugin.c; done");
    check_like_cachegrind(setups[0], "./changing_code ./one.so ./two.so ./one.so", 0);
    const json_t *report = shell_json(0, FAST "--format json ./changing_code ./one.so ./two.so ./one.so");
    assert_work(report, "one", 2);
    assert_work(report, "two", 1);
}

static void real_programs_count_as_in_cachegrind(void **state) {
    (void)state;
    build("instructions");
    shell_ok("awk -v lines=2000 -f \"$ROOT\"/tests/bench/workloads/text.awk > text");
    check_like_cachegrind(setups[1], "cksum text", 0);
    check_every_setup("sed -E 's/([aeiou])(.)/\\2\\1/;300q' text", 0);
    require_program("c++");
    shell_ok("c++ -O2 -gdwarf-4 -o containers \"$ROOT\"/tests/bench/workloads/containers.cpp");
    check_like_cachegrind(setups[0], "./containers", 0);
}

static void large_mappings_lie_where_cachegrind_puts_them(void **state) {
    (void)state;
    build("large_mapping");
    assert_contains(check_like_cachegrind("", "./large_mapping", 0), "0x");
}

static void threads_are_all_counted(void **state) {
    (void)state;
    build("threads");
    const json_t *fast = shell_json(0, FAST "--format json ./threads");
    const json_t *stock = shell_json(0, "cprof cache --engine cachegrind --format json ./threads");
    assert_work(fast, "work", 4);
    assert_int_equal(cost_of(fast, "work", "Ir"), cost_of(stock, "work", "Ir"));
    assert_int_equal(cost_of(fast, "work", "Dr"), cost_of(stock, "work", "Dr"));
}

static void one_core_and_many_runs_at_once_change_nothing(void **state) {
    (void)state;
    build("faults");
    require_program("taskset");
#define BY_CALLS FAST "--hermetic --inclusive --format csv -q ./faults"
    shell_ok("taskset -c \"$(taskset -cp $$ | sed 's/.*[ ,-]//')\" " BY_CALLS " -o alone");
    shell_ok("for i in $(seq 16); do " BY_CALLS " -o crowd.$i & done;"
             " wait; for i in $(seq 16); do cmp alone crowd.$i || exit; done");
}

static const json_t *run_processes(const char *action, int status) {
    build("processes");
    return shell_json(status, FAST "--format json ./processes -- %s", action);
}

static void children_start_from_zero(void **state) {
    (void)state;
    static const char *const actions[] = {"fork", "raw-fork", "spawn"};
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        const json_t *report = run_processes(actions[i], 0);
        assert_work(report, "work_before", 1);
        assert_work(report, "work_in_child", 1);
        assert_work(report, "work_after", 1);
    }
}

static void work_before_an_exec_is_kept(void **state) {
    (void)state;
    static const char *const actions[] = {"exec", "fexecve"};
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        const json_t *report = run_processes(actions[i], 0);
        assert_work(report, "work_before", 1);
        assert_work(report, "work_in_child", 1);
    }
}

static void failed_execs_lose_and_double_nothing(void **state) {
    (void)state;
    build("processes");
    check_like_cachegrind("", "./processes failed-exec", 0);
    assert_work(last_report(), "work_before", 1);
}

static void the_second_thread_is_invisible(void **state) {
    (void)state;
    assert_work(run_processes("look", 0), "work_after", 1);
}

/* The run's output is a pipe, which a surviving helper would hold open for ever. */
static void nothing_outlives_a_killed_program(void **state) {
    (void)state;
    const json_t *report = run_processes("killed", PROGRAM_FAILED);
    assert_work(report, "work_before", 0);
    assert_true(json_is_false(member(report, "complete")));
}

static void kept_files_are_for_the_stock_scripts(void **state) {
    (void)state;
    build("large_mapping");
    shell_ok(SCRIPT("compare_kept_files") " ./large_mapping -- one two");
    assert_contains(shell_ok("cg_annotate fast/cachegrind.out.*")->out, "PROGRAM TOTALS");
    shell_ok("cprof call --engine fast --inclusive --keep=calls -q ./large_mapping");
    assert_contains(shell_ok("callgrind_annotate --tree=calling calls/*")->out, "(1x)");
    shell_ok("for reader in raw annotate; do " FAST "--hermetic --reader $reader --format csv -q -o $reader"
             " ./large_mapping || exit; done; diff raw annotate");
}

static void a_failed_write_is_no_measurement(void **state) {
    (void)state;
    build("large_mapping");
    assert_contains(shell_expect(4, "ulimit -f 64; trap '' XFSZ; " FAST "-q ./large_mapping 2>&1")->out,
                    "could not write its profile");
}

static void code_without_symbols_has_the_same_rows_live_and_saved(void **state) {
    (void)state;
    if (!has_fast_engine())
        skip();
    shell_ok("seq 1000 >bare");
    const char *const views[] = {"", "--by line", "--by function"};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        const char *run = "cprof cache --hermetic -q --format csv";
        const char *rows = shell_ok("%s %s -- cksum bare", run, views[i])->out;
        assert_int_equal(strstr(rows, "[cksum]") != NULL, i == 2);
        assert_string_equal(shell_ok("%s %s --save bare.prof -- cksum bare", run, views[i])->out, rows);
        assert_string_equal(shell_ok("cprof report --format csv %s bare.prof", views[i])->out, rows);
    }
}

static void running_out_of_memory_gives_one_line(void **state) {
    (void)state;
    if (!has_fast_engine())
        skip();
    shell_ok("printf '#!/bin/sh\\nulimit -v 40000; exec %%s \"$@\"\\n' \"$(ls \"$(command -v valgrind)\".bin "
             "2>/dev/null || command -v valgrind)\" >small && chmod +x small");
    for (const char *const *command = (const char *[]){"call", "cache", NULL}; *command; command++) {
        const char *error =
            shell_expect(4, "cprof %s --engine fast --valgrind ./small /bin/true", *command)->err;
        assert_contains(error, "ran out of memory");
        assert_null(strstr(error, "aspacem"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(awkward_instructions_count_as_in_cachegrind),
        cmocka_unit_test(signals_and_faults_count_as_in_cachegrind),
        cmocka_unit_test(unloaded_and_generated_code_count_as_in_cachegrind),
        cmocka_unit_test(real_programs_count_as_in_cachegrind),
        cmocka_unit_test(large_mappings_lie_where_cachegrind_puts_them),
        cmocka_unit_test(threads_are_all_counted),
        cmocka_unit_test(one_core_and_many_runs_at_once_change_nothing),
        cmocka_unit_test(children_start_from_zero),
        cmocka_unit_test(work_before_an_exec_is_kept),
        cmocka_unit_test(failed_execs_lose_and_double_nothing),
        cmocka_unit_test(the_second_thread_is_invisible),
        cmocka_unit_test(nothing_outlives_a_killed_program),
        cmocka_unit_test(kept_files_are_for_the_stock_scripts),
        cmocka_unit_test(a_failed_write_is_no_measurement),
        cmocka_unit_test(code_without_symbols_has_the_same_rows_live_and_saved),
        cmocka_unit_test(running_out_of_memory_gives_one_line),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
