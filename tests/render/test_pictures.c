/* The formats that draw: folded stacks, Graphviz's dot, and what the page holds. tests/browser uses the page.
 */
#include "support/shell.h"

#include <string.h>

#define HEADER "# callgrind format\ncreator: callgrind-3.19.0\ncmd: app secret\nevents: Ir Dr\nob=app\n"

/* main calls parse, draw and tiny; the first two call copy. */
static const char stacked[] = HEADER "fl=app.c\n"
                                     "fn=main\n10 49 1\n"
                                     "cfn=parse'main\ncalls=1 1\n11 600 5\n"
                                     "cfn=draw'main\ncalls=1 1\n12 350 94\n"
                                     "cfn=tiny'main\ncalls=1 1\n13 1 0\n"
                                     "fn=parse'main\n30 400 2\ncfn=copy'parse'main\ncalls=7 1\n30 200 3\n"
                                     "fn=draw'main\n50 250 90\ncfn=copy'draw'main\ncalls=3 1\n50 100 4\n"
                                     "fn=copy'parse'main\n70 200 3\n"
                                     "fn=copy'draw'main\n70 100 4\n"
                                     "fn=tiny'main\n90 1 0\n"
                                     "totals: 1000 100\n";

#define HOSTILE "a\\\"];b[u8; 4]&lt;\\N</script>"

static const char hostile[] = HEADER "fl=\"x.c\nfn=main\n1 1\ncfn=" HOSTILE "\x1b\xff'main\ncalls=1 1\n1 9\n"
                                     "fn=" HOSTILE "\x1b\xff'main\n1 9\ntotals: 10\n";

static int setup(void **state) {
    int failed = scratch_setup(state);
    if (!failed) {
        write_file("stacked.out", stacked);
        write_file("hostile.out", hostile);
    }
    return failed;
}

static const char *written(const char *format, const char *arguments) {
    return shell_ok("cprof report --format %s %s", format, arguments)->out;
}

/* The drawing's calls as Graphviz understood them: "caller callee style" on each line, sorted. */
static const char *arrows(const char *arguments) {
    require_program("dot");
    write_file("graph.dot", written("dot", arguments));
    return shell_ok("dot -Tplain graph.dot | awk '$1 == \"node\" { split($7, words, /[\"\\\\]/); "
                    "name[$2] = words[2] } $1 == \"edge\" { print name[$2], name[$3], $(NF - 1) }' | sort")
        ->out;
}

static void folded_has_each_stack(void **state) {
    (void)state;
    assert_string_equal(written("folded", "stacked.out"),
                        "main 49\nmain;draw 250\nmain;draw;copy 100\nmain;parse 400\nmain;parse;copy 200\n"
                        "main;tiny 1\n");
}

static void folded_sums_to_the_total_under_any_view(void **state) {
    (void)state;
    assert_string_equal(written("folded", "stacked.out -n 1"), "(4 more) 600\nmain;parse 400\n");
    assert_string_equal(written("folded", "stacked.out --focus copy --sort Dr"),
                        "(all others) 93\nmain;draw;copy 4\nmain;parse;copy 3\n");
    assert_string_equal(written("folded", "stacked.out --ignore 'a[irw]|copy' --metric 'w=2*Ir+Dr' --show w"),
                        "(all others) 2098\nmain;tiny 2\n");
}

static void folded_refuses_a_quadratic_size(void **state) {
    (void)state;
    shell_ok("(echo 'app 1 1.0: 1 cycles:'; seq -f '\t10 f%%g (/app)' 21000; echo) > deep.perf");
    assert_contains(shell_expect(2, "cprof report deep.perf --format folded")->err, "200 million frames");
}

static void folded_invents_no_stacks(void **state) {
    (void)state;
    write_file("flat.out", HEADER "fn=main\n1 1\ncfn=work\ncalls=1 1\n1 9007199254740993\n"
                                  "fn=work\n1 9007199254740993\ntotals: 9007199254740994\n");
    assert_string_equal(written("folded", "flat.out"), "main 1\nwork 9007199254740993\n");
}

static void folded_names_hold_no_separator(void **state) {
    (void)state;
    assert_string_equal(written("folded", "hostile.out"),
                        "main 1\nmain;a\\\"]:b[u8: 4]&lt:\\N</script>\\x1b\\xff 9\n");
}

static void folded_records_the_stacks_of_a_run(void **state) {
    (void)state;
    require_program("valgrind");
    write_file("nest.c", "volatile int sink;\n"
                         "void inner(void) { for (int i = 0; i < 999; i++) sink++; }\n"
                         "void outer(void) { inner(); }\n"
                         "int main(void) { outer(); inner(); }\n");
    const char *folded =
        shell_ok("cc nest.c -o nest && cprof call ./nest --format folded --save nest.out")->out;
    assert_contains(folded, ";main;outer;inner ");
    assert_contains(folded, ";main;inner ");
    write_file("nest.folded", folded);
    assert_string_equal(shell_ok("awk '{ sum += $NF } END { print sum }' nest.folded")->out,
                        shell_ok("awk '$1 == \"totals:\" { print $2 }' nest.out")->out);
}

