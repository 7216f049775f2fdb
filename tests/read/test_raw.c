/* The raw format and its traps. */
#include "support/profile.h"

#include <stdio.h>
#include <string.h>

#define SMALL "\"$ROOT/fixtures/small.callgrind\""
#define CACHES "\"$ROOT/fixtures/small.cachegrind\""

static json_t *report_of(const char *text, const char *options) {
    write_file("p", text);
    return shell_json(0, "cprof report p --format json %s", options);
}

static void keeps_names_whole(void **state) {
    (void)state;
    const char *names[] = {"main::{lambda(int)#1}::operator()(int) const",
                           "<T as core::fmt::Debug>::fmt",
                           "(below main)",
                           "<method 'read' of 'file' objects>",
                           "<&'a str as X<'b>>::f",
                           "f::'lambda'(int)::g",
                           "a = b: [c]",
                           "S::f(int) const &",
                           "S::g() &&"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text = g_strdup_printf("creator: callgrind-3.19.0\nevents: Ir\nfl=./v1/2/c++(x: "
                                                "y\nfn=%s\n1 5\nfn=(9) %s'2'main\n1 2\ntotals: 7\n",
                                                names[i], names[i]);
        json_t *report = report_of(text, "");
        assert_int_equal(count_at(function_row(report, names[i]), "costs.Ir"), 7);
        assert_string_equal(text_at(report, "functions.0.file"), "./v1/2/c++(x: y");
    }
    assert_int_equal(cost_of(report_of("events: A\nfn=f'2\n1 5\n", ""), "f'2", "A"), 5);
}

static void counts_positions_from_a_call_only_where_its_writer_does(void **state) {
    (void)state;
#define BODY "events: Ir\nfn=f\n10 5\ncfn=g\ncalls=0 1\n+2 100\n+3 7\ntotals: 12\n"
    assert_int_equal(count_at(report_of("creator: callgrind-3.19.0\n" BODY, "--by line"), "functions.0.line"),
                     13);
    assert_int_equal(count_at(report_of(BODY, "--by line"), "functions.0.line"), 15);
#undef BODY
}

static void reads_every_spelling_of_a_number(void **state) {
    (void)state;
    json_t *report = report_of("positions: instr line\nevents: A B C\nfn=f\n0x10 7 0x1f -4 .\n+2 "
                               "-3\t9007199254740993\n* *\n-1 +1 0 1 2\n",
                               "--by line");
    assert_int_equal(count_at(report, "totals.A"), 9007199254740993 + 31);
    assert_int_equal(count_at(report, "totals.B"), -3);
    assert_int_equal(count_at(report, "functions.0.line"), 4);
    assert_int_equal(count_at(report, "functions.2.line"), 5);
    assert_int_equal(
        count_at(report_of("events: A\nfn=f\n1 9223372036854775807\nfn=g\n1 -1\n", ""), "totals.A"),
        INT64_MAX - 1);
}

static void never_takes_a_call_for_self_cost(void **state) {
    (void)state;
    json_t *report = report_of("events: A\nfl=a\nfn=f\n1 1\ncfn=g\ncfi=b\ncalls=0 1 0\n1 50\ncfn=h\n2 "
                               "2\njcnd=1/2 +4\n*\njfi=(4) c\njfn=(4) j\njump=1 9\n*\n"
                               "fl=b\nfn=g\n1 50\nfl=(4)\nfn=(4)\n1 4\n",
                               "--inclusive");
    assert_int_equal(count_at(report, "totals.A"), 57);
    assert_int_equal(count_at(function_row(report, "f"), "inclusive.A"), 53);
    assert_true(json_is_null(member(function_row(report, "g"), "per_call.A")));
    assert_string_equal(text_at(function_row(report, "j"), "file"), "c");
}

static void returns_from_an_inlined_file(void **state) {
    (void)state;
    json_t *report = report_of("events: A\nfl=a.c\nfn=f\n1 1\nfi=b.h\n1 2\nfn=g\n1 4\n", "");
    assert_string_equal(text_at(function_row(report, "g"), "file"), "a.c");
}

