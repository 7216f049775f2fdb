/* The path to a cost, as a user asks for it: trees, scopes from stacks, folds, and lines that moved. */
#include "support/profile.h"

#include <string.h>

#define STEPS "fib=12 ping=6 parse"

static int stacks_setup(void **state) {
    int failed = subject_setup(state);
    shell_ok("cprof call --stacks --hermetic --save old ./subject " STEPS " spin=100000");
    shell_ok("cprof call --stacks --hermetic --save new ./subject " STEPS " spin=900000");
    return failed;
}

static json_t *child(const json_t *list, const char *function) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (g_strcmp0(text_at(json_array_get(list, i), "function"), function) == 0)
            return json_array_get(list, i);
    fail_msg("there is no node for %s", function);
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int64_t sum_nodes(const json_t *nodes) {
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        assert_int_equal(count_at(node, "inclusive.Ir"),
                         count_at(node, "costs.Ir") + sum_nodes(member(node, "children")));
        sum += count_at(node, "inclusive.Ir");
    }
    return sum;
}

static void a_tree_adds_up_and_is_pruned_for_people(void **state) {
    (void)state;
    json_t *report = shell_json(0, "cprof report new --tree --format json");
    assert_int_equal(sum_nodes(member(report, "tree")), count_at(report, "totals.Ir"));
    const char *table = shell_ok("cprof report new --tree")->out;
    assert_contains(table, "  main\n");
    assert_contains(table, "1,800,001  ");
    assert_contains(table, " spin\n");
    assert_lacks(table, "below main");
    assert_lacks(table, "pong");
    assert_contains(shell_ok("cprof report new --tree -n 0")->out, "pong");
    assert_lacks(shell_ok("cprof report new --depth 0")->out, " spin\n");
    assert_contains(shell_ok("cprof report new --depth 1 --format csv")->out, ",depth");
    assert_contains(shell_ok("cprof report new --tree --format markdown")->out, "\u00a0spin`");
    assert_contains(shell_expect(2, "cprof report \"$ROOT/fixtures/small.callgrind\" --tree")->err,
                    "no call stacks");
}

static void a_tree_goes_upward_and_works_in_a_diff(void **state) {
    (void)state;
    json_t *spin =
        member(shell_json(0, "cprof report new --callers ^spin --depth 2 --format json"), "tree.0");
    json_t *inner = child(member(spin, "children"), "parse_inner");
    assert_int_equal(count_at(inner, "inclusive.Ir"), SPIN(4000));
    assert_string_equal(text_at(inner, "children.0.function"), "parse");
    assert_int_equal(json_array_size(member(inner, "children.0.children")), 0);
    json_t *change =
        member(shell_json(0, "cprof diff old new --callers ^spin --tree --format json"), "tree.0");
    assert_string_equal(text_at(change, "children.0.function"), "main");
    assert_int_equal(count_at(change, "children.0.inclusive.delta.Ir"), SPIN(900000) - SPIN(100000));
    const char *table = shell_ok("cprof diff old new --tree")->out;
    assert_contains(table, "└ spin\n");
    assert_lacks(table, "parse");
    shell_expect(2, "cprof report new --tree --callers nothing");
}

static void start_up_frames_give_way_in_a_table(void **state) {
    (void)state;
    assert_contains(shell_ok("cprof report new --inclusive -n 1")->out, ":main\n");
    assert_contains(shell_ok("cprof report new --inclusive -n 0")->out, "below main");
    assert_contains(shell_ok("cprof report new --callers '^main$'")->out, "below main");
}

static void the_callers_of_a_scope_give_way_in_a_table(void **state) {
    (void)state;
    const char *sources[] = {"report new", "call ./subject", "diff old new"};
    const char *words[] = {"", ("-- " STEPS), ""};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(sources); i++) {
        const char *table = shell_ok("cprof %s --only spin %s %s", sources[i / 2],
                                     i % 2 ? "--tree" : "--inclusive", words[i / 2])
                                ->out;
        assert_contains(table, i % 2 ? "  spin\n" : ":spin\n");
        assert_lacks(table, "main\n");
        assert_lacks(table, "parse_inner\n");
    }
    assert_contains(shell_ok("cprof report new --only spin --inclusive -n 0")->out, ":main\n");
    assert_contains(shell_ok("cprof report new --only spin --callers spin --tree")->out, "└ main\n");

    /* No sample hit `task` or `middle` itself, but both are inside the scope. */
    write_file("samples",
               "x 1 1.0: 1 cycles:\n\t1 leaf (/x)\n\t2 middle (/x)\n\t3 task (/x)\n\t4 outer (/x)\n\n");
    const char *table = shell_ok("cprof report samples --only task --inclusive")->out;
    assert_contains(table, ":task\n");
    assert_contains(table, ":middle\n");
    assert_lacks(table, "outer");
}

