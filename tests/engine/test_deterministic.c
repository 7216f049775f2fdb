/* --deterministic, as a user runs it. The scenarios check the kernel's promises themselves, by assertions. */
#include "support/profile.h"

#include <string.h>
#include <unistd.h>

#define PROGRAMS "\"$ROOT\"/tests/engine/programs/"
#define CACHE "cprof cache --deterministic --timeout 120 --format json "
#define CALL "cprof call --deterministic --timeout 120 "
#define ON_ONE_CORE "taskset -c \"$(taskset -cp $$ | sed 's/.*[ ,-]//')\" "
#define SCENARIOS                                                                                            \
    " randomness clocks timeouts until_alarm threads processors own_status processes loopback signals "      \
    "main_thread_gets_signals"
#define OUTSIDE_NOTE "may not repeat"
#define CLOCK_NOTE "hides a regression"

static void build(void) {
    if (!has_fast_engine())
        skip();
    shell_ok("test -e repeatable || cc -O1 -D_GNU_SOURCE -gdwarf-4 -pthread -o repeatable " PROGRAMS
             "repeatable.c");
}

/* Runs a command alone, and then on one core beside another run of it. */
static void assert_repeats(const char *command) {
    const Ran *first = shell_ok(CACHE "-- %s", command);
    assert_lacks(first->out, OUTSIDE_NOTE);
    const Ran *crowded =
        shell_ok(ON_ONE_CORE CACHE "-q -o beside.json -- %s & " ON_ONE_CORE CACHE "-- %s && wait $!", command,
                 command);
    assert_string_equal(crowded->err, first->err);
    json_t *expected = parse_json(first->out);
    json_t *others[] = {parse_json(crowded->out), shell_json(0, "cat beside.json")};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        assert_true(json_equal(member(others[i], "totals"), member(expected, "totals")));
        assert_true(json_equal(member(others[i], "functions"), member(expected, "functions")));
    }
}

/* What the program printed after `name`. */
static uint64_t shown(const char *output, const char *name) {
    const char *found = strstr(output, name);
    assert_non_null(found);
    return g_ascii_strtoull(found + strlen(name), NULL, 10);
}

static void c_repeats(void **state) {
    (void)state;
    build();
    assert_repeats("./repeatable" SCENARIOS);
    assert_contains(shell_ok(CALL "./repeatable main_thread_ends_first")->err, "online 4");
}

static void a_static_program_repeats(void **state) {
    (void)state;
    build();
    shell_ok("cc -O1 -D_GNU_SOURCE -static -pthread -o static " PROGRAMS "repeatable.c");
    assert_repeats("./static" SCENARIOS);
    json_t *far = shell_json(0, "mkdir a-longer-folder-name && cp static a-longer-folder-name && " CACHE
                                "a-longer-folder-name/static");
    assert_true(json_equal(member(far, "totals"), member(shell_json(0, CACHE "./static"), "totals")));
}

static void cpp_with_openmp_repeats(void **state) {
    (void)state;
    build();
    require_program("g++");
    shell_ok("g++ -O1 -fopenmp -o pool " PROGRAMS "repeatable.cpp");
    assert_repeats("./pool");
}

static void rust_repeats(void **state) {
    (void)state;
    build();
    require_program("rustc");
    shell_ok("rustc -o channel " PROGRAMS "repeatable.rs");
    assert_repeats("./channel 300");
}

static void python_repeats(void **state) {
    (void)state;
    build();
    require_program("/usr/bin/python3");
    assert_repeats("/usr/bin/python3 -S " PROGRAMS "repeatable.py");
}

static void a_pipeline_repeats(void **state) {
    (void)state;
    build();
    assert_repeats("sh -c 'seq 30000 | shuf | head -n 3; echo $$'");
}

static void every_stream_of_random_bytes_is_another(void **state) {
    (void)state;
    build();
    shell_ok("for seed in 1 2; do " CALL "--seed $seed -o report ./repeatable randomness; done >drawn");
    assert_true(shown(shell_ok("echo lines $(wc -l <drawn)")->out, "lines") >= 50);
    assert_string_equal(shell_ok("sort drawn | uniq -d")->out, "");
}

static void clocks_start_fixed_and_follow_instructions(void **state) {
    (void)state;
    build();
    const char *output = shell_ok(CALL "-o report ./repeatable clocks processors")->out;
    assert_int_equal(shown(output, "date"), 1577836800);
    shell_ok("touch fresh && " CALL "-o report -- find fresh -mmin +60 -delete && test -e fresh");
    /* The loop has 100,000 rounds of a handful of instructions. */
    assert_in_range(shown(output, "work"), 400000, 800000);
    assert_int_equal(shown(output, "allowed"), 4);
    assert_int_equal(shown(output, "online"), 4);
    assert_int_equal(shown(output, "configured"), 4);
}

