/* --heap against counts worked out by hand, a program that keeps its own books, and DHAT. */
#include "support/profile.h"

#define PROGRAMS "\"$ROOT\"/tests/engine/programs/"
#define CC "cc -O2 -gdwarf-4 -w -fno-builtin -pthread "
#define CXX "g++ -std=c++17 -gdwarf-4 "

enum { LIMIT_EXCEEDED = 1, REFUSED = 2, INCOMPLETE = 4 };

static const char *const events[] = {"allocs", "alloc_bytes", "peak_bytes"};

/* The two run different code: one follows calls as they happen, and the other replays a trace. */
static const char *const commands[] = {"call", "cache"};

static void build(const char *name, const char *command) {
    if (!has_fast_engine())
        skip();
    shell_ok("test -e %s || %s -o %s", name, command, name);
}

#define BUILD_HEAP() build("heap", CC PROGRAMS "heap.c")
#define BUILD_CXX() build("cxx", CXX "-O2 " PROGRAMS "heap.cpp")
#define BUILD_RANDOM() build("random", CC PROGRAMS "heap_random.c")

static const json_t *profile(const char *command, const char *rest) {
    return shell_json(0, "cprof %s --heap -q --format json %s", command, rest);
}

#define assert_heap(report, function, allocs, bytes, peak)                                                   \
    do {                                                                                                     \
        assert_int_equal(cost_of(report, function, "allocs"), allocs);                                       \
        assert_int_equal(cost_of(report, function, "alloc_bytes"), bytes);                                   \
        assert_int_equal(cost_of(report, function, "peak_bytes"), peak);                                     \
    } while (0)

#define assert_totals(report, allocs, bytes, peak)                                                           \
    do {                                                                                                     \
        const json_t *totals = member(report, "totals");                                                     \
        assert_int_equal(count_at(totals, "allocs"), allocs);                                                \
        assert_int_equal(count_at(totals, "alloc_bytes"), bytes);                                            \
        assert_int_equal(count_at(totals, "peak_bytes"), peak);                                              \
    } while (0)

static void check_family(const char *program) {
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const json_t *report = profile(commands[i], program);
        assert_heap(report, "whole_family", 8, 1000, 0);
        assert_heap(report, "empty", 1, 1, 0);
        assert_heap(report, "failing", 0, 0, 0);
        assert_heap(report, "first", 2, 2010, 2000);
        assert_heap(report, "grow", 3, 8030, 5000);
        assert_adds_up(report);
    }
}

static void the_malloc_family_counts_however_it_is_linked(void **state) {
    (void)state;
    BUILD_HEAP();
    check_family("./heap family");
    assert_totals(profile("call", "./heap family"), 14, 11041, 7000);
    build("static", CC "-static " PROGRAMS "heap.c");
    check_family("./static family");
    build("branch_protected", CC "-fcf-protection -Wl,-z,ibtplt,-z,now " PROGRAMS "heap.c");
    check_family("./branch_protected family");
}

static void check_operator_new(const char *program) {
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const json_t *report = profile(commands[i], program);
        assert_heap(report, "forms", 9, 584, 0);
        assert_heap(report, "throws", 0, 0, 0);
        assert_heap(report, "in_handler", 1, 33, 0);
    }
}

static void operator_new_counts_once_for_its_caller(void **state) {
    (void)state;
    BUILD_CXX();
    check_operator_new("./cxx throw");
    build("static_cxx", CXX "-O0 -static " PROGRAMS "heap.cpp");
    check_operator_new("./static_cxx throw");
}

static void require_library(const char *name) {
    if (shell("cc -print-file-name=%s | grep -q /", name)->status == 0)
        return;
    if (g_getenv("CPROF_REQUIRE_ALL"))
        fail_msg("%s is not installed", name);
    skip();
}

/* "Total:     232,168 bytes in 2,022 blocks" and "At t-gmax: 177,457 bytes in 1,003 blocks" */
static void check_like_dhat(const char *program) {
    const char *figures =
        shell_ok("valgrind --tool=dhat --dhat-out-file=dhat.out %s 2>&1 >printed | tr -d , |"
                 " awk '/Total:/ { print $6; print $3 } /t-gmax:/ { print $4 }'",
                 program)
            ->out;
    g_auto(GStrv) expected = g_strsplit(figures, "\n", 0);
    assert_int_equal(g_strv_length(expected), G_N_ELEMENTS(events) + 1);
    const json_t *totals =
        member(shell_json(0, "cprof call --heap -q --format json -- %s", program), "totals");
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        assert_int_equal(count_at(totals, events[i]), g_ascii_strtoll(expected[i], NULL, 10));
}

