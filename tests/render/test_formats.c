/* The text formats. With CPROF_ACCEPT set, the expected files are rewritten, to be reviewed in the diff. */
#include "base/text.h"
#include "render/shorten.h"
#include "support/profile.h"

#include <string.h>

#define IN_FIXTURES "cd \"$ROOT/fixtures\" && "

static void matches_the_expected_files(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"cache.txt", "report small.cachegrind -n 4"},
        {"call.txt", "report small.callgrind -n 3"},
        {"callers.txt", "report small.callgrind --callers merge --callees main"},
        {"call.json", "report small.callgrind -n 2 --format json"},
        {"inclusive.csv", "report small.callgrind --inclusive --format csv"},
        {"diff.txt", "diff small.callgrind changed.callgrind --limit Ir=+50% --limit merge:Ir=+1%"},
        {"diff.md", "diff small.callgrind changed.callgrind --limit merge:Ir=+1% --format markdown"},
        {"bencher.json", "report small.cachegrind --show Ir,cycles --format bencher"},
        {"github.json", "report small.cachegrind --show Ir,D1mr --format github-benchmark"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        shell_ok(IN_FIXTURES "LC_ALL=de_DE.UTF-8 COLUMNS=20 cprof %s | %s expected/%s", cases[i][1],
                 g_getenv("CPROF_ACCEPT") ? "tee" : "diff -", cases[i][0]);
}

static const char *on_terminal(int columns, const char *line) {
    require_program("script");
    return shell_ok("TERM=xterm script -qec 'stty cols %d; %s' /dev/null | tr -d '\\r'", columns, line)->out;
}

static void fits_any_terminal(void **state) {
    (void)state;
    write_file("long",
               "cmd: ./a-program with a good many arguments, which do not fit on a narrow screen at "
               "all\nversion: 1\n"
               "events: Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw\nfl=/usr/include/c++/12/bits/stl_tree.h\n"
               "fn=std::_Rb_tree<std::basic_string<char, std::char_traits<char> >, std::pair<int const, "
               "long> >::find(int const&) const\n"
               "1 123456789012 1234567 12345 98765432109 123456789 1234567 8765432109 12345678 123456\n"
               "fl=/文書/とても長いファイルの名前.rs\nfn=<alloc::vec::Vec<T> as "
               "core::iter::traits::collect::FromIterator<T>>::from_iter::h0123456789abcdef\n1 5\n");
    const char *commands[] = {"report long",
                              "report long --show Ir",
                              "report long --inclusive",
                              "report long --by file",
                              "report long --by line",
                              "diff long long -n 0 --limit Ir=+1",
                              "report long --list-events"};
    const int widths[] = {40, 60, 80, 160};
    for (size_t i = 0; i < G_N_ELEMENTS(commands) * G_N_ELEMENTS(widths); i++) {
        g_autofree char *line = g_strdup_printf("NO_COLOR=1 cprof %s", commands[i / G_N_ELEMENTS(widths)]);
        const char *screen = on_terminal(widths[i % G_N_ELEMENTS(widths)], line);
        g_auto(GStrv) rows = g_strsplit(screen, "\n", -1);
        assert_true(g_strv_length(rows) > 5);
        for (char **row = rows; *row; row++)
            if (text_width(*row) > (size_t)widths[i % G_N_ELEMENTS(widths)] || strchr(*row, '\033'))
                fail_msg("too wide or coloured:\n%s", screen);
    }
    const char *screen = on_terminal(80, "NO_COLOR=1 cprof report long --show Ir");
    assert_contains(screen, "123,456,789,012  100.0%  100.0%  stl_tree.h:std::_Rb_tree<…>::find(…) const\n");
    assert_contains(screen, "::from_iter\n");
    assert_contains(on_terminal(80, "NO_COLOR=1 cprof report long"), "123G 1.23M 12.3k 98.8G");
    assert_contains(on_terminal(80, "cprof report long"), "\033[1m");
    assert_contains(shell_ok("cprof report long --color always")->out, "\033[1m");
    assert_lacks(shell_ok("cprof report long")->out, "…");
}

