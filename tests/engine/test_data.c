/* --by data against figures worked out by hand, and against a program that has a plain cache of its own. */
#include "support/profile.h"

#include <string.h>

#define PROGRAMS "\"$ROOT\"/tests/engine/programs/"

enum { LIMIT_EXCEEDED = 1, REFUSED = 2, LINE = 64, LINES = 4096, BYTES = LINE * LINES, SEEDS = 12 };

static const char *const data_events[] = {"Dr", "D1mr", "DLmr", "Dw", "D1mw", "DLmw"};

static void build(const char *name, const char *command) {
    if (!has_fast_engine())
        skip();
    require_program("gcc");
    shell_ok("test -e %s || %s -o %s", name, command, name);
}

#define BUILD_DATA() build("data", "gcc -O1 -gdwarf-4 -pthread " PROGRAMS "data.c")

static const json_t *by_data(const char *rest) {
    return shell_json(0, "cprof cache --by data -q --format json %s", rest);
}

static const json_t *datum(const json_t *report, const char *name) {
    const json_t *row = find_row(report, "data", name);
    if (!row)
        fail_msg("no row is named %s", name);
    return row;
}

/* For a datum whose every line is missed once by reads, which use its first `used` bytes. */
#define assert_scanned(row, kind, used)                                                                      \
    do {                                                                                                     \
        assert_string_equal(text_at(row, "kind"), kind);                                                     \
        assert_int_equal(count_at(row, "size"), BYTES);                                                      \
        assert_int_equal(count_at(row, "blocks"), 1);                                                        \
        assert_int_equal(count_at(row, "costs.Dr"), LINES *(used));                                          \
        assert_int_equal(count_at(row, "costs.D1mr"), LINES);                                                \
        assert_int_equal(count_at(row, "costs.used_bytes"), LINES *(used));                                  \
        assert_true(json_number_value(member(row, "costs.line_use")) == 100.0 * (used) / LINE);              \
    } while (0)

static void check_data(const json_t *report) {
    assert_scanned(datum(report, "sparse"), "global", 4);
    assert_int_equal(count_at(datum(report, "dense"), "costs.D1mw"), LINES);
    assert_int_equal(count_at(datum(report, "dense"), "costs.used_bytes"), BYTES);
    const json_t *half = datum(report, "data.c:48 use_heap");
    assert_scanned(half, "heap", 32);
    assert_string_equal(text_at(half, "function"), "use_heap");
    assert_true(g_str_has_suffix(text_at(half, "file"), "/programs/data.c"));
    assert_int_equal(count_at(half, "line"), 48);
    assert_scanned(datum(report, "data.c:44 obtain"), "heap", 16);
    assert_int_equal(count_at(datum(report, "mapped by data.c:70 use_mapping"), "costs.Dr"), 8 * LINES);

    /* The first of these neighbours fetches their line, and is charged with what both use of it. */
    assert_int_equal(count_at(datum(report, "odd"), "costs.Dw"), 7);
    assert_int_equal(count_at(datum(report, "odd"), "costs.used_bytes"), 3);
    assert_int_equal(count_at(datum(report, "even"), "costs.Dw"), 14);
    assert_int_equal(count_at(datum(report, "even"), "costs.fetched_bytes"), 0);

    /* What the allocator writes into a freed block is not the block's. */
    const json_t *first = datum(report, "data.c:60 reuse_address");
    assert_int_equal(count_at(first, "costs.Dw"), 1000);
    assert_int_equal(count_at(first, "costs.Dr"), 0);
    assert_int_equal(count_at(first, "blocks"), 1000);
    assert_int_equal(count_at(first, "size"), 24000);
    assert_int_equal(count_at(datum(report, "data.c:63 reuse_address"), "costs.Dw"), 2000);
    assert_adds_up(report);
}

static void each_kind_of_data_has_its_figures(void **state) {
    (void)state;
    BUILD_DATA();
    check_data(by_data("./data"));
    build("static", "gcc -O1 -gdwarf-4 -pthread -static " PROGRAMS "data.c");
    check_data(by_data("./static"));
}

static void the_rows_add_up_to_the_totals_of_a_plain_run(void **state) {
    (void)state;
    BUILD_DATA();
    const char *const runs[] = {"./data", "--only use_heap ./data", "--cache-size D1=8192,2,128 ./data",
                                "-- sh -c './data; exec ./data'"};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        const json_t *plain = shell_json(0, "cprof cache --deterministic --format json %s", runs[i]);
        const json_t *data = shell_json(0, "cprof cache --deterministic --format json --by data %s", runs[i]);
        assert_adds_up(data);
        for (size_t event = 0; event < G_N_ELEMENTS(data_events); event++) {
            assert_int_equal(count_at(member(data, "rest"), data_events[event]), 0);
            assert_int_equal(count_at(member(data, "totals"), data_events[event]),
                             count_at(member(plain, "totals"), data_events[event]));
        }
    }
}

