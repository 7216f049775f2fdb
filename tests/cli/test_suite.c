/* `cprof suite`, and the reports of saved suites. */
#include "support/profile.h"

#include <string.h>

#define ODD_NAME "../odd, <b>\"name\"|[1]"
#define BUILD_BENCH "gcc -O1 -gdwarf-4 -I\"$ROOT/src/regions\" \"$ROOT/fixtures/suite/bench.c\" library.a "

/* Leaves ./old and ./new, saved before and after `parse` became twice as slow, and the slow ./bench. */
static int suites_setup(void **state) {
    int failed = scratch_setup(state);
    shell_ok("gcc -O1 -c -D_GNU_SOURCE \"$ROOT\"/src/regions/*.c && ar rc library.a *.o && cp "
             "\"$ROOT/fixtures/suite/cprof.ini\" .");
    shell_ok(BUILD_BENCH "-o bench && cprof suite --save old && " BUILD_BENCH
                         "-DSLOW=2 -o bench && cprof suite -j 3 --save new");
    return failed;
}

static json_t *entry_of(const json_t *report, const char *name) {
    const json_t *entries = member(report, "benchmarks");
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (strcmp(text_at(json_array_get(entries, i), "name"), name) == 0)
            return json_array_get(entries, i);
    fail_msg("no benchmark is named %s", name);
    return NULL;
}

#define assert_verdict(report, name, verdict)                                                                \
    assert_string_equal(text_at(entry_of(report, name), "verdict"), verdict)

static void gates_each_benchmark_as_call_would(void **state) {
    (void)state;
    json_t *report = shell_json(1, "cprof suite --baseline old --format json");
    const char *expected[][2] = {{"draw", "passed"},
                                 {"parse small", "exceeded"},
                                 {ODD_NAME, "passed"},
                                 {"phases/all", "exceeded"},
                                 {"phases/inner part", "exceeded"}};
    assert_int_equal(json_array_size(member(report, "benchmarks")), G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        assert_string_equal(text_at(json_array_get(member(report, "benchmarks"), i), "name"), expected[i][0]);
        assert_verdict(report, expected[i][0], expected[i][1]);
    }
    assert_string_equal(text_at(entry_of(report, "parse small"), "limits.0.functions.0.function"), "parse");
    assert_int_equal(
        count_at(entry_of(report, "parse small"), "totals.new.Ir"),
        count_at(shell_json(0, "cprof call --only parse --format json ./bench parse 1000"), "totals.Ir"));
    assert_int_equal(
        count_at(entry_of(report, "phases/all"), "totals.new.Ir"),
        count_at(shell_json(0, "cprof call --region all --format json ./bench phases 1000"), "totals.Ir"));
    assert_string_equal(shell_ok("ls old | wc -l; ls \"$TMPDIR\"")->out, "6\n");
    shell_ok("cprof report old/parse-small-*.prof");
}

static void results_depend_on_neither_jobs_nor_shards(void **state) {
    (void)state;
    shell_ok("mkdir -p elsewhere && cd elsewhere && for i in 1 2; do cprof suite ../cprof.ini -j1 --shard "
             "$i/2 --save ../part$i; done");
    assert_string_equal(
        shell_ok("cprof report part2 part1 --save joined >/dev/null && cprof report joined -n 0")->out,
        shell_ok("cprof report new -n 0")->out);
    assert_verdict(shell_json(4, "cprof diff new part1 --format json"), "parse small", "not run");
    shell_expect(4, "cprof report part1");
    assert_contains(shell_expect(4, "cprof diff part1 new")->out, "has no profile of it");
    assert_contains(shell_expect(2, "cprof report part1 new")->err, "run twice");
    assert_string_equal(shell_ok("cprof suite --list --filter '^p' --shard 1/2")->out,
                        "parse small\nphases/inner part\n");
    assert_contains(shell_ok("cprof suite --filter '^draw' --baseline old")->out, "left out 4");
    shell_expect(2, "cprof suite --filter nothing");
}

