/* Wrappers, forks, execs and threads: every instruction counts once, or the report says what is missing. */
#include "support/profile.h"

#include <signal.h>

static void counts_a_known_loop(void **state) {
    (void)state;
    const char *commands[] = {"call", "cache", "call --engine cachegrind", "cache --engine callgrind"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        json_t *report = shell_json(0, "cprof %s --format json ./subject spin=12345", commands[i]);
        assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(12345));
        assert_int_equal(json_array_size(member(report, "events")), commands[i][2] == 'c' ? 9 : 1);
        assert_int_equal(count_at(report, "status.exit"), 0);
        assert_true(json_is_true(member(report, "complete")));
        assert_adds_up(report);
    }
}

static void follows_a_shell_wrapper(void **state) {
    (void)state;
    shell_ok("printf '#!/bin/sh\\nexec ./subject spin=700\\n' >wrapper && chmod +x wrapper");
    assert_int_equal(cost_of(shell_json(0, "cprof call ./wrapper --format json"), "spin", "Ir"), SPIN(700));
    assert_int_equal(cost_of(shell_json(0, "cprof cache ./wrapper --format json"), "spin", "Ir"), SPIN(700));
}

static void keeps_work_before_an_exec(void **state) {
    (void)state;
    const char *steps = "./subject spin=1000 exec spin=200 exec spin=30";
    json_t *report = shell_json(0, "cprof call --format json %s", steps);
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(1000) + SPIN(200) + SPIN(30));
    report = shell_json(0, "cprof cache --format json %s", steps);
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(1000) + SPIN(200) + SPIN(30));
}

static void counts_each_kind_of_child_once(void **state) {
    (void)state;
    const char *kinds[] = {"fork", "_Fork", "vfork", "spawn", "system"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        json_t *report =
            shell_json(0, "cprof call --format json ./subject spin=100000 child=%s spin=7", kinds[i]);
        assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(100000) + SPIN(50) + SPIN(7));
    }
}

static void leaves_out_a_child_that_it_cannot_separate(void **state) {
    (void)state;
    const char *lines[][2] = {
        {"cache --engine cachegrind ./subject spin=9000 child=fork", "--engine callgrind"},
        {"call ./subject spin=9000 child=syscall", "--engine fast"}};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const Ran *ran = shell_expect(4, "cprof %.5s --format json %s", lines[i][0], lines[i][0] + 5);
        json_t *report = parse_json(ran->out);
        assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(9000));
        assert_true(json_is_false(member(report, "complete")));
        assert_contains(ran->err, "left out process");
        assert_contains(ran->err, lines[i][1]);
    }
}

static void never_doubles_a_stripped_static_program(void **state) {
    (void)state;
    shell_ok("gcc -O1 -s -static -pthread \"$ROOT/fixtures/programs/subject.c\" -o bare");
    json_t *report = shell_json(4, "cprof call --format json ./bare spin=1000000 child=fork");
    assert_in_range(count_at(report, "totals.Ir"), SPIN(1000000), SPIN(1100000));
}

static void marks_every_exec_under_cachegrind(void **state) {
    (void)state;
    const char *arguments[] = {"./subject spin=9 exec spin=30", "./subject child=spawn",
                               "--skip-child sh ./subject child=system"};
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
        assert_contains(shell_expect(4, "cprof cache --engine cachegrind %s", arguments[i])->err,
                        "--engine callgrind or fast counts it");
}

static void covers_every_thread(void **state) {
    (void)state;
    assert_int_equal(cost_of(shell_json(0, "cprof cache --format json ./subject threads=3"), "spin", "Ir"),
                     3 * SPIN(1000));
    json_t *report = shell_json(0, "cprof call --only worker --format json ./subject threads=3 spin=9");
    assert_int_equal(cost_of(report, "spin", "Ir"), 3 * SPIN(1000));
    report =
        shell_json(0, "cprof call --by thread --focus '^spin$' --format json ./subject threads=1 spin=9");
    assert_int_equal(count_at(report, "functions.0.thread"), 2);
    assert_int_equal(count_at(report, "functions.0.costs.Ir"), SPIN(1000));
    assert_int_equal(count_at(report, "functions.1.costs.Ir"), SPIN(9));
}

