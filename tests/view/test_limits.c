/* Diffs, and the limits on them. */
#include "support/profile.h"

#define CACHES "\"$ROOT/fixtures/small.cachegrind\""

static json_t *diff_of(const char *old, const char *now, const char *options) {
    write_file("old", old);
    write_file("new", now);
    return shell_json(0, "cprof diff old new --format json %s", options);
}

static void orders_by_size_of_change_and_marks_rows(void **state) {
    (void)state;
    json_t *report = diff_of("events: A\nfn=same\n1 900\nfn=gone\n1 30\nfn=grew\n1 10\n",
                             "events: B A\nfn=same\n1 1 900\nfn=grew\n1 1 30\nfn=fresh\n1 1 5\n", "");
    assert_int_equal(json_array_size(member(report, "events")), 1);
    assert_int_equal(count_at(report, "totals.delta.A"), -5);
    const char *order[][2] = {{"gone", "vanished"}, {"grew", NULL}, {"fresh", "new"}, {"same", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        json_t *row = json_array_get(member(report, "functions"), i);
        assert_string_equal(text_at(row, "function"), order[i][0]);
        assert_int_equal(g_strcmp0(text_at(row, "presence"), order[i][1]), 0);
    }
    assert_int_equal(count_at(report, "functions.0.costs.new.A"), 0);
    assert_int_equal(json_array_size(member(report, "limits")), 0);
}

static void matches_functions_across_builds(void **state) {
    (void)state;
    const char *pairs[][2] = {
        {"f.llvm.1", "f.llvm.2"}, {"a::f::h0123456789abcdef", "a::f::hfedcba9876543210"},
        {"f", "f.isra.0"},        {"f.constprop.1", "f.constprop.0.isra.0"},
        {"f.cold", "f.part.0"},   {"f(int) [clone .isra.0]", "f(int)"}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *old =
            g_strdup_printf("events: A\nob=/v1/x\nfl=/ci/1/src/a.c\nfn=%s\n1 5\n", pairs[i][0]);
        g_autofree char *now =
            g_strdup_printf("events: A\nob=/v2/y\nfl=/home/me/work/src/a.c\nfn=%s\n1 7\n", pairs[i][1]);
        json_t *report = diff_of(old, now, i % 2 ? "--by function" : "");
        assert_int_equal(json_array_size(member(report, "functions")), 1);
        assert_int_equal(count_at(report, "functions.0.costs.delta.A"), 2);
    }
}

static void keeps_namesakes_apart_across_checkouts(void **state) {
    (void)state;
    json_t *report =
        diff_of("events: A\nob=/1/x\nfl=/1/a/util.c\nfn=init\n1 10\nfl=/1/b/util.c\nfn=init\n1 500\n",
                "events: A\nob=/2/y\nfl=/2/b/util.c\nfn=init\n1 501\nfl=/2/a/util.c\nfn=init\n1 30\n",
                "--by function");
    assert_int_equal(json_array_size(member(report, "functions")), 2);
    assert_string_equal(text_at(report, "functions.0.file"), "/2/a/util.c");
    assert_int_equal(count_at(report, "functions.0.costs.delta.A"), 20);
}

static void counts_a_split_function_once_when_inclusive(void **state) {
    (void)state;
    json_t *report = diff_of(
        "events: A\nfn=f\n1 10\nfn=g\n1 90\n",
        "events: A\nfn=f\n1 2\ncfn=f.part.0\ncalls=1 1\n1 9\nfn=f.part.0\n1 9\nfn=g\n1 90\n", "--inclusive");
    assert_int_equal(count_at(function_row(report, "f"), "inclusive.delta.A"), 1);
}

static void judges_each_kind_of_bound(void **state) {
    (void)state;
    write_file("old",
               "events: A B C\nfn=parse_a\n1 400\nfn=parse_b\n1 100\nfn=x::y\n1 500 0 9007199254740992\n");
    write_file("new",
               "events: A B C\nfn=parse_a\n1 430\nfn=parse_b\n1 95 1\nfn=x::y\n1 495 0 9007199254740993\n");
    const struct {
        const char *limit;
        int status;
    } cases[] = {{"A=+2%", 0},
                 {"a=+1.999%", 1},
                 {"A=+20", 0},
                 {"A=+19", 1},
                 {"A=1,020", 0},
                 {"A=1019", 1},
                 {"A=-1%", 1},
                 {"B=+1000000%", 1},
                 {"C=+0%", 1},
                 {"C=9007199254740992", 1},
                 {"parse_.*:A=+5%", 0},
                 {"parse_.*:A=+4.9%", 1},
                 {"x::y:A=-1%", 0},
                 {"half=+10", 0},
                 {"half=+9.9", 1},
                 {"half=+2%", 0},
                 {"nope=1", 2},
                 {"zzz:A=1", 2},
                 {"A=2%", 2},
                 {"A=", 2},
                 {"A", 2},
                 {"=5", 2},
                 {"A=+1e3", 2},
                 {"(:A=1", 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        shell_expect(cases[i].status, "cprof diff old new --metric half=A/2 --focus x -n 1 --limit '%s'",
                     cases[i].limit);
    const Ran *ran = shell_expect(1, "cprof diff old new --limit A=+5%% --limit A=+1%% --format json");
    assert_contains(ran->err, "A went from 1,000 to 1,020, mostly in parse_a (+30)");
    json_t *limits = member(parse_json(ran->out), "limits");
    assert_true(json_is_true(member(limits, "0.passed")) && json_is_false(member(limits, "1.passed")));
    assert_int_equal(count_at(limits, "1.old"), 1000);
    assert_string_equal(text_at(limits, "1.functions.0.function"), "parse_a");
}

static void names_the_function_behind_a_rate(void **state) {
    (void)state;
    assert_contains(shell_expect(1, "cprof report " CACHES " --limit d1_miss_rate=1")->err,
                    "mostly in lookup");
}

static void never_passes_by_accident(void **state) {
    (void)state;
    write_file("old", "events: A\nfn=f\n1 5\nfn=g\n1 5\n");
    write_file("new", "events: A\nfn=g\n1 5\n");
    assert_contains(shell_expect(2, "cprof diff old new --limit f:A=+1%%")->err, "renamed or inlined");
    shell_ok("sed 's/8388608/4194304/' " CACHES " >smaller; head -n 12 " CACHES " >cut");
    assert_contains(shell_expect(2, "cprof diff smaller " CACHES " --limit cycles=+1%%")->err, "LL cache");
    assert_contains(shell_ok("cprof diff smaller " CACHES " --limit Ir=+0")->out, "differ in LL cache");
    assert_contains(shell_expect(4, "cprof diff " CACHES " cut --limit Ir=+1%%")->out, "NOT JUDGED");
    assert_true(json_is_false(member(
        shell_json(4, "cprof diff cut " CACHES " --limit Ir=+99%% --format json"), "limits.0.passed")));
}

static void refuses_a_profile_that_counted_nothing(void **state) {
    (void)state;
    write_file("old", "events: A\nfn=f\n1 5\n");
    write_file("new", "events: A\n");
    assert_contains(shell_expect(4, "cprof diff old new --limit A=+1%%")->err, "counted nothing");
    shell_expect(2, "cprof report old --limit A=1 --list-events");
}

static void sums_a_functions_pieces_with_or_without_a_baseline(void **state) {
    (void)state;
    write_file("pieces", "events: A\nfn=f\n1 10\ncfn=f.cold\ncalls=3 1\n1 900\nfn=f.cold\n1 900\n");
    assert_int_equal(
        count_at(shell_json(1, "cprof report pieces --limit '^f$:A=500' --format json"), "limits.0.new"),
        910);
    assert_int_equal(count_at(shell_json(0, "cprof diff pieces pieces --inclusive --format json"),
                              "functions.0.calls.new"),
                     0);
}

static void compares_only_like_with_like(void **state) {
    (void)state;
    shell_ok("sed 's/^desc: D1 cache: *32768/desc: D1 cache: 65536/' " CACHES " | cat - " CACHES " >both");
    assert_contains(shell_expect(2, "cprof diff both " CACHES " --limit D1mr=+0%%")->err, "mixed");
    write_file("old", "desc: L2 cache: 1 B\nversion: 1\nevent: S = D2mr + B\nevents: D2mr B\nfn=f\n1 5 5\n");
    write_file("new", "desc: L2 cache: 2 B\nversion: 1\nevent: S = B\nevents: D2mr B\nfn=f\n1 5 5\n");
    assert_contains(shell_expect(2, "cprof diff old new --limit D2mr=+0")->err, "LL cache");
    assert_contains(shell_expect(2, "cprof diff old new --limit S=+0")->err, "define S differently");
    assert_contains(shell_expect(2, "cprof report old new")->err, "new:3: S was defined otherwise");
}

static void invents_no_change(void **state) {
    (void)state;
    assert_lacks(shell_ok("cprof diff \"$ROOT/fixtures/cg_annotate-perl.txt\" " CACHES " --format json")->out,
                 "\"presence\": \"");
    write_file(
        "calls",
        "version: 1\nevents: Ir\nob=a\nfl=/src/sort.c\nfn=init\n1 40\nob=b\nfl=/src/hash.c\nfn=init\n1 60\n");
    assert_int_equal(
        count_at(
            function_row(shell_json(0, "cprof diff calls " CACHES " --by function --format json"), "init"),
            "costs.delta.Ir"),
        0);
}

static void names_the_caller_that_grew(void **state) {
    (void)state;
    const char *form =
        "events: A\nfn=main\n1 1\ncfn=copy\ncalls=1 1\n1 %d\nfn=copy\n1 1\ncfn=malloc\ncalls=1 1\n1 "
        "%d\ncfn=free\ncalls=1 1\n1 %d\nfn=malloc\n1 %d\nfn=free\n1 %d\n";
    g_autofree char *old = g_strdup_printf(form, 21, 10, 10, 10, 10);
    g_autofree char *now = g_strdup_printf(form, 101, 60, 40, 60, 40);
    write_file("old", old);
    write_file("new", now);
    assert_contains(shell_expect(1, "cprof diff old new --limit A=+1%%")->err,
                    "mostly in malloc (+50), free (+30), under copy");
}

static void blames_only_a_real_caller_and_prefers_the_users_own(void **state) {
    (void)state;
    write_file("old",
               "events: A\nfl=a.c\nfn=main\n1 1\ncfn=sort\ncalls=1 1\n1 100\ncfn=draw\ncalls=1 1\n1 500\n"
               "fn=sort\n1 100\nfn=draw\n1 500\n");
    write_file("new",
               "events: A\nfl=a.c\nfn=main\n1 1\ncfn=sort\ncalls=1 1\n1 520\ncfn=scan\ncalls=1 1\n1 300\n"
               "fn=sort\n1 520\nfn=scan\n1 300\n");
    assert_string_equal(
        text_at(shell_json(1, "cprof diff old new --limit A=+1%% --format json"), "limits.0.under"), "main");
    const char *form =
        "events: A\nfl=a.c\nfn=load\n1 1\ncfi=/usr/include/c++/12/vector\ncfn=push\ncalls=1 1\n1 %d\n"
        "fl=/usr/include/c++/12/vector\nfn=push\n1 %d\n";
    g_autofree char *old = g_strdup_printf(form, 10, 10);
    g_autofree char *now = g_strdup_printf(form, 90, 90);
    write_file("old", old);
    write_file("new", now);
    assert_contains(shell_expect(1, "cprof diff old new --limit A=+1%%")->err, "in push (+80), under load");
}

static int64_t measured(const char *arguments, const char *subject) {
    return count_at(shell_json(1, "cprof %s --limit '%s=0' --format json", arguments, subject),
                    "limits.0.new");
}

static void says_which_cost_of_a_function_is_limited(void **state) {
    (void)state;
    const char *form = "events: A\nfn=f\n1 10\ncfn=g\ncalls=1 1\n1 %d\nfn=g\n1 %d\n";
    g_autofree char *old = g_strdup_printf(form, 100, 100);
    g_autofree char *now = g_strdup_printf(form, 200, 200);
    write_file("old", old);
    write_file("new", now);
    assert_string_equal(
        text_at(shell_json(0, "cprof diff old new --limit f:A=+2%% --format json"), "limits.0.cost"), "self");
    assert_contains(shell_ok("cprof diff old new --inclusive --limit f:self.A=+2%%")->out, "  self  ");
    assert_contains(shell_expect(1, "cprof diff old new --limit f:inclusive.A=+2%%")->err,
                    "inclusive A went from 110 to 210, mostly in g (+100)");
    assert_contains(shell_expect(2, "cprof diff old new --inclusive --limit f:A=+2%%")->err,
                    "'f:inclusive.A=+2%'");
    shell_expect(2, "cprof diff old new --limit inclusive.A=+2%%");
    assert_contains(shell_expect(2, "cprof report " CACHES " --limit lookup:inclusive.Ir=5")->err,
                    "no calls");
}

/* main calls a, which calls b through m; `extra` adds to that. */
static void write_chain(const char *extra) {
    g_autofree char *text = g_strconcat(
        "events: A\nfn=main\n1 1\ncfn=a\ncalls=1 1\n1 1110\ncfn=b\ncalls=1 1\n1 5000\n"
        "fn=a\n1 10\ncfn=m\ncalls=1 1\n1 1100\nfn=m\n1 100\ncfn=b\ncalls=1 1\n1 1000\nfn=b\n1 6000\n",
        extra, NULL);
    write_file("chain", text);
}

static void counts_nested_functions_once_or_refuses(void **state) {
    (void)state;
    write_chain("");
    assert_int_equal(measured("report chain", "^[ab]$:inclusive.A"), 6110);
    assert_int_equal(measured("report chain", ".:inclusive.A"), 6111);
    write_chain("fn=main\ncfn=m\ncalls=1 1\n1 70\nfn=m\n1 70\n");
    assert_contains(shell_expect(2, "cprof report chain --limit '^[ab]$:inclusive.A=1'")->err, "--stacks");
    assert_int_equal(measured("report chain", "^[am]$:inclusive.A"), 1180);
    write_chain("fn=b\ncfn=a\ncalls=1 1\n1 5\n");
    assert_contains(shell_expect(2, "cprof report chain --limit '^a$:inclusive.A=1'")->err, "upper bound");
}

static void an_inclusive_limit_equals_a_run_of_that_function_alone(void **state) {
    (void)state;
    build_subject("");
    shell_ok("cprof call --stacks --save stacks ./subject fib=9 ping=6 parse && cprof call --save calls "
             "./subject fib=9 ping=6 parse");
    const char *functions[] = {"fib", "ping", "pong", "parse"};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        int64_t alone = count_at(
            shell_json(0, "cprof call --only %s --format json ./subject fib=9 ping=6 parse", functions[i]),
            "totals.Ir");
        g_autofree char *subject = g_strdup_printf("^%s$:inclusive.Ir", functions[i]);
        assert_int_equal(measured("report stacks", subject), alone);
        assert_int_equal(measured("report calls", subject), alone);
    }
    assert_int_equal(measured("report calls", "^p[io]ng$:inclusive.Ir"),
                     measured("report calls", "^ping$:inclusive.Ir"));
}

static void limits_an_event_whose_name_has_colons(void **state) {
    (void)state;
    write_file("colons", "events: clock clock:u sched:switch\nfn=a::f\n1 1 20 300\nfn=g\n1 4 50 600\n");
    assert_int_equal(measured("report colons", "clock:u"), 70);
    assert_int_equal(measured("report colons", "a::f:clock:u"), 20);
    assert_int_equal(measured("report colons", "a::f:clock"), 1);
    assert_int_equal(measured("report colons", "(?:g):self.sched:switch"), 600);
}

static void judges_two_ways_of_counting_only_where_they_agree(void **state) {
    (void)state;
    write_file("callgrind", "desc: Engine: callgrind\nevents: Ir Dr Bc\nfn=f\n1 1000 10 10\n");
    write_file("cachegrind", "desc: Engine: cachegrind\nevents: Ir Dr Bc\nfn=f\n1 1015 10 10\n");
    write_file("simulating", "desc: Engine: fast\nevents: Ir Dr\nfn=f\n1 1015 10\n");
    write_file("counting", "desc: Engine: fast\nevents: Ir\nfn=f\n1 1015\n");
    const struct {
        const char *arguments;
        int status;
    } cases[] = {{"callgrind simulating --limit Dr=+1%", 2},
                 {"callgrind cachegrind --limit Bc=+50%", 2},
                 {"callgrind cachegrind --metric x=Dr/Ir --limit x=+50%", 2},
                 {"callgrind cachegrind --limit Ir=+2%", 2},
                 {"callgrind cachegrind --limit Ir=+10", 2},
                 {"callgrind cachegrind --limit f:Ir=+50%", 2},
                 {"callgrind cachegrind --limit Ir=+5%", 0},
                 {"callgrind cachegrind --limit Ir=+0%", 1},
                 {"callgrind cachegrind --limit Dr=10", 0},
                 {"cachegrind simulating --limit Dr=+0 --limit f:Ir=+0", 0},
                 {"callgrind counting --limit f:Ir=+2%", 0},
                 {"counting simulating --limit Ir=+0", 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        shell_expect(cases[i].status, "cprof diff %s", cases[i].arguments);
}

static void gives_the_error_among_many_notes(void **state) {
    (void)state;
    assert_contains(shell_expect(2, "for n in $(seq 30); do printf 'cmd: a\\nevents: Ir\\nfn=f\\n1 "
                                    "5\\nsummary: 4\\n' >note$n; done; cprof report note* --limit nope=5")
                        ->err,
                    "no event 'nope'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(orders_by_size_of_change_and_marks_rows),
        cmocka_unit_test(matches_functions_across_builds),
        cmocka_unit_test(keeps_namesakes_apart_across_checkouts),
        cmocka_unit_test(counts_a_split_function_once_when_inclusive),
        cmocka_unit_test(judges_each_kind_of_bound),
        cmocka_unit_test(names_the_function_behind_a_rate),
        cmocka_unit_test(never_passes_by_accident),
        cmocka_unit_test(refuses_a_profile_that_counted_nothing),
        cmocka_unit_test(sums_a_functions_pieces_with_or_without_a_baseline),
        cmocka_unit_test(compares_only_like_with_like),
        cmocka_unit_test(invents_no_change),
        cmocka_unit_test(names_the_caller_that_grew),
        cmocka_unit_test(blames_only_a_real_caller_and_prefers_the_users_own),
        cmocka_unit_test(says_which_cost_of_a_function_is_limited),
        cmocka_unit_test(counts_nested_functions_once_or_refuses),
        cmocka_unit_test(an_inclusive_limit_equals_a_run_of_that_function_alone),
        cmocka_unit_test(limits_an_event_whose_name_has_colons),
        cmocka_unit_test(judges_two_ways_of_counting_only_where_they_agree),
        cmocka_unit_test(gives_the_error_among_many_notes),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