static void threads_have_stacks_and_variables_of_their_own(void **state) {
    (void)state;
    BUILD_DATA();
    const json_t *report = by_data("--focus '^scan$' ./data thread");
    /* Each call of scan also reads its return address. */
    assert_int_equal(count_at(datum(report, "main thread's stack"), "costs.Dr"), 2 * LINES + 6);
    assert_int_equal(count_at(datum(report, "other stacks"), "costs.Dr"), 2 * LINES + 2);
    assert_string_equal(text_at(datum(report, "other stacks"), "kind"), "stack");
    assert_int_equal(count_at(datum(report, "thread-local storage"), "costs.Dr"), (3 + 1) * LINES);
    assert_null(find_row(report, "data", "dense"));
}

static void a_child_counts_only_its_own_accesses(void **state) {
    (void)state;
    BUILD_DATA();
    const json_t *report = by_data("./data fork");
    assert_scanned(datum(report, "data.c:101 main"), "heap", 1);
    const json_t *sparse = datum(report, "sparse");
    assert_int_equal(count_at(sparse, "size"), BYTES);
    assert_int_equal(count_at(sparse, "costs.D1mr"), 3 * LINES);
    assert_int_equal(count_at(sparse, "costs.used_bytes"), 3 * 4 * LINES);
}

static void blocks_are_named_past_containers_and_wrappers(void **state) {
    (void)state;
    BUILD_DATA();
    assert_scanned(datum(by_data("--wrapper '^obtain$' ./data"), "data.c:49 use_heap"), "heap", 16);
    require_program("g++");
    const char *const levels[] = {"-O0", "-O2"};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        shell_ok("g++ -gdwarf-4 %s " PROGRAMS "data.cpp -o cxx", levels[i]);
        const json_t *report = by_data("./cxx");
        assert_int_equal(count_at(datum(report, "data.cpp:20 main"), "size"), 255 * sizeof(long));
        assert_int_equal(count_at(datum(report, "data.cpp:21 main"), "blocks"), 100);
        assert_int_equal(count_at(datum(report, "data.cpp:23 main"), "size"), sizeof(int));
        assert_int_equal(count_at(datum(report, "shop::prices"), "costs.Dr"), 100);
    }
    shell_ok("strip -g data -o bare");
    assert_int_equal(count_at(datum(by_data("./bare"), "bare:use_heap"), "costs.Dr"), 32 * LINES);
}

static void the_code_that_touches_a_datum_can_be_listed(void **state) {
    (void)state;
    BUILD_DATA();
    const json_t *lines =
        shell_json(0, "cprof cache --data '^sparse$|obtain' --by line --format json ./data");
    assert_int_equal(json_array_size(member(lines, "functions")), 1);
    assert_int_equal(count_at(lines, "functions.0.line"), 28);
    assert_int_equal(count_at(lines, "functions.0.costs.Dr"), (4 + 16) * LINES);
    const json_t *callers =
        shell_json(0, "cprof cache --data '^sparse$|obtain' --inclusive --format json ./data");
    assert_int_equal(count_at(function_row(callers, "main"), "inclusive.used_bytes"), (4 + 16) * LINES);
    assert_int_equal(count_at(function_row(callers, "use_heap"), "inclusive.used_bytes"), 16 * LINES);
    assert_contains(shell_ok("cprof cache --data '^dense$' --format dot ./data")->out, "use_heap");
    assert_contains(shell_ok("cprof cache --data '^dense$' --source fill ./data")->out, "dense[i] = 1;");
    assert_int_equal(cost_of(shell_json(0, "cprof call --show used_bytes --format json --data dense ./data"),
                             "fill", "used_bytes"),
                     BYTES);
    assert_contains(shell_expect(REFUSED, "cprof cache --by data --cache-size D1=65536,2,8192 ./data")->err,
                    "lines of at most 4096");
    assert_contains(shell_expect(REFUSED, "cprof cache --data nothing ./data")->err, "no data");
    assert_contains(shell_expect(REFUSED, "cprof cache --by data --inclusive ./data")->err, "--data RE");
    assert_contains(shell_expect(REFUSED, "cprof cache --by data --engine cachegrind ./data")->err,
                    "--engine fast");
}

static void a_saved_profile_keeps_its_data(void **state) {
    (void)state;
    BUILD_DATA();
    const json_t *live = by_data("--stacks --save data.prof ./data");
    const json_t *saved = shell_json(0, "cprof report --by data --format json data.prof");
    assert_true(json_equal(member(live, "functions"), member(saved, "functions")));
    assert_adds_up(shell_json(0, "cprof report --format json data.prof"));
    const json_t *scoped = shell_json(0, "cprof report --by data --only use_heap --format json data.prof");
    assert_null(find_row(scoped, "data", "sparse"));
    assert_scanned(datum(scoped, "data.c:48 use_heap"), "heap", 32);

    shell_ok("cprof report data.prof data.prof --save twice.prof");
    const json_t *twice = shell_json(0, "cprof report --by data --format json twice.prof");
    assert_int_equal(count_at(datum(twice, "sparse"), "costs.D1mr"), 2 * LINES);
    assert_int_equal(count_at(datum(twice, "sparse"), "size"), BYTES);
    assert_int_equal(count_at(datum(twice, "data.c:48 use_heap"), "blocks"), 2);

    const Ran *annotated = shell_ok("callgrind_annotate data.prof");
    assert_contains(annotated->out, "data.c:scan");
    assert_string_equal(annotated->err, "");
    assert_contains(
        shell_expect(REFUSED, "cprof report --by data \"$ROOT\"/fixtures/saved-format-2.prof")->err,
        "no record of its data");
}