static void sums_parts_and_files(void **state) {
    (void)state;
    const char *parts =
        "creator: callgrind-3.19.0\npid: 5\npart: 1\nthread: 1\nevents: A B\nsummary: 0\nfn=(1) f\n1 1 "
        "10\ntotals: 1 10\n"
        "part: 1\nthread: 2\nevents: B A\nsummary: 18446744073709551395\nfn=(1)\n1 20 2\ntotals: 20 2\n"
        "part: 2\nthread: 1\nevents: A B\nfn=(1) g\n1 4\ntotals: 4\n";
    json_t *report = report_of(parts, "p");
    assert_int_equal(cost_of(report, "f", "B"), 60);
    assert_int_equal(cost_of(report, "g", "A"), 8);
    assert_int_equal(count_at(report_of(parts, "--by thread"), "functions.0.costs.A"), 5);
    assert_int_equal(count_at(shell_json(0, ": >q; cp p q-01; cprof report q* --format json"), "totals.A"),
                     7);
    assert_contains(shell_expect(2, "cprof report " SMALL " " CACHES)->err, "small.cachegrind:5: its events");
}

static void reads_files_as_people_save_them(void **state) {
    (void)state;
    const char *filters[] = {"cat",
                             "gzip",
                             "sed 's/$/\\r/'",
                             "sed G",
                             "sed 's/$/  /'",
                             "sed 's/^/  /'",
                             "head -c -1",
                             "{ printf '\\357\\273\\277'; cat; }",
                             "{ echo '2027-01-02 12:00 step: profile'; echo '==7== x=1'; cat; }",
                             "{ seq -f 'log line %g' 60000; cat; }"};
    const char *fixtures[] = {"small.callgrind",        "small.cachegrind",     "small.perf",
                              "callgrind_annotate.txt", "cg_annotate-perl.txt", "cg_annotate-python.txt"};
    for (size_t fixture = 0; fixture < G_N_ELEMENTS(fixtures); fixture++) {
        const char *clean =
            shell_ok("cprof report \"$ROOT/fixtures/%s\" --format json", fixtures[fixture])->out;
        for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
            assert_string_equal(shell_ok("%s <\"$ROOT/fixtures/%s\" | cprof report - --format json",
                                         filters[i], fixtures[fixture])
                                    ->out,
                                clean);
    }
}

static void never_shows_a_cut_file_as_complete(void **state) {
    (void)state;
    const char *fixtures[] = {SMALL, CACHES};
    for (size_t i = 0; i < G_N_ELEMENTS(fixtures); i++)
        assert_string_equal(
            shell_ok(
                "for n in $(seq 0 3 $(($(wc -c <%s) - 2))); do head -c $n %s | cprof report - >out 2>&1; "
                "case $? in 2) ;; 4) grep -q INCOMPLETE out || echo $n ;; *) echo $n ;; esac; done",
                fixtures[i], fixtures[i])
                ->out,
            "");
    assert_contains(shell_expect(4, "grep -v '^7 200000' " CACHES " | cprof report -")->err, "cut short");
    assert_contains(shell_expect(2, "gzip <" SMALL " | head -c -9 | cprof report -")->err,
                    "unexpected end of file");
}

