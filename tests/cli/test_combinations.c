/* Every view with every command, engine and format works, or is refused before the program starts. */
#include "render/report.h"
#include "support/profile.h"

#include <string.h>

static const char *const views[] = {
    "",
    "--by function",
    "--by file",
    "--by object",
    "--by line",
    "--by instruction -n 3",
    "--by thread",
    "--by process",
    "--inclusive",
    "--callers work",
    "--callees parse",
    "--source work",
    "--focus work",
    "--ignore work",
    "--opcode mov --focus work",
    "--metric x=2 --sort x",
};

static int programs_setup(void **state) {
    int failed = scratch_setup(state);
    /* A static program starts several times sooner under Valgrind. */
    write_file("announce.c", "#include <stdio.h>\n__attribute__((constructor)) static void announce(void) { "
                             "puts(\"started\"); }\n");
    shell_ok("gcc -g -static -pthread -D_GNU_SOURCE -Dfork=getpid -I\"$ROOT/src/regions\" announce.c "
             "\"$ROOT/fixtures/programs/phases.c\" \"$ROOT\"/src/regions/*.c -o bin");
    return failed;
}

static void attempt(const char *command, const char *view, const Format *format, size_t *worked) {
    const Ran *ran = shell("cprof %s %s --format %s", command, view, format->name);
    if (ran->status == 0 && *ran->out) {
        ++*worked;
        if (*ran->out == '{' || *ran->out == '[')
            parse_json(ran->out);
    } else if (ran->status != 2 || *ran->out || !g_str_has_prefix(ran->err, "cprof: ") ||
               strchr(ran->err, '\n')[1]) {
        fail_msg("%s: exit %d\n%s", ran->line, ran->status, ran->err);
    }
}

static size_t count_formats(void) {
    size_t count = 1;
    while (formats[count].name)
        count++;
    return count;
}

static void saved_profiles_take_every_pair(void **state) {
    (void)state;
    shell_ok("cprof call ./bin --by instruction --stacks --save calls && cprof cache ./bin --save caches");
    const char *commands[] = {"report calls", "report caches", "diff calls calls", "diff caches calls",
                              "regions ./bin"};
    for (size_t command = 0; command < G_N_ELEMENTS(commands); command++) {
        size_t worked = 0;
        for (size_t view = 0; view < G_N_ELEMENTS(views); view++)
            for (const Format *format = formats; format->name; format++)
                attempt(commands[command], views[view], format, &worked);
        assert_true(worked >= 2 * G_N_ELEMENTS(views));
    }
}

/* Each engine meets every view and every format, though not every pair of them. */
static void engines_take_every_view_and_format(void **state) {
    (void)state;
    const char *commands[] = {"call ./bin", "cache ./bin", "call ./bin --engine cachegrind",
                              "cache ./bin --engine fast"};
    size_t count = G_N_ELEMENTS(commands) - (!has_fast_engine());
    for (size_t command = 0; command < count; command++) {
        size_t worked = 0;
        for (size_t view = 0; view < G_N_ELEMENTS(views); view++)
            attempt(commands[command], views[view], &formats[view % 4], &worked);
        for (size_t format = 0; format < count_formats(); format++)
            attempt(commands[command], "", &formats[format], &worked);
        assert_true(worked >= (command < 2 ? G_N_ELEMENTS(views) + count_formats() : G_N_ELEMENTS(views)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_profiles_take_every_pair),
        cmocka_unit_test(engines_take_every_view_and_format),
    };
    return cmocka_run_group_tests(tests, programs_setup, scratch_teardown);
}
