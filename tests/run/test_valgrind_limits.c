/* A limit of Valgrind's is lifted, or named; it is never blamed on the program or hidden in a count. */
#include "support/profile.h"

#include <unistd.h>

#define PROGRAMS "\"$ROOT\"/tests/run/programs"

static int setup(void **state) {
    int failed = subject_setup(state);
    shell_ok("gcc -O1 -g -pthread " PROGRAMS "/awkward.c -o awkward");
    /* Without these two sections, Valgrind finds no debug symbols for the copy. */
    shell_ok("mkdir bare && objcopy -R .note.gnu.build-id -R .gnu_debuglink \"$(gcc "
             "-print-file-name=libc.so.6)\" bare/libc.so.6");
    return failed;
}

static void passes_on_the_stack_limit(void **state) {
    (void)state;
    shell_ok("ulimit -s 32768 && cprof call ./awkward stack");
    assert_contains(shell_expect(3, "ulimit -c 0; ulimit -s 8192; cprof call ./awkward stack")->err,
                    "ulimit -s");
}

static void resumes_at_the_instruction_that_faulted(void **state) {
    (void)state;
    assert_string_equal(shell_ok("cprof call ./awkward resume")->err, "100 steps\n");
    assert_string_equal(shell_ok("cprof cache ./awkward resume")->err, "100 steps\n");
}

static void names_the_limit_that_a_failed_program_met(void **state) {
    (void)state;
    assert_contains(shell_expect(3, "cprof call ./awkward brk")->err, "sbrk");
    assert_contains(shell_expect(3, "cprof call --valgrind-arg=-q ./awkward syscall")->err,
                    "system call 1000");
}

static void gives_a_remedy_when_valgrind_cannot_start(void **state) {
    (void)state;
    assert_contains(shell_expect(4, "cprof call --valgrind-arg=--bogus /bin/true")->err,
                    "does not accept --bogus; 'valgrind --help'");
    assert_contains(shell_expect(4, "VALGRIND_LIB=$PWD cprof call --engine callgrind /bin/true")->err,
                    "unset VALGRIND_LIB");
    write_file("large.c", "char data[1800000000];\nint main(void) { return data[5]; }\n");
    assert_contains(shell_expect(4, "gcc -no-pie large.c -o large && cprof call ./large")->err,
                    "static data");
}

static void names_a_sanitizer(void **state) {
    (void)state;
    write_file("empty.c", "int main(void) { return 0; }\n");
    assert_contains(shell_expect(3, "gcc -fsanitize=address empty.c -o empty && cprof call ./empty")->err,
                    "without -fsanitize");
}

static void names_an_engine_for_a_handler_that_is_left(void **state) {
    (void)state;
    const Ran *ran = shell("cprof call ./awkward handler");
    if (ran->status != 0) {
        assert_int_equal(ran->status, 4);
        assert_contains(ran->err, "--engine fast or cachegrind");
    }
    shell_ok("cprof call --engine cachegrind ./awkward handler");
}

static void explains_what_no_engine_can_count(void **state) {
    (void)state;
    assert_contains(shell_expect(4, "cprof call ./awkward self")->err, "under Valgrind is Valgrind itself");
    /* Only root can change its user. */
    if (geteuid() == 0)
        assert_contains(shell_expect(4, "cprof call ./awkward user")->err, "run cprof as that user");
}

static void counts_system_without_the_librarys_symbols(void **state) {
    (void)state;
    json_t *report = shell_json(
        0,
        "cprof call --env LD_LIBRARY_PATH=bare --format json ./subject spin=90000 child=system child=spawn");
    assert_null(find_row(report, "function", "__spawni_child"));
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(90000) + 2 * SPIN(50));
    shell_expect(4, "cprof call --env LD_LIBRARY_PATH=bare ./subject child=spawn child=syscall");
}