static void marks_threads_that_an_exec_loses(void **state) {
    (void)state;
    json_t *report = shell_json(
        4, "cprof call --engine callgrind --by thread --format json ./subject threads=2 exec spin=9");
    assert_false(json_is_true(member(report, "complete")));
    assert_contains(text_at(report, "notes.0"), "other threads of ./subject");
    report = shell_json(0, "cprof call --format json ./subject threads=2 exec spin=9");
    assert_int_equal(cost_of(report, "spin", "Ir"), 2 * SPIN(1000) + SPIN(9));
    report = shell_json(
        0, "cprof call --by thread --focus '^spin$' --format json ./subject spin=9 exec threads=2");
    assert_int_equal(count_at(report, "totals.Ir") - count_at(report, "rest.Ir"), 2 * SPIN(1000) + SPIN(9));
    report =
        shell_json(0, "cprof call --by thread --only parse --format json ./subject parse threads=2 parse");
    assert_int_equal(
        count_at(report, "totals.Ir"),
        count_at(shell_json(0, "cprof call --only parse --format json ./subject parse parse"), "totals.Ir"));
}

static void splits_by_process(void **state) {
    (void)state;
    json_t *report = shell_json(
        0, "cprof call --by process --focus '^spin$' --format json ./subject spin=99 exec spin=1 child=fork");
    assert_int_equal(json_array_size(member(report, "functions")), 2);
    assert_int_equal(count_at(report, "functions.0.costs.Ir"), SPIN(99) + SPIN(1));
    assert_int_equal(count_at(report, "functions.1.costs.Ir"), SPIN(50));
}

static void sums_the_dumps_that_a_program_asks_for(void **state) {
    (void)state;
    json_t *report = shell_json(
        0, "cprof call --reader annotate --format json ./subject spin=10 dump spin=20 dump dump spin=30");
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(10) + SPIN(20) + SPIN(30));
}

static void leaves_children_out_on_request(void **state) {
    (void)state;
    const char *commands[] = {"call", "cache"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        json_t *report = shell_json(
            0, "cprof %s --no-children --format json ./subject spin=10 child=fork child=spawn", commands[i]);
        assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(10));
        report = shell_json(0, "cprof %s --skip-child sh --format json ./subject spin=10 child=system",
                            commands[i]);
        assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(10));
        assert_contains(shell_expect(4, "cprof %s --no-children ./subject exec spin=1", commands[i])->err,
                        "--no-children does not follow");
    }
}

static void names_a_setuid_child(void **state) {
    (void)state;
    shell_ok("cp subject privileged && chmod u+s privileged");
    const Ran *ran = shell_expect(4, "cprof call -- sh -c './privileged; exit $?'");
    assert_contains(ran->err, "--skip-child './privileged'");
    assert_contains(ran->out, "INCOMPLETE");
    assert_contains(
        shell_ok("cprof call --skip-child ./privileged -- sh -c './privileged say=ran; exit $?'")->err,
        "ran");
    assert_contains(shell_expect(4, "cprof call ./privileged")->err, "setuid");
}