static void shortens_an_operator(void **state) {
    (void)state;
    g_autofree char *name = shorten_name("a.h:std::istream<char, std::traits<char> >& std::operator>><char, "
                                         "std::traits<char> >(std::istream<char>&, int)",
                                         30);
    assert_string_equal(name, "a.h:std::operator>><…>(…)");
    static const char *const cases[][2] = {
        {"std::string<char> std::operator+<char>(char const*, int)", "std::operator+<…>(…)"},
        {"main::{lambda()#1}::operator()() const", "main::{lambda()#1}"},
        {"a.h:twenty_letters_long_", "twenty_letters_long_"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *shortened = shorten_name(cases[i][0], 20);
        assert_string_equal(shortened, cases[i][1]);
    }
}

static void keeps_names_as_text(void **state) {
    (void)state;
    write_file("odd", "cmd: ./\033[2Jx --secret\nversion: 1\nevents: A\nfl=\xff\xc2\x9b.c\nfn==cmd|' /C "
                      "calc'!A0\n1 9007199254740993\n"
                      "fn=\033]0;x\a<img src=x>`|@all \"q\",\n1 2\n");
    const char *formats[] = {"table", "json", "csv", "markdown", "bencher", "github-benchmark"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        const char *out = shell_ok("cprof report odd --format %s", formats[i])->out;
        assert_true(g_utf8_validate(out, -1, NULL));
        assert_null(strpbrk(out, "\033\a"));
        assert_lacks(out, "\xc2\x9b");
        assert_contains(out, i == 0 || i == 3 ? "9,007,199,254,740,995"
                             : i == 2         ? "9007199254740993"
                                              : "9007199254740995");
        check_contains(out, "--secret", i < 2, __FILE__, __LINE__);
    }
    assert_string_equal(shell_ok("cprof report odd --format csv")->out,
                        "function,file,object,A\n'=cmd|' /C calc'!A0,\\xff\\xc2\\x9b.c,,9007199254740993\n"
                        "\"\\x1b]0;x\\x07<img src=x>`|@all \"\"q\"\",\",\\xff\\xc2\\x9b.c,,2\n");
    assert_contains(shell_ok("cprof report odd --format markdown")->out,
                    "&#60;img src=x&#62;&#96;&#124;@all");
    assert_contains(shell_expect(2, "printf 'events: A\\n1 1\\n\\033[2J\\n' | cprof report -")->err,
                    "\\x1b[2J");
}

static void says_on_a_terminal_why_a_limit_is_not_judged(void **state) {
    (void)state;
    write_file("nothing", "events: A\n");
    assert_contains(on_terminal(80, "cprof report nothing --limit A=5"), "counted nothing");
}

static void shows_no_call_counts_against_samples(void **state) {
    (void)state;
    write_file("sampled", "a 1 1.0: 5 c: \n\t10 f+0x1 (/a)\n\t20 main+0x1 (/a)\n");
    write_file("counted", "events: c\nfn=main\ncfn=f\ncalls=7 1\n1 5\nfn=f\n1 5\n");
    const char *data = "--format html | sed -n 's/.*<script id=\"data\"[^>]*>\\(.*\\)<.script>/\\1/p'";
    assert_non_null(
        json_object_get(member(shell_json(0, "cprof diff counted counted %s", data), "rows"), "calls"));
    assert_null(
        json_object_get(member(shell_json(0, "cprof diff sampled counted %s", data), "rows"), "calls"));
}

static void services_take_a_metric_that_has_no_unit(void **state) {
    (void)state;
    write_file("plain", "events: A\nfn=f\n1 5\n");
    const char *report = "cprof report plain --metric Ir=2*A --show Ir";
    assert_int_equal(count_at(shell_json(0, "%s --format bencher", report), "profile.instructions.value"),
                     10);
    assert_contains(shell_ok("%s --format github-benchmark", report)->out, "\"unit\": \"Ir\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_expected_files),
        cmocka_unit_test(fits_any_terminal),
        cmocka_unit_test(shortens_an_operator),
        cmocka_unit_test(keeps_names_as_text),
        cmocka_unit_test(says_on_a_terminal_why_a_limit_is_not_judged),
        cmocka_unit_test(services_take_a_metric_that_has_no_unit),
        cmocka_unit_test(shows_no_call_counts_against_samples),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