static void totals_equal_those_of_dhat(void **state) {
    (void)state;
    BUILD_CXX();
    check_like_dhat("./cxx");
    check_like_dhat("objdump -d cxx");
    check_like_dhat("ls -lR " PROGRAMS);
}

static void jemalloc_is_watched(void **state) {
    (void)state;
    require_library("libjemalloc.a");
    build("je", CC PROGRAMS "heap.c -ljemalloc");
    check_family("./je family");
    build("je_cxx", CXX "-O2 " PROGRAMS "heap.cpp -ljemalloc");
    check_operator_new("./je_cxx throw");
    build("je_own", CC "-DJEMALLOC " PROGRAMS "heap_interfaces.c -l:libjemalloc.a -lm");
    assert_heap(profile("call", "./je_own"), "use_interface", 4, 100 + 5000 + 5001 + 300, 5001);
    build("je_hidden", CC PROGRAMS "heap.c -s -Wl,--exclude-libs,ALL -l:libjemalloc.a -lm");
    assert_contains(shell_expect(INCOMPLETE, "cprof call --limit allocs=0 ./je_hidden recursion")->err,
                    "has jemalloc without its symbols");
}

static void mimalloc_is_watched(void **state) {
    (void)state;
    require_library("libmimalloc.so");
    build("mi", CC PROGRAMS "heap.c -lmimalloc");
    check_family("./mi family");
    build("mi_own", CC PROGRAMS "heap_interfaces.c -lmimalloc");
    assert_heap(profile("cache", "./mi_own"), "use_interface", 5, 100 + 600 + 6 + 200 + 5000, 5000);
    assert_contains(shell_expect(INCOMPLETE, "cprof call --heap ./mi_own destroy")->err, "mi_heap_destroy");
}

static void rust_counts_past_its_shims(void **state) {
    (void)state;
    require_program("rustc");
    build("rust", "rustc -O " PROGRAMS "heap.rs");
    const json_t *report = profile("call", "./rust");
    assert_heap(report, "boxes", 100, 800, 0);
    assert_heap(report, "vectors", 7, 8 * (4 + 8 + 16 + 32 + 64 + 128) + 100000, 100000);
    check_like_dhat("./rust");
    build("rust_own", "rustc -O --cfg own " PROGRAMS "heap.rs");
    assert_contains(shell_expect(INCOMPLETE, "cprof call --heap ./rust_own")->err, "allocator of its own");
    build("rust_array", "rustc -O -C lto --cfg own --cfg array " PROGRAMS "heap.rs");
    assert_contains(shell_expect(INCOMPLETE, "cprof call --heap ./rust_array")->err, "allocator of its own");
    shell_ok("echo 'fn main() {}' | rustc -O -C lto -o rust_idle - && cprof call --heap ./rust_idle");
}

static void threads_children_and_signals_count_apart(void **state) {
    (void)state;
    BUILD_HEAP();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const json_t *report = profile(commands[i], "./heap threads");
        assert_int_equal(cost_of(report, "first", "alloc_bytes"), 4 * 50000 * 24);
        assert_int_equal(cost_of(report, "grow", "alloc_bytes"), 4 * 50000 * 48);
        assert_in_range(cost_of(report, "first", "peak_bytes") + cost_of(report, "grow", "peak_bytes"), 0,
                        4 * 48);
        report = profile(commands[i], "./heap fork");
        assert_heap(report, "first", 1, 5000, 5000);
        assert_heap(report, "child", 2, 700, 700);
        report = profile(commands[i], "./heap exec");
        assert_heap(report, "first", 1, 1000, 0);
        assert_heap(report, "grow", 1, 3000, 3000);
        report = profile(commands[i], "./heap signals");
        assert_heap(report, "handle", 2, 14, 14);
        assert_heap(report, "signals", 1, 9, 9);
        assert_heap(report, "first", 1, 20, 20);
    }
}

static int64_t inclusive_cost(const json_t *report, const char *function, const char *event) {
    return count_at(member(function_row(report, function), "inclusive"), event);
}