static void fails_when_a_child_crashes(void **state) {
    (void)state;
    const char *lines[] = {"call -- sh -c './subject raise=11 | cat'",
                           "cache -- sh -c './subject raise=6; :'"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_contains(shell_expect(3, "ulimit -c 0; cprof %s", lines[i])->err,
                        "a child, ./subject, was killed");
    json_t *report = shell_json(
        0, "ulimit -c 0; cprof call --ignore-failure --save crashed.prof --format json %s", lines[0] + 5);
    assert_int_equal(count_at(report, "status.child_signal"), SIGSEGV);
    assert_true(json_equal(member(report, "status"),
                           member(shell_json(0, "cprof report crashed.prof --format json"), "status")));
    shell_expect(3, "ulimit -c 0; rm crashed.prof; cprof call --save crashed.prof %s", lines[0] + 5);
    assert_contains(shell_expect(4, "cprof call --baseline crashed.prof --limit Ir=+1%% ./subject")->err,
                    "a run that failed");
    assert_contains(
        shell_expect(3, "ulimit -c 0; cprof regions -- sh -c '(sleep 0.2; exec ./subject raise=8) &'")->err,
        "SIGFPE");
    assert_contains(shell_ok("cprof call -- sh -c './subject raise=15; :'")->out, "killed by SIGTERM");
}

static void waits_for_a_child_that_outlives_the_program(void **state) {
    (void)state;
    json_t *report = shell_json(0, "cprof call --format json -- sh -c './subject spin=3000000 &'");
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(3000000));
}

static void marks_a_child_that_was_killed(void **state) {
    (void)state;
    const Ran *ran = shell_expect(4, "rm -f started; cprof call -- sh -c './subject linger & until [ -e "
                                     "started ]; do :; done; kill -9 $!; wait; exit 0'");
    assert_contains(ran->err, "./subject left no counts");
}

static void keeps_files_that_add_up_to_the_report(void **state) {
    (void)state;
    json_t *live =
        shell_json(0, "cprof call --keep=kept --format json ./subject spin=10 child=fork exec spin=20");
    json_t *kept = shell_json(0, "cprof report --format json kept/callgrind.out.*");
    assert_true(json_equal(member(live, "functions"), member(kept, "functions")));
    shell_ok(
        "mkdir here && cd here && cprof cachegrind --bin /bin/true --keep && cprof report cachegrind.out.*");
}

static void lets_children_run_on_that_it_does_not_count(void **state) {
    (void)state;
    shell_ok("mkfifo go done && cprof call --no-children -q -- sh -c 'cp go done & sleep 0.5' && timeout 60 "
             "sh -c 'echo on >go & cat done' | grep on");
}

static void the_fast_engine_counts_the_whole_tree(void **state) {
    (void)state;
    if (!has_fast_engine())
        skip();
    json_t *report = shell_json(0, "CPROF_ENGINE=fast cprof cache --save fast.prof --format json ./subject "
                                   "spin=9000 child=fork child=syscall child=system exec spin=7");
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(9000) + 3 * SPIN(50) + SPIN(7));
    assert_string_equal(text_at(report, "setup.engine"), "fast");
    assert_true(json_equal(member(report, "functions"),
                           member(shell_json(0, "cprof report fast.prof --format json"), "functions")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_a_known_loop),
        cmocka_unit_test(follows_a_shell_wrapper),
        cmocka_unit_test(keeps_work_before_an_exec),
        cmocka_unit_test(counts_each_kind_of_child_once),
        cmocka_unit_test(leaves_out_a_child_that_it_cannot_separate),
        cmocka_unit_test(never_doubles_a_stripped_static_program),
        cmocka_unit_test(marks_every_exec_under_cachegrind),
        cmocka_unit_test(covers_every_thread),
        cmocka_unit_test(marks_threads_that_an_exec_loses),
        cmocka_unit_test(splits_by_process),
        cmocka_unit_test(sums_the_dumps_that_a_program_asks_for),
        cmocka_unit_test(leaves_children_out_on_request),
        cmocka_unit_test(names_a_setuid_child),
        cmocka_unit_test(fails_when_a_child_crashes),
        cmocka_unit_test(waits_for_a_child_that_outlives_the_program),
        cmocka_unit_test(marks_a_child_that_was_killed),
        cmocka_unit_test(keeps_files_that_add_up_to_the_report),
        cmocka_unit_test(lets_children_run_on_that_it_does_not_count),
        cmocka_unit_test(the_fast_engine_counts_the_whole_tree),
    };
    return cmocka_run_group_tests(tests, subject_setup, scratch_teardown);
}