static void every_format_has_every_benchmark(void **state) {
    (void)state;
    const char *table = shell_expect(1, "cprof diff old new")->out;
    assert_true(g_regex_match_simple("Verdict\nparse small .*EXCEEDED\n  limit Ir=\\+2% .*\n    parse +\\+",
                                     table, 0, 0));
    assert_contains(shell_ok("cprof report new -n 1")->out, "bench.c:draw");
    const char *markdown = shell_expect(1, "cprof diff old new --format markdown")->out;
    assert_true(g_str_has_prefix(markdown, "### ❌ 5 benchmarks: 3 exceeded, 2 passed\n"));
    assert_contains(markdown, "<details><summary><code>phases/all</code>");
    assert_lacks(markdown, "<b>");
    assert_lacks(shell_ok("cprof report new --format html")->out, "<b>");
    assert_contains(shell_expect(1, "cprof diff old new --format csv")->out,
                    "\n\"../odd, <b>\"\"name\"\"|[1]\",passed,Ir,");
    assert_int_equal(json_object_size(shell_json(0, "cprof report new --format bencher")), 5);
    assert_int_equal(json_array_size(shell_json(0, "cprof report new --format github-benchmark")), 5);
    assert_string_equal(shell_ok("cprof report new --format dot | grep -c ^digraph")->out, "5\n");
    assert_contains(shell_ok("cprof suite --filter draw --format folded")->out, ";main;draw ");
}

static void markdown_fits_a_comment(void **state) {
    (void)state;
    shell_ok("for side in old new; do mkdir many-$side && cp $side/parse-small-*.prof "
             "many-$side/a-0123456789ab.prof; done");
    json_auto_t *index = json_pack("{si s[]}", "schema", 1, "benchmarks");
    for (int i = 0; i < 900; i++)
        json_array_append_new(json_object_get(index, "benchmarks"),
                              json_pack("{so ss ss s[]}", "name", json_sprintf("%040d", i), "selection",
                                        "selected", "file", "a-0123456789ab.prof", "options"));
    json_dump_file(index, "many-old/cprof-suite.json", 0);
    json_dump_file(index, "many-new/cprof-suite.json", 0);
    const char *markdown =
        shell_expect(1, "cprof diff many-old many-new --limit Ir=+2%% --format markdown")->out;
    assert_in_range(strlen(markdown), 60000, 65000);
    assert_contains(markdown, "900 exceeded");
    assert_contains(markdown, "more do not fit");
}

static void new_and_vanished_benchmarks_are_named(void **state) {
    (void)state;
    write_file("renamed.ini", "\xef\xbb\xbf; saved on Windows\r\n\r\n  [ drawing ]\r\ncommand=./bench draw 1 "
                              "\r\nlimit = Ir=+1%; Ir=9000000; # roomy");
    json_t *report = shell_json(4, "cprof suite renamed.ini --baseline old --format json");
    assert_verdict(report, "drawing", "new");
    assert_verdict(report, "draw", "vanished");
    assert_int_equal(json_array_size(member(entry_of(report, "drawing"), "limits")), 1);
    assert_contains(shell_ok("cprof suite renamed.ini --baseline old --allow-vanished")->out,
                    "5 vanished, 1 new");
}

static void a_crash_or_a_hang_spares_the_others(void **state) {
    (void)state;
    write_file("bad.ini", "[crash]\ncommand = ./bench crash\n[hang]\ncommand = ./bench hang\ntimeout = "
                          "1\n[absent]\ncommand = ./bench draw\nonly = parse\n[killer]\ncommand = sh -c "
                          "'kill -KILL 0'\n[draw]\ncommand = ./bench draw\n");
    const Ran *ran = shell_expect(3, "cp -r old kept && cprof suite bad.ini -j4 --save kept --format json");
    json_t *report = parse_json(ran->out);
    assert_verdict(report, "crash", "failed");
    assert_verdict(report, "hang", "failed");
    assert_verdict(report, "absent", "incomplete");
    assert_verdict(report, "killer", "incomplete");
    assert_verdict(report, "draw", "measured");
    assert_contains(ran->err, "last words");
    shell_ok("diff -r old kept");
}

static void an_interrupt_leaves_nothing(void **state) {
    (void)state;
    write_file("hang.ini", "[one]\ncommand = ./bench hang\n[two]\ncommand = ./bench hang\n");
    const Ran *ran = shell_expect(3, "rm -f hanging; cprof suite hang.ini --save never & until test -e "
                                     "hanging; do sleep 0.05; done; kill $!; wait $!");
    assert_contains(ran->err, "interrupted");
    shell_ok("test ! -e never && test -z \"$(ls -A \"$TMPDIR\")\"");
}