static void knows_how_each_producer_ends_a_file(void **state) {
    (void)state;
    const char *xdebug =
        "version: 1\ncreator: xdebug 3.3.1 (PHP 8.3.0)\ncmd: a.php\nevents: Time\nfn=f\n1 5\n";
    const struct {
        const char *start;
        const char *end;
        int status;
    } cases[] = {
        {xdebug, "", 4},
        {xdebug, "2 7", 4},
        {xdebug, "summary: 9\n", 0},
        {xdebug, "fn={main}\nsummary: 9\n0 9", 0},
        {xdebug, "fn={main}\nsummary: 9\n", 4},
        {xdebug, "fn={main}\nsummary: 9\n0 3\n", 4},
        {xdebug, "fn={main}\nsummary: 9\n0 3\ncfn=f\ncalls=1 0 0\n1 5\n", 0},
        {xdebug, "fn={main}\nsummary: 9\n0 9\n\nfn=on_shutdown\n1 2", 4},
        {xdebug, "fn={main}\nsummary: 9\n0 9\n\nfn=on_shutdown\n1 25\n", 0},
        {"version: 1\ndesc: Timerange: Basic block 0 - 9\nevents: Ir\n", "fn=f\n1 5\n", 4},
        {xdebug, "summary: 9\n==== NEW PROFILING FILE\nevents: Time\nfn=f\n1 5\n", 4},
        {"version: 0.9.6\ncmd: a.php\nevents: Time\n", "fn=f\n1 5\n", 4},
        {"cmd: a\nevents: Ir\nob=a\nfl=a.c\nfn=f\n1 5\n", "", 4},
        {"cmd: a\nevents: Ir\nob=a\nfl=a.c\nfn=f\n1 5\n", "summary: 5\n", 0},
        {"version: 1\ncmd: a\nevents: Ir\n", "fn=f\n1 5\n", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat(cases[i].start, cases[i].end, NULL);
        write_file("p", text);
        shell_expect(cases[i].status, "cprof report p");
    }
    shell_expect(4, "{ echo 'desc: I1 cache: 1 B'; printf 'cmd: %%0900000d\\nevents: Ir\\nfn=f\\n1 5\\n' 0; "
                    "} | cprof report -");
}

static void takes_a_name_that_callgrind_lost_for_unknown(void **state) {
    (void)state;
    json_t *report = report_of("creator: callgrind-0.10.1\nevents: A\nob=(1) a\nfn=f\n1 1\nob=(2)\nfn=g\n1 "
                               "2\nfl=(7)\nfn=(8)\n1 4\ntotals: 7\n",
                               "--by function");
    assert_null(text_at(function_row(report, "g"), "object"));
    assert_int_equal(cost_of(report, "(unnamed 8)", "A"), 4);
    assert_contains(text_at(report, "notes.0"), "lacks some names");
}

static void reads_callgrinds_rarer_layouts(void **state) {
    (void)state;
    const char *options[] = {"", "--mangle-names=no --separate-callers=2 --compress-strings=no",
                             "--dump-bbs=yes --dump-bb=yes --dump-instr=yes"};
    json_t *first = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        json_t *report = shell_json(0,
                                    "valgrind -q --tool=callgrind --callgrind-out-file=p %s /bin/true && "
                                    "cprof report p --by function -n 0 --format json",
                                    options[i]);
        first = first ? first : report;
        assert_true(json_equal(member(report, "functions"), member(first, "functions")));
    }
    assert_int_equal(
        count_at(shell_json(
                     0, "valgrind -q --tool=callgrind --callgrind-out-file=p --mangle-names=no /bin/true && "
                        "cprof report p --format json"),
                 "totals.Ir"),
        count_at(first, "totals.Ir"));
}

static void names_the_line_of_a_fault(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"events: A\nfn=f\n1 2x\n", "p:3: '2x' is not a count"},
        {"events: A\nfn=f\n1 1.5\n", "p:3: '1.5' is not a count"},
        {"events: A\nfn=f\n1 2 3\n", "p:3: the line has more counts"},
        {"events: A\nfn=(3)\n1 2\n", "p:2: the name (3) was never defined"},
        {"events: A\nwhat is this\nfn=f\n1 2\n", "p:2: 'what is this' is not part"},
        {"events: A\nfn=f\n1 2\nfx=g\n", "p:4: 'fx=' is not part"},
        {"events: A\nfn=f\n1 2\ncfn=g\ncalls=1 1\nfn=g\n", "p:6: a cost line must follow"},
        {"events: A\nfn=f\n1 2\ncfn=g\ncalls=x\n", "p:5: 'x' is not a number of calls"},
        {"events: A\nfn=f\n1 9223372036854775808\n", "p:3: the count 9223372036854775808 overflows"},
        {"events: A\nfn=f\n1 9223372036854775807\n2 1\n", "p:4: a sum of counts overflows"},
        {"events: A\nfn=f\n1 9223372036854775807\nfn=g\n2 1\n", "p:5: the sum of A overflows"},
        {"events: A\nfn=(4294967296) f\n1 1\n", "p:2: a name's id is above"},
        {"events: A A\n", "p:1: the event A is named twice"},
        {"events:\n", "p:1: no event"},
        {"positions: sideways\nevents: A\nfn=f\n1 1\n", "p:1: 'sideways' is not a kind of position"},
        {"a 1 1.0: 5 c: 1 f (o)\ra 1 1.1: 5 c: 1 f (o)\r", "p:1: its lines end in carriage returns"},
        {"hello\n", "p:1: not a profile"},
        {"", "p is empty"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_file("p", cases[i][0]);
        const Ran *ran = shell_expect(2, "cprof report p");
        assert_contains(ran->err, cases[i][1]);
        assert_string_equal(ran->out, "");
    }
    assert_contains(shell_expect(2, "cprof report subject-less")->err, "No such file");
    assert_contains(shell_expect(2, "cprof report .")->err, "not a saved suite");
    assert_contains(shell_expect(2, "printf 'PERFILE2\\0\\0' | cprof report -")->err, "perf script");
}

