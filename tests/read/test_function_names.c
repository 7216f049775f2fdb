/* Pieces that the compiler split off, mangled names, a JIT's code and code without symbols. */
#include "read/function_names.h"
#include "read/jit_map.h"
#include "support/profile.h"

#include <unistd.h>

static void knows_each_spelling_of_a_piece(void **state) {
    (void)state;
    const char *cases[][2] = {{"f.cold", "f"},
                              {"f.cold.12", "f"},
                              {"f.part.0.cold", "f.part.0"},
                              {"f.cold.1.llvm.77", "f.llvm.77"},
                              {"f(int) [clone .cold]", "f(int)"},
                              {"f() [clone .isra.0] [clone .cold.3]", "f() [clone .isra.0]"},
                              {"f(int) (.cold.1)", "f(int)"},
                              {"f(int) (.llvm.7.cold)", "f(int) (.llvm.7)"},
                              {"cache.coldStart", NULL},
                              {"a.cold.b", NULL},
                              {".cold", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *whole = function_name_of_whole(&(Function){.name = cases[i][0]});
        assert_string_equal(whole ? whole : "none", cases[i][1] ? cases[i][1] : "none");
    }
    assert_null(function_name_of_whole(&(Function){.name = "main.cold", .file = "main.go"}));
}

static void joins_a_piece_to_the_namesake_that_jumps_to_it(void **state) {
    (void)state;
    write_file("p", "creator: callgrind-3.19.0\nevents: Ir\n"
                    "fl=b.c\nfn=f\n1 1000\n"
                    "fl=a.c\nfn=main\n1 1\ncfn=f'main\ncalls=1 1\n1 430\n"
                    "fn=f'main\n1 10\ncfi=h.h\ncfn=f.cold'f'main\ncalls=3 1\n1 420\n"
                    "fl=h.h\nfn=f.cold'f'main\n1 20\ncfn=g'f.cold'f'main\ncalls=3 1\n1 400\n"
                    "fn=g'f.cold'f'main\n1 400\ntotals: 1431\n");
    json_t *report = shell_json(0, "cprof report p --inclusive --format json");
    assert_int_equal(json_array_size(member(report, "functions")), 4);
    assert_string_equal(text_at(report, "functions.2.file"), "a.c");
    assert_int_equal(count_at(report, "functions.2.costs.Ir"), 30);
    assert_int_equal(count_at(report, "functions.2.inclusive.Ir"), 430);
    assert_int_equal(count_at(report, "functions.2.calls"), 1);
    assert_string_equal(shell_ok("cprof report p --format folded | LC_ALL=C sort")->out,
                        "f 1000\nmain 1\nmain;f 30\nmain;f;g 400\n");
}

static void counts_a_piece_once_when_it_recurses(void **state) {
    (void)state;
    write_file("p", "a 1 1.0: 5 c:\n\t1 f+0x1 (/a)\n\t2 g+0x1 (/a)\n\t3 f.cold+0x1 (/a)\n\t4 main+0x1 (/a)\n"
                    "a 1 1.1: 7 c:\n\t2 g+0x1 (/a)\n\t4 main+0x1 (/a)\n");
    json_t *report = shell_json(0, "cprof report p --inclusive --format json");
    assert_int_equal(count_at(function_row(report, "f"), "inclusive.c"), 5);
}

static void keeps_accesses_to_data_with_their_functions(void **state) {
    (void)state;
    g_autoptr(Profiler) profiler = profiler_new(PROFILER_CACHEGRIND, DETAIL_DATA);
    const char *names[] = {"f", "f.cold", "g"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Function function = {.name = profiler_intern(profiler, names[i])};
        Site site = {.function = tally_add(&profiler->functions, &function), .stack = NO_STACK};
        assert_true(profiler_add_accesses(profiler, &site, (int64_t[DATA_COLUMNS]){1 << i}, NULL));
    }
    assert_true(function_names_settle(profiler, NULL));
    assert_int_equal(profiler->accesses.count, 2);
    for (uint32_t i = 0; i < 2; i++) {
        const Site *site = tally_key(&profiler->accesses, i);
        assert_string_equal(profiler_function(profiler, site->function)->name, i ? "g" : "f");
        assert_int_equal(tally_counts(&profiler->accesses, i)[DATA_READS], i ? 4 : 1 + 2);
    }
}

static void joins_pieces_in_live_runs(void **state) {
    (void)state;
    shell_ok(
        "g++ -O2 -gdwarf-4 \"$ROOT/fixtures/programs/cold.cpp\" -o cold && grep -qa 'recoverl.cold' cold");
    const char *ways[] = {"call", "call --reader raw", "call --inclusive", "cache"};
    int64_t first = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        const char *text = shell_ok("cprof %s ./cold -n 0 --format json", ways[i])->out;
        assert_lacks(text, ".cold");
        int64_t cost = cost_of(parse_json(text), "recover(long)", "Ir");
        first = first ? first : cost;
        /* Callgrind adds the stubs through which the function calls a library. */
        assert_in_range(cost, 300000, first);
        assert_in_range(cost, first - 50, first);
    }
}