static void random_programs_agree_with_their_own_books(void **state) {
    (void)state;
    enum { FUNCTIONS = 5, SEEDS = 4 };
    BUILD_RANDOM();
    for (int seed = 1; seed <= SEEDS; seed++) {
        const char *command = commands[seed % 2];
        const char *printed =
            shell_ok("cprof %s --heap --inclusive --format json -o books.json ./random %d", command, seed)
                ->out;
        g_auto(GStrv) books = g_strsplit(printed, "\n", 0);
        assert_int_equal(g_strv_length(books), G_N_ELEMENTS(events) * 3 * FUNCTIONS + 1);
        const json_t *report = shell_json(0, "cat books.json");
        const json_t *scope = member(
            shell_json(0, "cprof %s --heap -q --only f%d --format json ./random %d", command, seed, seed),
            "totals");
        for (size_t i = 0; i < G_N_ELEMENTS(events) * FUNCTIONS; i++) {
            g_autofree char *function = g_strdup_printf("f%zu", i / G_N_ELEMENTS(events));
            const char *event = events[i % G_N_ELEMENTS(events)];
            int64_t inclusive = g_ascii_strtoll(books[G_N_ELEMENTS(events) * FUNCTIONS + i], NULL, 10);
            assert_int_equal(cost_of(report, function, event), g_ascii_strtoll(books[i], NULL, 10));
            assert_int_equal(inclusive_cost(report, function, event), inclusive);
            if (function[1] == '0' + seed)
                assert_int_equal(count_at(scope, event),
                                 g_ascii_strtoll(books[G_N_ELEMENTS(events) * 2 * FUNCTIONS + i], NULL, 10));
        }
    }
}

static void a_scope_has_its_own_peak(void **state) {
    (void)state;
    BUILD_HEAP();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const json_t *report = profile(commands[i], "--only after_the_peak ./heap late");
        assert_totals(report, 3, 1300, 700);
        assert_heap(report, "first", 2, 900, 300);
        assert_heap(report, "grow", 1, 400, 400);
    }
    shell_expect(LIMIT_EXCEEDED, "cprof call --only after_the_peak --limit peak_bytes=699 ./heap late");
    shell_ok("cprof call --heap --stacks --save late.prof ./heap late");
    const json_t *saved = shell_json(0, "cprof report late.prof --only late_scope --format json");
    assert_int_equal(count_at(member(saved, "totals"), "allocs"), 5);
    assert_int_equal(count_at(member(saved, "totals"), "peak_share_bytes"), 9000);
    shell_expect(REFUSED, "cprof report late.prof --only after_the_peak --limit peak_bytes=699");
}

static void a_table_by_allocations_has_no_rows_of_zeros(void **state) {
    (void)state;
    BUILD_HEAP();
    const char *const runs[] = {"call --heap", "cache --heap", "call --limit alloc_bytes=20000"};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++)
        assert_string_equal(shell_ok("cprof %s ./heap late | grep -o '[a-z_.]*:[a-z_]*$'", runs[i])->out,
                            "heap.c:first\nheap.c:grow\n");
    shell_ok("cprof call --save bare.prof ./heap late && cprof call --heap --baseline bare.prof ./heap late");
}

static void watching_changes_no_other_count(void **state) {
    (void)state;
    BUILD_CXX();
    build("static_random", CC "-static " PROGRAMS "heap_random.c");
    const char *const runs[] = {
        "call --show Ir ./cxx throw",
        "cache --show Ir,I1mr,ILmr,Dr,D1mr,DLmr,Dw,D1mw,DLmw,Bc,Bcm,Bi,Bim ./cxx throw",
        "cache --show Ir,I1mr,ILmr,Dr,D1mr,DLmr,Dw,D1mw,DLmw ./static_random 1"};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        g_auto(GStrv) words = g_strsplit(runs[i], " ", 2);
        const char *lines[2];
        for (size_t heap = 0; heap < 2; heap++)
            lines[heap] = shell_ok("cprof %s %s -q --engine fast --hermetic --by line --format csv -n 0 %s",
                                   words[0], heap ? "--heap" : "", words[1])
                              ->out;
        assert_contains(lines[0], "malloc");
        assert_string_equal(lines[0], lines[1]);
    }
}