static void every_file_seems_read_at_the_starting_date(void **state) {
    (void)state;
    build();
    shell_ok("touch -d @1700000000.25 file");
    /* stat(1) asks by statx, and find(1) by newfstatat. */
    const char *times = "1577836800.00 1700000000.25";
    assert_string_equal(shell_ok(CALL "-o report -- stat --printf '%%.2X %%.2Y' file")->out, times);
    assert_string_equal(shell_ok(CALL "-o report -- find file -printf '%%.13A@ %%.13T@'")->out, times);
}

static void the_made_up_date_cannot_reach_the_machine(void **state) {
    (void)state;
    build();
    shell_ok("cc -D_GNU_SOURCE \"$ROOT\"/tests/engine/programs/set_clock.c -o set_clock && " CALL
             "./set_clock");
    /* A process in a new namespace leaves the scheduler. */
    if (*shell_ok("unshare -Upf echo allowed || true")->out)
        shell_ok(CALL "-- unshare -Upf ./set_clock");
}

static void only_ids_are_translated(void **state) {
    (void)state;
    build();
    shell_ok("cc -D_GNU_SOURCE -o failed_fork " PROGRAMS "failed_fork.c && " CALL "./failed_fork");
    shell_ok(CALL "-- sh -c 'echo kept >/proc/$$/task/$$/cwd/$$'");
    assert_string_equal(shell_ok("cat 5000000")->out, "kept\n");
}

static void the_program_sees_only_its_own_threads(void **state) {
    (void)state;
    build();
    const char *output = shell_ok(CACHE "-o report ./repeatable own_status")->out;
    assert_int_equal(shown(output, "listed"), 2);
    assert_int_equal(shown(output, "Threads:"), 2);
    assert_int_equal(shown(output, "Uid:"), getuid());
}

static void tells_of_loops_that_end_by_the_clock(void **state) {
    (void)state;
    build();
    assert_contains(shell_ok(CALL "./repeatable for_a_fixed_time")->out, CLOCK_NOTE);
    assert_contains(shell_ok(CALL "./repeatable until_alarm")->out, CLOCK_NOTE);
    assert_lacks(shell_ok(CALL "./repeatable threads")->out, CLOCK_NOTE);
}

static void input_that_comes_at_once_is_not_the_outside_world(void **state) {
    (void)state;
    build();
    const Ran *ran = shell_ok("seq 9999 | " CALL "./repeatable input_beside_work");
    assert_int_equal(shown(ran->err, "input "), 48888);
    assert_lacks(ran->out, OUTSIDE_NOTE);
}

static void waits_for_the_outside_world_stall_nothing(void **state) {
    (void)state;
    build();
    shell_ok("mkfifo silent named-pipe");
    assert_lacks(shell_ok(CALL "./repeatable input_never_awaited <>silent")->out, OUTSIDE_NOTE);
    const Ran *ran = shell_ok(
        "timeout 120 sh -c 'until test -e worked; do sleep 0.05; done; echo late >named-pipe' & " CALL
        "./repeatable named_pipe_beside_work");
    assert_int_equal(shown(ran->err, "input "), 5);
    assert_contains(ran->out, OUTSIDE_NOTE);
}

static void children_that_stop_die_or_leave_the_engine_hang_nothing(void **state) {
    (void)state;
    build();
    /* The killed child could not write its counts. */
    assert_contains(shell_expect(4, CALL "./repeatable stopped_and_killed_child")->err, "survived 1");
    const Ran *ran = shell_ok(CALL "--skip-child seq -- sh -c 'seq 50000 | tail -n 1'");
    assert_string_equal(ran->err, "50000\n");
    assert_contains(ran->out, OUTSIDE_NOTE);
}

/* The reader is slow, so both writers find the pipe full. A named pipe takes another way in the engine. */
static void a_skipped_child_that_shares_a_pipe_loses_no_output(void **state) {
    (void)state;
    build();
    write_file("writers", "seq 100000 & head -c 500000 /dev/zero; wait $!\n");
    const char *run = CALL "-o /dev/null --skip-child seq -- sh";
    const char *count = "(sleep 0.7; wc -c)";
    assert_string_equal(shell_ok("%s writers | %s", run, count)->out, "1088895\n");
    assert_string_equal(
        shell_ok("mkfifo named; %s <named & %s -c 'sh writers >named'; wait", count, run)->out, "1088895\n");
}

static void a_timeout_stops_a_sleeping_program(void **state) {
    (void)state;
    build();
    json_t *report = shell_json(3, "cprof call --deterministic --timeout 2 --format json sleep 100");
    assert_string_equal(text_at(report, "stopped"), "timeout");
    assert_true(count_at(report, "totals.Ir") > 0);
}