static void demangles_what_a_file_left_mangled(void **state) {
    (void)state;
    write_file("p",
               "events: A\nfn=_ZN2ns4workEi\n1 1\nfn=_ZN2ns4workEi.cold\n1 2\nfn=_Znwm@plt\n1 4\n"
               "fn=_ZN4core3fmt5write17h0123456789abcdefE\n1 8\nfn=_RNvCs15kBYyAo9fc_7mycrate7example\n1 16\n"
               "fn=_Zebra\n1 32\n");
    json_t *report = shell_json(0, "cprof report p --format json");
    assert_int_equal(cost_of(report, "ns::work(int)", "A"), 3);
    assert_int_equal(cost_of(report, "operator new(unsigned long)@plt", "A"), 4);
    assert_int_equal(cost_of(report, "core::fmt::write", "A"), 8);
    assert_int_equal(cost_of(report, "mycrate::example", "A"), 16);
    assert_int_equal(cost_of(report, "_Zebra", "A"), 32);
}

static void leaves_a_name_mangled_that_would_fill_memory(void **state) {
    (void)state;
    g_autoptr(GString) name = g_string_new("_Z1f1aIiiE");
    for (const char *earlier = G_CSET_DIGITS G_CSET_A_2_Z; *earlier; earlier++)
        g_string_append_printf(name, "S_IS%c_S%c_E", *earlier, *earlier);
    json_t *report =
        shell_json(0, "printf 'events: A\\nfn=%s\\n1 1\\n' | cprof report - --format json", name->str);
    assert_int_equal(cost_of(report, name->str, "A"), 1);
}

static void names_code_without_symbols_by_its_object(void **state) {
    (void)state;
    write_file(
        "p",
        "a 1 1.0: 5 c:\n\t1 [unknown] ([vdso])\n\t2 [unknown] (/lib/libz.so.1)\n\t3 [unknown] ([unknown])\n");
    assert_string_equal(shell_ok("cprof report p --format folded")->out, "???;[libz.so.1];[vdso] 5\n");
}

static void takes_only_a_fresh_map_and_its_latest_names(void **state) {
    (void)state;
    uint32_t process = (uint32_t)getpid();
    g_autofree char *path = g_strdup_printf("/tmp/perf-%u.map", process);
    int64_t before = g_get_real_time();
    write_file(path,
               "1000 100 old\nnonsense\n0x1040 0x10 new one\r\n2000 0 empty\nffffffffffffffff 9 wraps\n");
    g_autoptr(JitMap) map = jit_map_read(process, before, INT64_MAX);
    g_autoptr(JitMap) stale = jit_map_read(process, before + G_TIME_SPAN_HOUR, INT64_MAX);
    const Ran *ran = shell("echo 'a 1 1.0: 5 c: 1044 [unknown] (%s)' | cprof report - --format json", path);
    /* Only root can give a file away. */
    g_autoptr(JitMap) foreign =
        chown(path, geteuid() + 1, (gid_t)-1) == 0 ? jit_map_read(process, before, INT64_MAX) : NULL;
    unlink(path);
    assert_null(stale);
    assert_null(foreign);
    assert_string_equal(jit_map_find(map, 0x103f), "old");
    assert_string_equal(jit_map_find(map, 0x1040), "new one");
    assert_string_equal(jit_map_find(map, 0x1050), "old");
    assert_null(jit_map_find(map, 0xfff));
    assert_null(jit_map_find(map, 0x1100));
    assert_null(jit_map_find(map, 0x2000));
    assert_int_equal(cost_of(parse_json(ran->out), "new one", "c"), 5);
}

static void names_a_live_jit(void **state) {
    (void)state;
#ifndef __x86_64__
    skip();
#endif
    shell_ok("cc \"$ROOT/fixtures/programs/jit.c\" -o jit");
    const char *ways[] = {"", "--inclusive"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        json_t *report = shell_json(0,
                                    "map=$(cprof call ./jit --engine callgrind %s --format json -o report) "
                                    "&& rm \"$map\" && cat report",
                                    ways[i]);
        assert_int_equal(cost_of(report, "JS:*count down", "Ir"), 200002);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knows_each_spelling_of_a_piece),
        cmocka_unit_test(joins_a_piece_to_the_namesake_that_jumps_to_it),
        cmocka_unit_test(counts_a_piece_once_when_it_recurses),
        cmocka_unit_test(keeps_accesses_to_data_with_their_functions),
        cmocka_unit_test(joins_pieces_in_live_runs),
        cmocka_unit_test(demangles_what_a_file_left_mangled),
        cmocka_unit_test(leaves_a_name_mangled_that_would_fill_memory),
        cmocka_unit_test(names_code_without_symbols_by_its_object),
        cmocka_unit_test(takes_only_a_fresh_map_and_its_latest_names),
        cmocka_unit_test(names_a_live_jit),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