static void stacks_saved_profiles_and_limits_have_the_events(void **state) {
    (void)state;
    BUILD_HEAP();
    assert_contains(shell_ok("cprof call --stacks --sort alloc_bytes --format folded ./heap family")->out,
                    ";family;grow 8030\n");
    shell_ok("cprof call --heap --stacks --save deep.prof ./heap recursion");
    const json_t *report = shell_json(0, "cprof report deep.prof --inclusive --format json");
    assert_int_equal(inclusive_cost(report, "even", "allocs"), 22);
    assert_int_equal(inclusive_cost(report, "odd", "peak_bytes"), 2100);
    shell_ok("cprof call --baseline deep.prof --limit allocs=+0 ./heap recursion");
    shell_expect(LIMIT_EXCEEDED, "cprof call --baseline deep.prof --limit peak_bytes=+0 ./heap family");
    assert_contains(shell_ok("cprof call --baseline deep.prof --format json ./heap family")->out,
                    "alloc_bytes");
    shell_ok("cprof cache --limit 'grow:allocs=3' ./heap family");
    shell_expect(LIMIT_EXCEEDED, "cprof cache --limit 'grow:allocs=2' ./heap family");
    shell_ok("cprof call --save plain.prof ./heap family");
    shell_expect(REFUSED, "cprof call --baseline plain.prof --limit allocs=+0 ./heap family");
}

static void an_unseen_allocator_passes_no_limit(void **state) {
    (void)state;
    BUILD_HEAP();
    build("stripped_static", CC "-static -s " PROGRAMS "heap.c");
    assert_contains(shell_expect(INCOMPLETE, "cprof call --limit allocs=0 ./stripped_static family")->err,
                    "no allocator can be seen");
    build("stripped", CC "-s " PROGRAMS "heap.c");
    assert_totals(profile("call", "./stripped family"), 14, 11041, 7000);
    assert_contains(shell_expect(INCOMPLETE, "cprof call --limit allocs=0 ./stripped maps")->err,
                    "maps its memory itself");
    assert_contains(text_at(profile("call", "./heap maps"), "notes.0"), "also maps memory itself");
    assert_totals(profile("call", "./stripped asks_late"), 1, 100000, 100000);
    shell_ok("cprof call --limit allocs=0 ./heap nothing");
}

static void an_allocator_in_a_static_array_is_counted_or_passes_no_limit(void **state) {
    (void)state;
    build("array", CXX "-O0 -DNEW " PROGRAMS "heap_static.cpp");
    assert_heap(profile("call", "./array"), "main", 100, 3200, 3200);
    const char *const unseen[] = {"-g -DNEW", "-DMALLOC", "-s -DNEW", "-g -static -DNEW", "-g", "-O0"};
    for (size_t i = 0; i < G_N_ELEMENTS(unseen); i++) {
        shell_ok("g++ -O2 %s " PROGRAMS "heap_static.cpp -o unseen", unseen[i]);
        assert_contains(shell_expect(INCOMPLETE, "cprof call --limit allocs=9 ./unseen")->err,
                        "static array");
    }
    shell_ok(CXX "-O2 -DPLAIN " PROGRAMS "heap_static.cpp -o plain && cprof call --limit allocs=0 ./plain");
}

static void stock_tools_refuse(void **state) {
    (void)state;
    const char *reason = has_fast_engine() ? "cannot record allocations" : "--heap cannot work";
    assert_contains(shell_expect(REFUSED, "cprof call --heap --engine callgrind /bin/true")->err, reason);
    assert_contains(shell_expect(REFUSED, "cprof cache --sort allocs --engine cachegrind /bin/true")->err,
                    reason);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_malloc_family_counts_however_it_is_linked),
        cmocka_unit_test(operator_new_counts_once_for_its_caller),
        cmocka_unit_test(totals_equal_those_of_dhat),
        cmocka_unit_test(jemalloc_is_watched),
        cmocka_unit_test(mimalloc_is_watched),
        cmocka_unit_test(rust_counts_past_its_shims),
        cmocka_unit_test(threads_children_and_signals_count_apart),
        cmocka_unit_test(random_programs_agree_with_their_own_books),
        cmocka_unit_test(a_scope_has_its_own_peak),
        cmocka_unit_test(a_table_by_allocations_has_no_rows_of_zeros),
        cmocka_unit_test(watching_changes_no_other_count),
        cmocka_unit_test(stacks_saved_profiles_and_limits_have_the_events),
        cmocka_unit_test(an_unseen_allocator_passes_no_limit),
        cmocka_unit_test(an_allocator_in_a_static_array_is_counted_or_passes_no_limit),
        cmocka_unit_test(stock_tools_refuse),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