static void saving_replaces_only_its_own_files(void **state) {
    (void)state;
    shell_ok("cp -r old mixed && echo mine >mixed/draw.prof && cprof report new --save mixed && rm "
             "mixed/draw.prof && diff -r mixed new");
    shell_expect(2, "cprof report new -o new/cprof-suite.json");
    shell_expect(2, "cprof suite -o cprof.ini");
    shell_expect(2, "cprof suite -o bench");
    shell_expect(2, "cprof suite --save bench");
    shell_expect(2, "cp -r old full && (ulimit -f 1; cprof report new --save full)");
    shell_ok("diff -r old full");
    shell_ok("sed -i 's|\"draw-|\"../old/draw-|' full/cprof-suite.json");
    assert_contains(shell_expect(2, "cprof report new --save full")->err, "cannot read");
}

static void saves_into_one_folder_take_turns(void **state) {
    (void)state;
    shell_ok("for i in 1 2 3 4 5 6 7 8; do for from in old new; do cprof report $from --save shared || echo "
             "$from >>failed & done; done; wait; test ! -e failed");
    shell_ok("diff -r old shared || diff -r new shared");
}

static void a_killed_save_leaves_one_suite_and_nothing_else(void **state) {
    (void)state;
    shell_ok("sh \"$ROOT/tests/cli/scripts/kill_suite_saves.sh\" 12");
}

static void a_template_that_exceeds_a_limit_has_a_short_name(void **state) {
    (void)state;
    shell_ok("mkdir long && printf 'events: Ir\\nfn=std::map<%%s>::grow()\\n1 9\\n' \"$(seq -s, 900)\" "
             ">long/a-000000000000.prof");
    write_file("long/cprof-suite.json",
               "{\"schema\": 1, \"benchmarks\": [{\"name\": \"a\", \"selection\": "
               "\"selected\", \"options\": [], \"file\": \"a-000000000000.prof\"}]}");
    const Ran *ran = shell_expect(1, "cprof report long --limit Ir=1");
    assert_contains(ran->out, " std::map<…>::grow() ");
    assert_contains(ran->err, "mostly in std::map<…>::grow() (9)");
}

static void mistakes_are_refused_with_their_line(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"[a]\ncomand = ./bench\n", "4: unknown key 'comand'"},
        {"[first]\n", "3: the name 'first' is used twice"},
        {"[a]\n\ncommand = ./missing\n", "5: cannot run ./missing"},
        {"[a]\ncommand = './bench\n", "4: command is empty, or has a quote"},
        {"[a]\nonly = parse\n", "3: [a] does not say what to run"},
        {"[suite]\nlimit = Xx=+2%\nruns = 2\n", "4: "},
        {"[suite]\nformat = json\n", "4: 'format' cannot be a key"},
        {"branches = yes\n", "3: branches is true or false"},
        {"ctest = .\n", "3: [first] already says what to run"},
        {"[a]\nctest = .\n", "4: ctest needs one build folder"},
        {"timeout\n", "3: expected"},
        {"[a/all]\ncommand = true\n[a]\ncommand = ./bench phases\nby = region\n",
         "5: the name 'a/all' is used twice"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("[first]\ncommand = touch ran\n", cases[i][0], NULL);
        g_autofree char *message = g_strconcat("cprof: wrong.ini:", cases[i][1], NULL);
        write_file("wrong.ini", text);
        assert_contains(shell_expect(2, "cprof suite wrong.ini")->err, message);
    }
    shell_ok("test ! -e ran");
    shell_expect(2, "cprof suite --limit Ir=+1%%");
    shell_expect(2, "cprof suite --shard 3/2");
    shell_expect(2, "cprof suite --bin bench");
    assert_string_equal(shell_expect(2, "cprof suite --by thread")->out, "");
}