static void tells_apart_threads_that_run_in_turn(void **state) {
    (void)state;
    const char *line =
        "cprof call --engine callgrind --by thread --focus '^spin$' --format json ./awkward threads";
    json_t *rows = member(shell_json(0, "%s", line), "functions");
    assert_int_equal(json_array_size(rows), 3);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(count_at(json_array_get(rows, i), "thread"), 2 + i);
        assert_int_equal(count_at(json_array_get(rows, i), "costs.Ir"), SPIN(3000 - 1000 * i));
    }
    shell_ok("gcc -O1 -static -pthread " PROGRAMS "/awkward.c -o unnamed && strip -N __ctype_init unnamed");
    assert_contains(shell_expect(4, "cprof call --engine callgrind --by thread ./unnamed threads")->err,
                    "several threads");
}

static void marks_processes_that_share_a_number(void **state) {
    (void)state;
    if (shell("unshare --pid --fork --mount-proc true")->status != 0)
        skip();
    if (has_fast_engine())
        assert_int_equal(cost_of(shell_json(0, "cprof call --engine fast --format json ./awkward namespaces"),
                                 "spin", "Ir"),
                         2 * SPIN(1000));
    assert_contains(shell_expect(4, "cprof call ./awkward namespaces")->err, "pid namespace; --engine fast");
    assert_contains(
        shell_expect(4, "unshare --pid --fork --mount-proc cprof call sh " PROGRAMS "/reuse_pids.sh")->err,
        "reused its numbers");
}

static void follows_children_from_a_relative_temporary_folder(void **state) {
    (void)state;
    json_t *report = shell_json(
        0, "mkdir near && TMPDIR=near cprof call --format json -- sh -c 'cd bare; ../subject spin=4; :'");
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(4));
}

static void gives_up_a_script_that_cannot_fork(void **state) {
    (void)state;
    /* The limit does not bind root, and counts all of a user's processes: cprof, its guard and one more. */
    if (geteuid() != 0)
        skip();
    shell_ok("mkdir -m 777 open && cp \"$BUILD/cprof\" open && chmod 755 . && TMPDIR=$PWD/open timeout 60 "
             "setpriv --reuid=$((100000 + $$)) prlimit --nproc=3 env ASAN_OPTIONS=detect_leaks=0 open/cprof "
             "call /bin/true");
}

static void leaves_32_bit_programs_to_the_stock_tools(void **state) {
    (void)state;
    if (!has_fast_engine() || shell("gcc -m32 -nostdlib -static " PROGRAMS
                                    "/exit_32_bit.s -o narrow && valgrind --tool=none ./narrow")
                                      ->status != 0)
        skip();
    assert_in_range(count_at(shell_json(0, "cprof call --by line --format json ./narrow"), "totals.Ir"), 201,
                    204);
    assert_contains(shell_expect(2, "cprof call --engine fast ./narrow")->err, "32-bit");
    assert_contains(shell_expect(4, "cprof call --engine fast -- sh -c './narrow; :'")->err,
                    "./narrow is a 32-bit program");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_on_the_stack_limit),
        cmocka_unit_test(resumes_at_the_instruction_that_faulted),
        cmocka_unit_test(names_the_limit_that_a_failed_program_met),
        cmocka_unit_test(gives_a_remedy_when_valgrind_cannot_start),
        cmocka_unit_test(names_a_sanitizer),
        cmocka_unit_test(names_an_engine_for_a_handler_that_is_left),
        cmocka_unit_test(explains_what_no_engine_can_count),
        cmocka_unit_test(counts_system_without_the_librarys_symbols),
        cmocka_unit_test(tells_apart_threads_that_run_in_turn),
        cmocka_unit_test(marks_processes_that_share_a_number),
        cmocka_unit_test(follows_children_from_a_relative_temporary_folder),
        cmocka_unit_test(gives_up_a_script_that_cannot_fork),
        cmocka_unit_test(leaves_32_bit_programs_to_the_stock_tools),
    };
    return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
