/* Which views work with which commands and formats. All others are refused before the program starts. */
#include "render/report.h"
#include "support/profile.h"

#include <string.h>

/* What a view needs of a profile and of a format. */
typedef enum {
    CALLS = 1 << 0,     /* calls, stacks, objects or addresses */
    TASKS = 1 << 1,     /* threads and processes, which a saved file does not have */
    CODE = 1 << 2,      /* anything but timed regions */
    ROWS = 1 << 3,      /* a format that lists any rows */
    FILTER = 1 << 4,    /* a format that has more than totals */
    ANY_EVENT = 1 << 5, /* a format that does not divide a total */
} Need;

static const struct {
    const char *options;
    unsigned needs;
} views[] = {
    {"", 0},
    {"--by function", 0},
    {"--by file", CODE | ROWS},
    {"--by object", CALLS | CODE | ROWS},
    {"--by line", CODE | ROWS},
    {"--by instruction -n 3", CALLS | CODE | ROWS},
    {"--by thread", TASKS | ROWS},
    {"--by process", TASKS | ROWS},
    {"--inclusive", CALLS | CODE},
    {"--callers work", CALLS | CODE | ROWS},
    {"--callees parse", CALLS | CODE | ROWS},
    {"--tree", CALLS | CODE | ROWS},
    {"--callers work --depth 2", CALLS | CODE | ROWS},
    {"--fold all=.", CODE},
    {"--source work", CODE | ROWS},
    {"--focus work", FILTER},
    {"--ignore work", FILTER},
    {"--opcode mov --focus work", CALLS | CODE | ROWS},
    {"--metric x=2 --sort x", ANY_EVENT},
};

static const struct {
    const char *name;
    unsigned needs;
    unsigned lacks;
    bool compares;
} promises[] = {
    {"table", 0, 0, true},
    {"json", 0, 0, true},
    {"csv", 0, 0, true},
    {"markdown", 0, 0, true},
    {"html", 0, ROWS, true},
    {"dot", CALLS | CODE, ROWS | ANY_EVENT, false},
    {"folded", CODE, ROWS | ANY_EVENT, false},
    {"bencher", 0, ROWS | FILTER, true},
    {"github-benchmark", 0, ROWS | FILTER, true},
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

/* `lacks` has the Need that the command's profile cannot meet. */
static void attempt(const char *command, unsigned lacks, size_t view, size_t format) {
    unsigned format_lacks = promises[format].lacks;
    /* A page shows timed regions in any grouping, and the formats of totals list those that pass a filter. */
    if (lacks & CODE)
        format_lacks = format_lacks & FILTER ? ROWS : 0;
    bool works = !((views[view].needs | promises[format].needs) & (lacks | format_lacks)) &&
                 (promises[format].compares || !g_str_has_prefix(command, "diff"));
    const Ran *ran = shell_expect(works ? 0 : 2, "cprof %s %s --format %s", command, views[view].options,
                                  promises[format].name);
    assert_int_equal(*ran->out != '\0', works);
    if (*ran->out == '{' || *ran->out == '[')
        parse_json(ran->out);
    if (!works)
        assert_true(g_str_has_prefix(ran->err, "cprof: ") && !strchr(ran->err, '\n')[1]);
}

static void saved_profiles_take_every_pair(void **state) {
    (void)state;
    assert_null(formats[G_N_ELEMENTS(promises)].name);
    shell_ok("cprof call ./bin --by instruction --stacks --save calls && cprof cache ./bin --engine "
             "cachegrind --save caches");
    const struct {
        const char *line;
        unsigned lacks;
    } commands[] = {{"report calls", TASKS},
                    {"report caches", CALLS | TASKS},
                    {"diff calls calls", TASKS},
                    {"diff caches calls", CALLS | TASKS},
                    {"regions ./bin", CODE}};
    for (size_t command = 0; command < G_N_ELEMENTS(commands); command++)
        for (size_t view = 0; view < G_N_ELEMENTS(views); view++)
            for (size_t format = 0; format < G_N_ELEMENTS(promises); format++)
                attempt(commands[command].line, commands[command].lacks, view, format);
}

/* A run records what its view needs. Each command meets every view and every format, though not every pair.
 */
static void runs_take_every_view_and_format(void **state) {
    (void)state;
    const char *commands[] = {"call ./bin", "cache ./bin"};
    for (size_t command = 0; command < G_N_ELEMENTS(commands); command++) {
        for (size_t view = 0; view < G_N_ELEMENTS(views); view++)
            attempt(commands[command], 0, view, (view + command) % 4);
        for (size_t format = 0; format < G_N_ELEMENTS(promises); format++)
            attempt(commands[command], 0, 0, format);
    }
}

static void cachegrind_refuses_what_it_cannot_record(void **state) {
    (void)state;
    for (size_t view = 0; view < G_N_ELEMENTS(views); view++)
        attempt("call ./bin --engine cachegrind", strstr(views[view].options, "thread") ? TASKS : CALLS, view,
                view % 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_profiles_take_every_pair),
        cmocka_unit_test(runs_take_every_view_and_format),
        cmocka_unit_test(cachegrind_refuses_what_it_cannot_record),
    };
    return cmocka_run_group_tests(tests, programs_setup, scratch_teardown);
}