static void a_tree_starts_at_main_although_main_reaches_its_caller(void **state) {
    (void)state;
    write_file("samples", "x 1 1.0: 1 cycles:\n\t1 leaf (/x)\n\t2 call_once (/x)\n\t3 x::main (/x)\n"
                          "\t2 call_once (/x)\n\t4 main (/x)\n\n");
    const char *tree = shell_ok("cprof report samples --tree")->out;
    assert_contains(tree, "  x::main\n");
    assert_contains(tree, "└ call_once\n");
    assert_contains(shell_ok("cprof report samples --inclusive")->out, ":call_once\n");
    write_file("samples", "x 1 1.0: 1 cycles:\n\t1 leaf (/x)\n\t2 call_once (/x)\n\t5 task (/x)\n"
                          "\t3 x::main (/x)\n\t2 call_once (/x)\n\n");
    assert_lacks(shell_ok("cprof report samples --only task --tree")->out, "x::main");
}

static void only_on_saved_stacks_equals_a_live_one(void **state) {
    (void)state;
    const char *scopes[] = {"--only pong", "--only fib --only parse"};
    for (size_t i = 0; i < G_N_ELEMENTS(scopes); i++) {
        shell_ok("cprof call %s --save live ./subject " STEPS, scopes[i]);
        json_t *diff = shell_json(0, "cprof diff live new %s --limit Ir=+0 --format json", scopes[i]);
        for (size_t row = 0; row < json_array_size(member(diff, "functions")); row++)
            assert_int_equal(count_at(json_array_get(member(diff, "functions"), row), "costs.delta.Ir"), 0);
        assert_int_equal(count_at(diff, "totals.delta.Ir"), 0);
        assert_true(count_at(diff, "totals.new.Ir") > 1000);
    }
    json_t *report = shell_json(0, "cprof report new --only ping --inclusive --format json");
    assert_int_equal(count_at(function_row(report, "ping"), "inclusive.Ir"), count_at(report, "totals.Ir"));
    assert_true(json_is_null(member(function_row(report, "spin"), "calls")));
    assert_true(json_is_null(member(function_row(report, "ping"), "calls")));
    assert_contains(shell_expect(2, "cprof report new --only pin")->err, "no such function");
    assert_contains(shell_expect(2, "cprof report live --only spin")->err, "no call stacks");
    write_file("cut",
               "creator: callgrind-3.19.0\nevents: Ir\nfn=a\n1 1\nfn=b'a\n1 1\nfn=c'b\n1 1\ntotals: 3\n");
    assert_contains(shell_expect(2, "cprof report cut --only a")->err, "at most 1 caller");
}

static void a_fold_is_one_row_in_every_view(void **state) {
    (void)state;
    json_t *plain = shell_json(0, "cprof report new --inclusive --format json");
    json_t *folded =
        shell_json(0, "cprof report new --fold 'game=^ping$' --fold game=^pong --inclusive --format json");
    assert_adds_up(folded);
    assert_int_equal(cost_of(folded, "game", "Ir"),
                     cost_of(plain, "ping", "Ir") + cost_of(plain, "pong", "Ir"));
    assert_int_equal(count_at(function_row(folded, "game"), "inclusive.Ir"),
                     count_at(function_row(plain, "ping"), "inclusive.Ir"));
    assert_int_equal(count_at(function_row(folded, "game"), "calls"), 1);
    assert_contains(shell_ok("cprof report new --fold 'game=^p[io]ng' --format folded")->out,
                    ";main;game;spin ");
    assert_contains(shell_ok("cprof report new --fold none=zzz")->out, "no function is folded into none");
    shell_ok("cprof diff old new --fold all=. --limit '^fib$:Ir=+0'");
    shell_expect(2, "cprof report new --fold game");
}

