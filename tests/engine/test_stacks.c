/* Programs that leave functions in every way, against the stacks that they say they ran. Each prints lines of
 * "outer;inner N": `spin` has run N instructions with these of the program's functions on the stack. */
#include "read/engine_dump.h"
#include "support/profile.h"

#include <stdlib.h>
#include <string.h>

#define PROGRAMS "\"$ROOT\"/tests/engine/programs/"

static const char *const commands[] = {"call --engine fast", "cache --engine fast"};

/* Gives the count, and leaves the line with the stack alone. */
static int64_t cut_count(char *line) {
    char *space = strrchr(line, ' ');
    *space = '\0';
    return strtoll(space + 1, NULL, 10);
}

static void add(json_t *sums, const char *key, int64_t count) {
    json_object_set_new(sums, key, json_integer(json_integer_value(json_object_get(sums, key)) + count));
}

typedef struct {
    json_t *stacks;
    json_t *functions; /* what `spin` ran under each */
} Spins;

/* With `known`, keeps only its functions, and only the stacks that end in `spin`. */
static Spins read_spins(const char *text, const json_t *known) {
    Spins spins = {parse_json("{}"), parse_json("{}")};
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; **line; line++) {
        int64_t count = cut_count(*line);
        if (known && !g_str_has_suffix(*line, ";spin") && !g_str_has_suffix(*line, ";main.spin.abi0"))
            continue;
        g_auto(GStrv) frames = g_strsplit(*line, ";", -1);
        g_autoptr(GString) stack = g_string_new(NULL);
        for (char **frame = frames; *frame; frame++) {
            if (known && !json_object_get(known, *frame))
                continue;
            g_string_append_printf(stack, ";%s", *frame);
            if (!g_strv_contains((const char *const *)frame + 1, *frame))
                add(spins.functions, *frame, count);
        }
        add(spins.stacks, stack->str, count);
    }
    return spins;
}

static int64_t spun(const json_t *report) {
    return cost_of(report, "spin", "Ir") + cost_of(report, "main.spin.abi0", "Ir");
}

static Spins check_stacks(const char *command) {
    Spins told = read_spins(
        shell_ok("cprof %s --hermetic --stacks --save saved.prof -o table ./program", command)->out, NULL);
    Spins counted =
        read_spins(shell_ok("cprof report --no-inlined --format folded saved.prof")->out, told.functions);
    assert_true(json_object_size(told.stacks) > 0);
    g_autofree char *expected = json_dumps(told.stacks, JSON_SORT_KEYS | JSON_INDENT(1));
    g_autofree char *got = json_dumps(counted.stacks, JSON_SORT_KEYS | JSON_INDENT(1));
    assert_string_equal(got, expected);
    return told;
}

/* Calls are followed without stacks too, and must give the costs that the stacks do. */
static void check_inclusive(const char *command, const char *scope) {
    const json_t *calls =
        shell_json(0, "cprof %s --hermetic --inclusive -q --format json ./program", command);
    const json_t *part = shell_json(0, "cprof report --only %s --format json saved.prof", scope);
    assert_int_equal(count_at(function_row(calls, scope), "inclusive.Ir"), count_at(part, "totals.Ir"));
}

static void check_scope(const char *command, const char *scope, Spins told) {
    assert_int_equal(spun(shell_json(0, "cprof %s --only %s -q --format json ./program", command, scope)),
                     json_integer_value(json_object_get(told.functions, scope)));
}

static void build(const char *compiler, const char *arguments) {
    if (!has_fast_engine())
        skip();
    require_program(compiler);
    shell_ok("%s %s", compiler, arguments);
}

static void check_program(const char *first_scope, const char *second_scope) {
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const char *scope = i ? second_scope : first_scope;
        check_scope(commands[i], scope, check_stacks(commands[i]));
        check_inclusive(commands[i], scope);
    }
}

static void jumps_signals_and_contexts(void **state) {
    (void)state;
    build("gcc", "-O2 -g -D_GNU_SOURCE -pthread -o program " PROGRAMS "jumps.c");
    check_program("second_task", "signalled");
}

static void the_same_through_retpolines(void **state) {
    (void)state;
    build("gcc", "-O2 -D_GNU_SOURCE -pthread -static -fno-plt -fcf-protection=none -mindirect-branch=thunk "
                 "-mfunction-return=thunk -o program " PROGRAMS "jumps.c");
    check_program("preempted_task", "recursive_catcher");
}

static void exceptions_coroutines_and_fibers(void **state) {
    (void)state;
    build("g++", "-std=c++20 -O2 -g -o program " PROGRAMS "unwinding.cpp");
    check_program("direct_task", "catcher");
}

/* Valgrind 3.19 cannot read the debug information that clang writes by default. */
static void the_same_from_clang(void **state) {
    (void)state;
    build("clang++", "-std=c++20 -O2 -g -o program " PROGRAMS "unwinding.cpp");
    check_program("pusher", "outer_task");
    assert_contains(
        text_at(function_row(shell_json(0, "cprof report --format json saved.prof"), "pusher"), "file"),
        "unwinding.cpp");
}

static void fibers_that_start_by_a_call_or_a_jump(void **state) {
    (void)state;
    build("gcc", "-O2 -g -pthread -o program " PROGRAMS "direct_starts.c");
    check_program("plain_task", "second_task");
}