/* The new build has its lines one further down, so that `quarter` is allocated on the line that `half` was.
 */
static void builds_are_compared_and_limited(void **state) {
    (void)state;
    BUILD_DATA();
    shell_ok("cprof cache --by data --wrapper obtain --save old.prof ./data");
    shell_ok("sed '1d; s/scan(half, 32)/scan(half, 8)/' " PROGRAMS
             "data.c >data.c && gcc -O1 -gdwarf-4 -pthread data.c -o new");
    const json_t *diff = by_data("--wrapper obtain --baseline old.prof --save new.prof ./new");
    assert_int_equal(count_at(datum(diff, "data.c:47 use_heap"), "costs.delta.Dr"), -24 * LINES);
    assert_int_equal(count_at(datum(diff, "data.c:48 use_heap"), "costs.delta.Dr"), 0);
    assert_int_equal(count_at(datum(diff, "sparse"), "costs.delta.Dr"), 0);
    assert_null(find_row(diff, "data", "data.c:49 use_heap"));

    shell_ok("cprof diff old.prof new.prof --limit '^sparse$:data.unused_bytes=+0' --limit "
             "'use_heap:data.D1mr=+0'");
    const json_t *failed = shell_json(
        LIMIT_EXCEEDED, "cprof diff old.prof new.prof --format json --limit 'use_heap:data.unused_bytes=+0' "
                        "--limit unused_bytes=+5%% --limit '^scan$:unused_bytes=+5%%'");
    assert_int_equal(count_at(failed, "limits.0.new"), (56 + 48) * LINES);
    assert_string_equal(text_at(failed, "limits.0.cost"), "data");
    assert_string_equal(text_at(failed, "limits.1.functions.0.function"), "data.c:47 use_heap");
    assert_string_equal(text_at(failed, "limits.2.functions.0.function"), "scan");
    shell_ok("cprof cache ./new --limit '^sparse$:data.D1mr=%d'", LINES);
    shell_expect(LIMIT_EXCEEDED, "cprof cache ./new --limit '^sparse$:data.D1mr=%d'", LINES - 1);
    assert_contains(shell_expect(REFUSED, "cprof report new.prof --limit 'gone:data.D1mr=1'")->err,
                    "no data");
    assert_contains(shell_expect(REFUSED, "cprof cache ./new --by data --limit 'sparse:D1mr=1'")->err,
                    "'sparse:data.D1mr=1'");
}

static void random_accesses_cost_what_a_plain_cache_says(void **state) {
    (void)state;
    static const char *const events[] = {"Dr", "D1mr", "Dw", "D1mw", "fetched_bytes", "used_bytes"};
    build("random", "gcc -O2 -gdwarf-4 -fno-jump-tables " PROGRAMS "data_random.c");
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        int line = 32 << g_rand_int_range(random, 0, 4);
        int ways = seed % 2 ? 8 : g_rand_int_range(random, 1, 13);
        int size = line * ways << g_rand_int_range(random, 1, 5);
        const Ran *ran =
            shell_ok("cprof cache --by data --focus '^measured$' --cache-size D1=%d,%d,%d --format json "
                     "-o random.json ./random %u %d %d %d",
                     size, ways, line, seed, size, ways, line);
        const json_t *report = shell_json(0, "cat random.json");
        g_auto(GStrv) lines = g_strsplit(ran->out, "\n", -1);
        assert_int_equal(g_strv_length(lines), 7);
        for (char **text = lines; **text; text++) {
            g_auto(GStrv) words = g_strsplit(*text, " ", -1);
            const json_t *row =
                g_str_has_prefix(words[0], "site") ? function_row(report, words[0]) : datum(report, words[0]);
            for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
                if (count_at(member(row, "costs"), events[i]) != g_ascii_strtoll(words[1 + i], NULL, 10))
                    fail_msg("seed %u: %s differs from '%s'", seed, events[i], *text);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_data_has_its_figures),
        cmocka_unit_test(the_rows_add_up_to_the_totals_of_a_plain_run),
        cmocka_unit_test(threads_have_stacks_and_variables_of_their_own),
        cmocka_unit_test(a_child_counts_only_its_own_accesses),
        cmocka_unit_test(blocks_are_named_past_containers_and_wrappers),
        cmocka_unit_test(the_code_that_touches_a_datum_can_be_listed),
        cmocka_unit_test(a_saved_profile_keeps_its_data),
        cmocka_unit_test(builds_are_compared_and_limited),
        cmocka_unit_test(random_accesses_cost_what_a_plain_cache_says),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
