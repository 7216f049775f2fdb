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
    DATA_ROWS = 1 << 6, /* a format that lists data, as a page does beside its functions */
} Need;

typedef struct {
    const char *options;
    unsigned needs;
} Asked;

static const Asked views[] = {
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

/* These need the fast engine, or go through what only it records. */
static const Asked engine_views[] = {
    {"--inlined", 0},
    {"--inlined --inclusive", 0},
    {"--inlined --callers work", ROWS},
    {"--sort allocs", 0},
    {"--sort alloc_bytes --tree", ROWS},
    {"--sort peak_bytes --inlined --fold all=^_dl --inclusive", 0},
    {"--sort allocs --by region", ROWS},
    {"--by data", DATA_ROWS},
    {"--data . --tree --fold all=^_dl", ROWS},
    {"--data . --by region", ROWS},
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
    {"dot", CALLS | CODE, ROWS | DATA_ROWS | ANY_EVENT, false},
    {"folded", CODE, ROWS | DATA_ROWS | ANY_EVENT, false},
    {"bencher", 0, ROWS | DATA_ROWS | FILTER, true},
    {"github-benchmark", 0, ROWS | DATA_ROWS | FILTER, true},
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
static void attempt(const char *command, unsigned lacks, const Asked *view, size_t format) {
    unsigned format_lacks = promises[format].lacks;
    /* A page shows timed regions in any grouping, and the formats of totals list those that pass a filter. */
    if (lacks & CODE)
        format_lacks = format_lacks & FILTER ? ROWS : 0;
    bool works = !((view->needs | promises[format].needs) & (lacks | format_lacks)) &&
                 (promises[format].compares || !g_str_has_prefix(command, "diff"));
    const Ran *ran =
        shell_expect(works ? 0 : 2, "cprof %s %s --format %s", command, view->options, promises[format].name);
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
                attempt(commands[command].line, commands[command].lacks, &views[view], format);
}

/* A run records what its view needs. Each command meets every view and every format, though not every pair.
 */
static void runs_take_every_view_and_format(void **state) {
    (void)state;
    const char *commands[] = {"call ./bin", "cache ./bin"};
    for (size_t command = 0; command < G_N_ELEMENTS(commands); command++) {
        for (size_t view = 0; view < G_N_ELEMENTS(views); view++)
            attempt(commands[command], 0, &views[view], (view + command) % 4);
        for (size_t format = 0; format < G_N_ELEMENTS(promises); format++)
            attempt(commands[command], 0, &views[0], format);
    }
}

static void cachegrind_refuses_what_it_cannot_record(void **state) {
    (void)state;
    for (size_t view = 0; view < G_N_ELEMENTS(views); view++)
        attempt("call ./bin --engine cachegrind", strstr(views[view].options, "thread") ? TASKS : CALLS,
                &views[view], view % 4);
}

#define EVERYTHING "--heap --stacks --by region --data ."

static void saved_profiles_take_the_engines_views(void **state) {
    (void)state;
    if (!has_fast_engine())
        skip();
    shell_ok("cprof cache ./bin " EVERYTHING " --save all");
    const char *commands[] = {"report all", "diff all all"};
    for (size_t command = 0; command < G_N_ELEMENTS(commands); command++)
        for (size_t view = 0; view < G_N_ELEMENTS(engine_views); view++)
            for (size_t format = 0; format < G_N_ELEMENTS(promises); format++)
                attempt(commands[command], 0, &engine_views[view], format);
}

/* A deterministic run repeats, so a live view must have the rows of the same view of a saved run. */
static void live_and_saved_views_agree(void **state) {
    (void)state;
    if (!has_fast_engine())
        skip();
    const char *runs[] = {"call ./bin --heap", "cache ./bin --heap --only work",
                          "call ./bin --heap --region parse"};
    for (size_t view = 0; view < G_N_ELEMENTS(engine_views); view++) {
        const char *run = runs[view % G_N_ELEMENTS(runs)];
        const char *options = engine_views[view].options;
        json_t *live = shell_json(0, "cprof %s --deterministic %s --save run --format json", run, options);
        json_t *saved = shell_json(0, "cprof report run %s --format json", options);
        const char *rows = strstr(options, "--tree") ? "tree" : "functions";
        assert_true(json_array_size(member(live, rows)) > 0);
        assert_true(json_equal(member(live, "totals"), member(saved, "totals")));
        assert_true(json_equal(member(live, rows), member(saved, rows)));
    }
    shell_ok("cprof call ./bin --heap --by data");
}

static void a_suite_takes_the_engines_views(void **state) {
    (void)state;
    if (!has_fast_engine())
        skip();
    write_file("cprof.ini", "[whole]\ncommand = ./bin\n[part]\ncommand = ./bin\nonly = work\n");
    shell_ok("cprof suite " EVERYTHING " --save suite");
    for (size_t view = 0; view < G_N_ELEMENTS(engine_views); view++)
        for (size_t format = 0; format < G_N_ELEMENTS(promises); format++)
            attempt(view % 2 ? "report suite" : "diff suite suite", 0, &engine_views[view], format);
}

static void a_stored_profile_of_data_opens(void **state) {
    (void)state;
    json_t *report = shell_json(0, "cprof report \"$ROOT/fixtures/saved-data.prof\" --by data --format json");
    assert_int_equal(count_at(find_row(report, "data", "table"), "costs.Dw"), 64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_profiles_take_every_pair),
        cmocka_unit_test(runs_take_every_view_and_format),
        cmocka_unit_test(cachegrind_refuses_what_it_cannot_record),
        cmocka_unit_test(saved_profiles_take_the_engines_views),
        cmocka_unit_test(live_and_saved_views_agree),
        cmocka_unit_test(a_suite_takes_the_engines_views),
        cmocka_unit_test(a_stored_profile_of_data_opens),
    };
    return cmocka_run_group_tests(tests, programs_setup, scratch_teardown);
}