static void callees_that_pop_their_arguments(void **state) {
    (void)state;
    build("gcc", "-O2 -g -o program " PROGRAMS "popped_arguments.c");
    check_program("pusher", "task");
}

static void check_lost_track(const char *command) {
    assert_contains(shell_expect(4, "cprof %s", command)->err, "lost track of who called whom");
}

static void fibers_that_copy_their_stack_leave_only_the_plain_table(void **state) {
    (void)state;
    build("gcc", "-g -fno-plt -o program " PROGRAMS "shared_stack.c");
    check_lost_track("call --inclusive ./program return");
    check_lost_track("cache --only left ./program return");
    check_lost_track("call --stacks ./program stay");
    const json_t *plain =
        shell_json(0, "cprof call --engine fast -q --save saved.prof --format json ./program return");
    const json_t *by_symbol = shell_json(0, "cprof cache --engine fast -q --format json ./program return");
    static const char *const functions[] = {"left", "right", "yield", "spin"};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        assert_int_equal(cost_of(plain, functions[i], "Ir"), cost_of(by_symbol, functions[i], "Ir"));
    shell_expect(2, "cprof report --inclusive saved.prof");
    shell_ok("strip program");
    check_lost_track("call --inclusive ./program return");
}

static void a_fiber_may_have_the_stack_of_an_abandoned_one(void **state) {
    (void)state;
    build("gcc", "-g -o program " PROGRAMS "shared_stack.c");
    check_program("left", "right");
}

/* V8 returns into frames that it has built itself when it changes a function's tier. */
static void frames_that_a_compiler_rewrites_raise_no_alarm(void **state) {
    (void)state;
    g_autofree char *node = g_find_program_in_path("node");
    if (!node || !has_fast_engine())
        skip();
    shell_ok("cprof call --inclusive node " PROGRAMS "tiers.js");
}

static void build_go(const char *folder, const char *flags) {
    require_program("go");
    g_autofree char *arguments = g_strdup_printf(
        "-C " PROGRAMS "%s GOCACHE=\"$BUILD/go\" go build -buildvcs=false %s -o \"$PWD/program\"", folder,
        flags);
    build("env", arguments);
}

static void goroutines_that_c_calls_back(void **state) {
    (void)state;
    build_go("callbacks", "");
    check_scope(commands[0], "call_back", check_stacks(commands[0]));
    check_stacks(commands[1]);
}

static void stripped_goroutines_leave_only_the_plain_table(void **state) {
    (void)state;
    build_go("goroutines", "-ldflags=-s");
    check_lost_track("call --inclusive -q ./program");
    shell_ok("cprof call -q ./program");
}

static void goroutines(void **state) {
    (void)state;
    build_go("goroutines", "");
    check_scope(commands[0], "main.left", check_stacks(commands[0]));
    check_scope(commands[1], "main.grower", check_stacks(commands[1]));
}

static void too_many_stacks_end_the_run(void **state) {
    (void)state;
    build("gcc", "-o program " PROGRAMS "many_stacks.c");
    const char *limited = "--engine fast --valgrind-arg=--records-mib=8 --save saved.prof ./program";
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const Ran *ran =
            shell_expect(4, "rm -f saved.prof; cprof %s --stacks %s", i ? "cache" : "call", limited);
        assert_contains(ran->err, "more than the 8 MiB that the fast engine allows");
        assert_string_equal(ran->out, "");
        shell_ok("test ! -e saved.prof && cprof %s --inclusive %s", i ? "cache" : "call", limited);
    }
}

static bool reads_dump(unsigned most_stacks, GError **error) {
    g_autoptr(Profiler) profiler = profiler_new(PROFILER_CALLGRIND, DETAIL_STACKS);
    FileFacts facts = {.run = engine_run_new(DETAIL_STACKS, NULL), .program = "program"};
    facts.run->most_stacks = most_stacks;
    bool read = engine_dump_read(profiler, "dump", &facts, error);
    engine_run_free(facts.run);
    return read;
}

static void too_many_stacks_are_not_read(void **state) {
    (void)state;
    build("gcc", "-o program " PROGRAMS "many_stacks.c");
    shell_ok("valgrind --tool=../../../../../../../..\"$BUILD\"/libexec/cprof/cprof --stacks=yes "
             "--cprof-out-file=dump ./program");
    g_autoptr(GError) error = NULL;
    assert_true(reads_dump(1 << 17, NULL));
    assert_false(reads_dump(1 << 15, &error));
    assert_contains(error->message, "more than 32768 distinct stacks; use --inclusive");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jumps_signals_and_contexts),
        cmocka_unit_test(the_same_through_retpolines),
        cmocka_unit_test(exceptions_coroutines_and_fibers),
        cmocka_unit_test(the_same_from_clang),
        cmocka_unit_test(fibers_that_start_by_a_call_or_a_jump),
        cmocka_unit_test(callees_that_pop_their_arguments),
        cmocka_unit_test(fibers_that_copy_their_stack_leave_only_the_plain_table),
        cmocka_unit_test(a_fiber_may_have_the_stack_of_an_abandoned_one),
        cmocka_unit_test(frames_that_a_compiler_rewrites_raise_no_alarm),
        cmocka_unit_test(goroutines),
        cmocka_unit_test(goroutines_that_c_calls_back),
        cmocka_unit_test(stripped_goroutines_leave_only_the_plain_table),
        cmocka_unit_test(too_many_stacks_end_the_run),
        cmocka_unit_test(too_many_stacks_are_not_read),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