static void runs_the_tests_of_ctest(void **state) {
    (void)state;
    require_program("cmake");
    shell_ok("cmake -S \"$ROOT/fixtures/suite/ctest\" -B 'cmake build' -DBENCH=\"$PWD/bench\"");
    write_file("ctest.ini", "[tests]\nctest = cmake build\n[same]\ncommand = ./bench parse 1000\n");
    json_t *report = shell_json(0, "cprof suite ctest.ini --format json");
    assert_int_equal(json_array_size(member(report, "benchmarks")), 5);
    assert_verdict(report, "tests/reads", "measured");
    assert_int_equal(cost_of(entry_of(report, "tests/counts"), "parse", "Ir"),
                     cost_of(entry_of(report, "same"), "parse", "Ir"));
}

static void counts_the_timed_loop_of_google_benchmarks(void **state) {
    (void)state;
    shell_ok("g++ -O1 -gdwarf-4 -pthread \"$ROOT/fixtures/suite/micro.cpp\" $(pkg-config --cflags --libs "
             "benchmark) -o micro");
    if (!has_fast_engine()) {
        assert_contains(shell_expect(2, "cprof suite micro")->err, "the fast engine");
        return;
    }
    const Ran *ran = shell_expect(4, "cprof suite micro --format json");
    json_t *report = parse_json(ran->out);
    assert_contains(text_at(entry_of(report, "bad_skips"), "reasons.0"), "reported an error");
    assert_contains(ran->err, "the result is wrong");
    assert_contains(text_at(entry_of(report, "bad_forks"), "reasons.0"), "starts a process");

    /* The same loop stands in bench.c, where no iterations are involved. */
    int64_t once =
        count_at(shell_json(0, "cprof call --only parse --format json ./bench parse 500"), "totals.Ir");
    json_t *entries = member(report, "benchmarks");
    assert_int_equal(json_array_size(entries), 15);
    for (size_t i = 0; i < 13; i++) {
        json_t *entry = json_array_get(entries, i);
        assert_in_range(cost_of(entry, "timed", "Ir"), once - 4, once + 4);
        assert_int_equal(cost_of(entry, "untimed", "Ir"), 0);
        assert_adds_up(entry);
    }
    assert_in_range(count_at(entry_of(report, "plain"), "totals.Ir"), once - 4, once + 10);
    assert_in_range(count_at(entry_of(report, "paused"), "totals.Ir"), once, once + 20);

    write_file("micro.ini",
               "[micro]\ngoogle-benchmark = micro --benchmark_filter=paused\nshow = "
               "Ir,Dw\n[heap]\ngoogle-benchmark = micro --benchmark_filter=allocates\nheap = true\n");
    report = shell_json(0, "cprof suite micro.ini --format json");
    assert_in_range(cost_of(entry_of(report, "micro/paused"), "timed", "Dw"), 999, 1001);
    json_t *heap = member(entry_of(report, "heap/allocates"), "totals");
    assert_int_equal(count_at(heap, "allocs"), 1);
    assert_int_equal(count_at(heap, "alloc_bytes"), 5000000);
    assert_int_equal(count_at(heap, "peak_bytes"), 5000000);

    write_file("data.ini", "[micro]\ngoogle-benchmark = micro --benchmark_filter=paused\nby = data\n");
    report = shell_json(0, "cprof suite data.ini --format json");
    assert_in_range(count_at(entry_of(report, "micro/paused"), "totals.Dw"), 999, 1020);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gates_each_benchmark_as_call_would),
        cmocka_unit_test(results_depend_on_neither_jobs_nor_shards),
        cmocka_unit_test(every_format_has_every_benchmark),
        cmocka_unit_test(markdown_fits_a_comment),
        cmocka_unit_test(new_and_vanished_benchmarks_are_named),
        cmocka_unit_test(a_crash_or_a_hang_spares_the_others),
        cmocka_unit_test(an_interrupt_leaves_nothing),
        cmocka_unit_test(saving_replaces_only_its_own_files),
        cmocka_unit_test(saves_into_one_folder_take_turns),
        cmocka_unit_test(a_killed_save_leaves_one_suite_and_nothing_else),
        cmocka_unit_test(a_template_that_exceeds_a_limit_has_a_short_name),
        cmocka_unit_test(mistakes_are_refused_with_their_line),
        cmocka_unit_test(runs_the_tests_of_ctest),
        cmocka_unit_test(counts_the_timed_loop_of_google_benchmarks),
    };
    return cmocka_run_group_tests(tests, suites_setup, scratch_teardown);
}