static void seed_each_shows_how_much_the_seed_matters(void **state) {
    (void)state;
    build();
    json_t *same = shell_json(0, CALL "--format json --runs 2 ./repeatable draw_once");
    assert_int_equal(count_at(same, "runs.totals.Ir.min"), count_at(same, "runs.totals.Ir.max"));
    json_t *each = shell_json(0, CALL "--format json --runs 2 --seed each ./repeatable draw_once");
    json_t *second = shell_json(0, CALL "--format json --seed 2 ./repeatable draw_once");
    int64_t by_seed[] = {count_at(same, "totals.Ir"), count_at(second, "totals.Ir")};
    assert_int_not_equal(by_seed[0], by_seed[1]);
    assert_int_equal(count_at(each, "runs.totals.Ir.min"), MIN(by_seed[0], by_seed[1]));
    assert_int_equal(count_at(each, "runs.totals.Ir.max"), MAX(by_seed[0], by_seed[1]));
    assert_string_equal(text_at(each, "setup.seed"), "1 to 2");
}

static void a_limit_compares_only_runs_with_one_seed(void **state) {
    (void)state;
    build();
    json_t *report = shell_json(0, CALL "--seed 7 --save seven.prof --format json ./repeatable draw_once");
    assert_string_equal(text_at(report, "setup.hermetic"), "yes");
    assert_string_equal(text_at(report, "setup.deterministic"), "yes");
    assert_string_equal(text_at(report, "setup.seed"), "7");
#define GATE " --baseline seven.prof --limit Ir=+0% ./repeatable draw_once"
    shell_ok("%s", CALL "--seed 007" GATE);
    assert_contains(shell_expect(2, "%s", CALL GATE)->err, "seed 7");
    assert_contains(shell_expect(2, "%s", "cprof call --hermetic" GATE)->err, "not deterministic");
    assert_contains(
        shell_expect(2, "%s", "cprof diff \"$ROOT\"/fixtures/small.callgrind seven.prof --limit Ir=+1%")->err,
        "not deterministic");
}

static void is_refused_where_it_cannot_work(void **state) {
    (void)state;
    assert_contains(shell_expect(2, "cprof call --seed 2 true")->err, "--deterministic");
    assert_contains(shell_expect(2, CALL "--seed -1 true")->err, "whole number");
    assert_contains(shell_expect(2, CALL "--seed each true")->err, "--runs");
    assert_contains(shell_expect(2, CALL "--engine callgrind true")->err, "fast");
    assert_contains(
        shell_expect(2, "mkdir -p alone/bin && cp \"$BUILD\"/cprof alone/bin && alone/bin/" CALL "true")->err,
        "cannot work, as the fast engine is not installed");
}

static void the_mappings_show_neither_the_folder_nor_the_engine(void **state) {
    (void)state;
    build();
    shell_ok("mkdir -p a/much/longer/folder && cp repeatable a/much/longer/folder");
    const Ran *near = shell_ok("cprof call --hermetic --format json ./repeatable mappings");
    const Ran *far = shell_ok("cprof call --hermetic --format json a/much/longer/folder/repeatable mappings");
    assert_string_equal(near->err, far->err);
    assert_contains(near->err, " /proc/self/fd/47/repeatable\n");
    assert_contains(near->err, "[stack]\n");
    assert_lacks(near->err, "cprof-amd64");
    assert_int_equal(count_at(parse_json(near->out), "totals.Ir"),
                     count_at(parse_json(far->out), "totals.Ir"));
    assert_contains(shell_ok("cprof call --hermetic --engine callgrind ./repeatable")->out,
                    "/proc/self/maps");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_repeats),
        cmocka_unit_test(a_static_program_repeats),
        cmocka_unit_test(cpp_with_openmp_repeats),
        cmocka_unit_test(rust_repeats),
        cmocka_unit_test(python_repeats),
        cmocka_unit_test(a_pipeline_repeats),
        cmocka_unit_test(every_stream_of_random_bytes_is_another),
        cmocka_unit_test(clocks_start_fixed_and_follow_instructions),
        cmocka_unit_test(every_file_seems_read_at_the_starting_date),
        cmocka_unit_test(the_made_up_date_cannot_reach_the_machine),
        cmocka_unit_test(only_ids_are_translated),
        cmocka_unit_test(the_program_sees_only_its_own_threads),
        cmocka_unit_test(tells_of_loops_that_end_by_the_clock),
        cmocka_unit_test(input_that_comes_at_once_is_not_the_outside_world),
        cmocka_unit_test(waits_for_the_outside_world_stall_nothing),
        cmocka_unit_test(children_that_stop_die_or_leave_the_engine_hang_nothing),
        cmocka_unit_test(a_skipped_child_that_shares_a_pipe_loses_no_output),
        cmocka_unit_test(a_timeout_stops_a_sleeping_program),
        cmocka_unit_test(seed_each_shows_how_much_the_seed_matters),
        cmocka_unit_test(a_limit_compares_only_runs_with_one_seed),
        cmocka_unit_test(is_refused_where_it_cannot_work),
        cmocka_unit_test(the_mappings_show_neither_the_folder_nor_the_engine),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