static void a_source_line_shows_what_it_calls(void **state) {
    (void)state;
    json_t *lines =
        member(shell_json(0, "cprof report new --source '^parse_inner$' --format json"), "functions.0.lines");
    int64_t calls = 0;
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (strstr(text_at(json_array_get(lines, i), "source"), "spin(4000)"))
            calls += count_at(child(member(json_array_get(lines, i), "callees"), "spin"), "inclusive.Ir");
    assert_int_equal(calls, SPIN(4000));
    assert_contains(shell_ok("cprof report new --source '^parse_inner$' | grep -e '-> spin'")->out, "8,001");
    shell_ok("cprof call --engine cachegrind --save flat ./subject " STEPS);
    assert_lacks(shell_ok("cprof diff flat new --source '^parse_inner$'")->out, "-> ");
}

static void a_diff_by_line_follows_lines_that_moved(void **state) {
    (void)state;
    write_file("before", "events: A\nfl=a.c\nfn=f\n10 3\n11 500\n12 800\n13 40\n14 2\n"
                         "fn=g\n20 3\n21 70\n22 9\n23 2\nfn=h\n2 3\n3 60\n6 2\nfn=gone\n16 1\n");
    write_file("after", "events: A\nfl=a.c\nfn=f\n10 3\n11 500\n14 25\n16 800\n17 41\n18 2\n"
                        "fn=g\n24 3\n25 70\n26 2\nfn=h\n2 3\n5 60\n6 2\n");
    assert_string_equal(
        shell_ok("cprof diff before after --by line --format csv | cut -d , -f 1,6-8 | grep -v '^.,0,'")->out,
        "function,A_delta,line,presence\nh,-60,3,vanished\nh,60,5,new\nf,25,14,new\n"
        "g,-9,22,vanished\nf,1,17,\ngone,-1,16,vanished\n");
    shell_ok("seq -f 'text %%g' 30 >a.c");
    const char *listing = shell_ok("cprof diff before after --source g")->out;
    assert_contains(listing, "(old line 22)");
    assert_lacks(shell_ok("cprof diff before after --source g | grep vanished")->out, "text");
}

static void follows_an_edit_of_a_long_function_whose_costs_all_changed(void **state) {
    (void)state;
    shell_ok("awk -f \"$ROOT/tests/view/long_function.awk\" -v scale=10 >before");
    shell_ok("awk -f \"$ROOT/tests/view/long_function.awk\" -v scale=11 -v added=4 >after");
    assert_string_equal(shell_ok("cprof diff before after --by line --format csv | awk -F , 'NR > 1 && $5 * "
                                 "10 == $4 * 11' | wc -l")
                            ->out,
                        "3000\n");
}

static void a_shared_line_names_its_costliest_function(void **state) {
    (void)state;
    write_file("shared", "events: A\nfl=a.h\nfn=small\n7 1\nfn=large\n7 90\nfn=tiny\n7 1\n");
    assert_contains(shell_ok("cprof report shared --by line")->out, "a.h:7 large (and others)");
    write_file("padded", "events: A\nob=lib.so\nfl=a.h\nfn=???\n7 5\n8 1\nfn=named\n7 2\nfn=???\n7 1\n");
    assert_contains(shell_ok("cprof report padded --by line --format csv")->out, "named,a.h,lib.so,8,7");
}

static void a_narrow_terminal_keeps_what_matters(void **state) {
    (void)state;
    require_program("script");
    const char *form = "NO_COLOR=1 script -qec 'stty cols 80; cprof cache ./subject %s -- fib=12' /dev/null";
    const char *dropped = strstr(shell_ok(form, "--inclusive")->out, "no room for");
    assert_contains(dropped, "ILmr");
    assert_lacks(dropped, "D1mr");
    /* The room for the source depends on the widths of the counts, which are the fast engine's here. */
    if (has_fast_engine())
        assert_contains(shell_ok(form, "--source ^fib")->out, "return n < 2 ? n : fib(n - 1) + fib(n - 2");
}