static void dot_keeps_what_matters(void **state) {
    (void)state;
    assert_string_equal(arrows("stacked.out"),
                        "draw copy solid\nmain draw solid\nmain parse solid\nparse copy solid\n");
    assert_contains(arrows("stacked.out -n 0"), "main tiny solid\n");
    assert_string_equal(arrows("stacked.out -n 1"), "main parse solid\n");
    assert_string_equal(arrows("stacked.out -n 1 --sort Dr"), "main draw solid\n");
    assert_string_equal(arrows("stacked.out --ignore 'parse|draw'"), "main copy dashed\n");
}

static void dot_shows_costs(void **state) {
    (void)state;
    const char *graph = written("dot", "stacked.out");
    assert_contains(graph, "parse\\napp.c\\ninclusive 600 (60.0%)\\nself 400 (40.0%)");
    assert_contains(graph, " 20.0%\\n 7 calls");
    assert_lacks(graph, "secret");
    write_file("graph.dot", graph);
    assert_string_equal(shell_ok("grep -o 'fillcolor=\"[^\"]*' graph.dot | sort -u | wc -l")->out, "4\n");
}

static void dot_survives_a_cycle(void **state) {
    (void)state;
    write_file("cycle.out", "events: Ir\nfn=even\n1 5\ncfn=odd\ncalls=1 1\n1 9\n"
                            "fn=odd\n1 5\ncfn=even\ncalls=1 1\n1 4\n");
    assert_string_equal(arrows("cycle.out"), "even odd solid\nodd even solid\n");
}

static void dot_names_stay_text(void **state) {
    (void)state;
    require_program("dot");
    write_file("graph.dot", written("dot", "hostile.out"));
    const Ran *drawn = shell_ok("dot -Tsvg graph.dot");
    assert_string_equal(drawn->err, "");
    assert_contains(drawn->out, ">a\\&quot;];b[u8; 4]&amp;lt;\\N&lt;/script&gt;\\x1b\\xff</text>");
}

static void pictures_refuse_what_they_cannot_draw(void **state) {
    (void)state;
    write_file("cache.out", "cmd: app\nevents: Ir\nfl=a.c\nfn=f\n1 5\nsummary: 5\n");
    assert_contains(shell_expect(2, "cprof report --format dot cache.out")->err, "no calls");
    assert_contains(shell_expect(2, "cprof diff --format folded stacked.out stacked.out")->err, "comparison");
}

static void page_embeds_only_the_lines_that_it_shows(void **state) {
    (void)state;
    shell_ok("seq -f 'statement %%g;' 99 >app.c");
    const char *page = written("html", "stacked.out");
    assert_contains(page, "statement 47;");
    assert_contains(page, "statement 53;");
    assert_lacks(page, "statement 46;");
    assert_lacks(page, "statement 54;");
    assert_lacks(page, "secret");
    assert_string_equal(page, written("html", "stacked.out"));
    assert_lacks(written("html", "stacked.out --ignore draw"), "statement 50;");
}

static void page_takes_no_source_from_outside(void **state) {
    (void)state;
    shell_ok("mkdir inner && echo 'private words' >private.c && ln -s ../private.c inner/link.c");
    write_file("inner/p.out", HEADER "fl=../private.c\nfn=f\n1 5\nfl=link.c\nfn=g\n1 5\ntotals: 10\n");
    const char *page = shell_ok("cd inner && cprof report p.out --format html")->out;
    assert_lacks(page, "private words");
    assert_contains(page, "outside the working folder");
    assert_contains(shell_ok("cd inner && cprof report p.out --format html --source-dir ..")->out,
                    "private words");
}

static void no_format_depends_on_what_memory_held(void **state) {
    (void)state;
    const char *formats[] = {"table", "json", "csv", "markdown", "html", "dot"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        shell_ok(SCRIPT("vary_fresh_memory") " cprof report \"$ROOT/fixtures/small.callgrind\" --format %s",
                 formats[i]);
}

static void page_names_cannot_end_its_script(void **state) {
    (void)state;
    const char *page = written("html", "hostile.out --name '</script>'");
    g_auto(GStrv) parts = g_strsplit(page, "</script", -1);
    assert_int_equal(g_strv_length(parts), 3);
    assert_true(g_utf8_validate(page, -1, NULL));
    assert_null(strchr(page, '\x1b'));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folded_has_each_stack),
        cmocka_unit_test(folded_sums_to_the_total_under_any_view),
        cmocka_unit_test(folded_refuses_a_quadratic_size),
        cmocka_unit_test(folded_invents_no_stacks),
        cmocka_unit_test(folded_names_hold_no_separator),
        cmocka_unit_test(folded_records_the_stacks_of_a_run),
        cmocka_unit_test(dot_keeps_what_matters),
        cmocka_unit_test(dot_shows_costs),
        cmocka_unit_test(dot_survives_a_cycle),
        cmocka_unit_test(dot_names_stay_text),
        cmocka_unit_test(pictures_refuse_what_they_cannot_draw),
        cmocka_unit_test(page_embeds_only_the_lines_that_it_shows),
        cmocka_unit_test(page_takes_no_source_from_outside),
        cmocka_unit_test(no_format_depends_on_what_memory_held),
        cmocka_unit_test(page_names_cannot_end_its_script),
    };
    return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