static void stays_small_at_its_limits(void **state) {
    (void)state;
    /* A sanitizer reserves more address space than any cap allows. */
    const char *cap = shell("ulimit -v 200000; cprof --version")->status == 0 ? "ulimit -v 200000;" : "";
    write_file("p", "events: A\nfl=(4000000000) a\nfn=(4294967295) f\n4000000000 3\n");
    assert_int_equal(
        count_at(shell_json(0, "%s cprof report p --by line --format json", cap), "functions.0.line"),
        4000000000);
    assert_contains(shell_expect(2, "%s { echo 'events: A'; yes | tr -d '\\n'; } | cprof report -", cap)->err,
                    ":2: the line is longer than 16 MiB");
    assert_contains(
        shell_expect(2, "%s { printf events:; yes ' a' | head -n 7000000 | tr -d '\\n'; } | cprof report -",
                     cap)
            ->err,
        "named twice");
    assert_contains(shell_expect(2, "%s yes | cprof report -", cap)->err, "not a profile");
    assert_contains(shell_expect(2, "%s cprof report /dev/zero", cap)->err, "zero byte");
    assert_contains(shell_expect(2, "%s echo events: $(seq -f e%%g 257) | cprof report -", cap)->err,
                    "more than 256 events");
}

static void gives_the_total_of_every_profile_in_the_corpus(void **state) {
    (void)state;
    if (!g_getenv("CPROF_CORPUS"))
        skip();
    g_auto(GStrv) lines = g_strsplit(shell_ok("tail -n +2 \"$CPROF_CORPUS/INDEX.tsv\"")->out, "\n", -1);
    assert_true(g_strv_length(lines) > 1);
    for (char **line = lines; *line && **line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", 3);
        json_t *report = shell_json(0, "cprof report --format json \"$CPROF_CORPUS/%s\"", fields[0]);
        const char *event = text_at(report, "events.0");
        assert_int_equal(json_integer_value(json_object_get(member(report, "totals"), event)),
                         g_ascii_strtoll(fields[1], NULL, 10));
        assert_adds_up(report);
    }
}

static void saves_names_and_recursion_of_any_mix(void **state) {
    (void)state;
    write_file("foreign", "events: Ir\nfn=foldl'_info\n1 7\n");
    json_t *direct = shell_json(0, "cprof report " SMALL " foreign --inclusive --save mix --format json");
    assert_int_equal(cost_of(direct, "foldl'_info", "Ir"), 7);
    assert_true(json_equal(member(direct, "functions"),
                           member(shell_json(0, "cprof report mix --inclusive --format json"), "functions")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_names_whole),
        cmocka_unit_test(counts_positions_from_a_call_only_where_its_writer_does),
        cmocka_unit_test(reads_every_spelling_of_a_number),
        cmocka_unit_test(never_takes_a_call_for_self_cost),
        cmocka_unit_test(returns_from_an_inlined_file),
        cmocka_unit_test(sums_parts_and_files),
        cmocka_unit_test(reads_files_as_people_save_them),
        cmocka_unit_test(never_shows_a_cut_file_as_complete),
        cmocka_unit_test(knows_how_each_producer_ends_a_file),
        cmocka_unit_test(takes_a_name_that_callgrind_lost_for_unknown),
        cmocka_unit_test(reads_callgrinds_rarer_layouts),
        cmocka_unit_test(names_the_line_of_a_fault),
        cmocka_unit_test(stays_small_at_its_limits),
        cmocka_unit_test(gives_the_total_of_every_profile_in_the_corpus),
        cmocka_unit_test(saves_names_and_recursion_of_any_mix),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