static void inlined_functions_are_rows_frames_and_limits(void **state) {
    (void)state;
    shell_ok(
        "gcc -O2 -g \"$ROOT/tests/view/programs/inlining.c\" -o inlining && valgrind -q --tool=callgrind "
        "--dump-instr=yes --callgrind-out-file=stock ./inlining");
    json_t *located = shell_json(0, "cprof report stock --inlined --by function --format json");
    assert_adds_up(located);
    assert_true(json_is_true(member(function_row(located, "inner"), "inlined")));
    assert_true(json_is_false(member(function_row(located, "main"), "inlined")));
    assert_int_equal(cost_of(located, "inner", "Ir"), 2 * 100);
    assert_int_equal(cost_of(located, "outer", "Ir"), 2 * 30 + 2);
    assert_contains(shell_expect(2, "cprof report stock --inlined --inclusive")->err, "no inlined functions");
    if (has_fast_engine()) {
        json_t *live =
            shell_json(0, "cprof call ./inlining --inlined --inclusive --save saved --format json");
        assert_int_equal(count_at(function_row(live, "outer"), "inclusive.Ir"), 2 * (30 + 100 + 1 + 8));
        assert_true(json_equal(
            member(live, "functions"),
            member(shell_json(0, "cprof report saved --inlined --inclusive --format json"), "functions")));
        assert_contains(shell_ok("cprof call ./inlining --format folded")->out,
                        ";main;outer_[i];inner_[i] 200\n");
        assert_lacks(shell_ok("cprof report saved --format folded --no-inlined")->out, "outer");
        assert_contains(shell_ok("cprof report saved --tree -n 0")->out, "inner (inlined)");
        assert_contains(shell_expect(1, "cprof call ./inlining --limit '^outer$:Ir=261'")->err, "is 262");
    }
    shell_ok("(echo; cat \"$ROOT/tests/view/programs/inlining.c\") | gcc -O2 -g -x c - -o inlining");
    assert_contains(shell_expect(2, "cprof report stock --inlined")->err, "another build");
}

static void a_regions_row_is_what_that_region_counts(void **state) {
    (void)state;
    if (!has_fast_engine())
        skip();
    shell_ok(
        "gcc -O1 -g -D_GNU_SOURCE -pthread -I\"$ROOT/src/regions\" \"$ROOT/tests/view/programs/nested.c\" "
        "\"$ROOT\"/src/regions/*.c -o nested");
    json_t *report = shell_json(0, "cprof call ./nested --by region --format json");
    const char *regions[] = {"outer", "inner", "again"};
    assert_int_equal(json_array_size(member(report, "functions")), G_N_ELEMENTS(regions));
    for (size_t i = 0; i < G_N_ELEMENTS(regions); i++)
        assert_int_equal(count_at(find_row(report, "region", regions[i]), "costs.Ir"),
                         count_at(shell_json(0, "cprof call ./nested --region %s --format json", regions[i]),
                                  "totals.Ir"));

    shell_ok("cprof call ./nested --hermetic --by region --save by-region && cprof call ./nested --hermetic "
             "--engine fast --save plain");
    shell_ok("cprof call ./nested --hermetic --baseline by-region --limit Ir=+0");
    assert_contains(shell_expect(2, "cprof diff plain by-region --limit Ir=+0")->err, "only the new profile");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_adds_up_and_is_pruned_for_people),
        cmocka_unit_test(a_tree_goes_upward_and_works_in_a_diff),
        cmocka_unit_test(start_up_frames_give_way_in_a_table),
        cmocka_unit_test(the_callers_of_a_scope_give_way_in_a_table),
        cmocka_unit_test(a_tree_starts_at_main_although_main_reaches_its_caller),
        cmocka_unit_test(only_on_saved_stacks_equals_a_live_one),
        cmocka_unit_test(a_fold_is_one_row_in_every_view),
        cmocka_unit_test(a_source_line_shows_what_it_calls),
        cmocka_unit_test(a_diff_by_line_follows_lines_that_moved),
        cmocka_unit_test(follows_an_edit_of_a_long_function_whose_costs_all_changed),
        cmocka_unit_test(a_shared_line_names_its_costliest_function),
        cmocka_unit_test(inlined_functions_are_rows_frames_and_limits),
        cmocka_unit_test(a_regions_row_is_what_that_region_counts),
        cmocka_unit_test(a_narrow_terminal_keeps_what_matters),
    };
    return cmocka_run_group_tests(tests, stacks_setup, scratch_teardown);
}
