/* Counting one region under the real Callgrind. */
#include "library.h"
#include "regions/requests.h"

#define CALLGRIND                                                                                            \
    "rm -f out.*; valgrind -q --tool=callgrind --callgrind-out-file=out.%%p --dump-before=fork "             \
    "--compress-strings=no "

/* Prints "function count" for each function's own instructions, over all files, and then the total. */
#define SUM_BY_FUNCTION                                                                                      \
    " && awk '/^fn=/ { name = substr($0, 4); sub(/\\047.*/, \"\", name) } /^calls=/ { getline; next }"       \
    " /^[0-9+*-]/ && $2 { cost[name] += $2; total += $2 }"                                                   \
    " END { for (name in cost) print \"\\n\" name, cost[name]; print \"\\ntotal\", total + 0 }' out.*"

/* What a begin and an end leave in their caller: load a flag, test it, branch, and make the request. */
enum { MOST_RESIDUE = 5 };

static uint64_t inside_once;

static const char *profile(const char *options, const char *command) {
    return shell_ok("export CPROF_REGION=hot; " CALLGRIND "--collect-atstart=no %s %s" SUM_BY_FUNCTION,
                    options, command)
        ->out;
}

static uint64_t cost_of(const char *costs, const char *function) {
    g_autofree char *start = g_strdup_printf("\n%s ", function);
    const char *line = strstr(costs, start);
    return line ? g_ascii_strtoull(line + strlen(start), NULL, 10) : 0;
}

/* The true cost of `inside` comes from a program without the library, counted from start to end. */
static int setup(void **state) {
    int status = library_setup(state);
    shell_ok(COMPILE PROGRAMS "counted.c -o static" STATIC_LIBRARY);
    shell_ok(COMPILE PROGRAMS "counted.c -o shared -Wl,-z,lazy" SHARED_LIBRARY);
    shell_ok(COMPILE PROGRAMS "counted.c -o disabled -DCPROF_DISABLE");
    inside_once = cost_of(shell_ok(CALLGRIND "./disabled once" SUM_BY_FUNCTION)->out, "inside");
    assert_true(inside_once > 1000);
    return status;
}

static void check_calls(const char *costs, uint64_t calls) {
    assert_int_equal(cost_of(costs, "inside"), calls * inside_once);
    assert_int_equal(cost_of(costs, "outside"), 0);
    assert_lacks(costs, "cprof");
}

/* `calls` of inside within `regions` calls of regions, and nothing else but a little to make the calls. */
static void check_exact(const char *costs, uint64_t calls, uint64_t regions) {
    check_calls(costs, calls);
    assert_in_range(cost_of(costs, "total") - calls * inside_once, 1,
                    calls + (2 * regions - 1) * MOST_RESIDUE);
}

static void test_only_the_region_counts(void **state G_GNUC_UNUSED) {
    check_exact(profile("", "./static once"), 1, 1);
    check_exact(profile("--cache-sim=yes", "./shared once"), 1, 1);
}

static void test_empty_region_is_not_zero(void **state G_GNUC_UNUSED) {
    assert_in_range(cost_of(profile("", "./shared empty"), "total"), 100, 100 * MOST_RESIDUE);
    assert_int_equal(cost_of(profile("", "./disabled empty"), "total"), 0);
}

static void test_edges_within_a_basic_block(void **state G_GNUC_UNUSED) {
    assert_in_range(cost_of(profile("", "./static straight-line"), "total"), 100, 100 + MOST_RESIDUE);
    assert_in_range(cost_of(profile("--cache-sim=yes", "./static straight-line"), "total"), 100,
                    100 + MOST_RESIDUE);
}

static void test_nested_regions_and_lazy_binding_stay_out(void **state G_GNUC_UNUSED) {
    check_exact(profile("", "./shared nesting"), 2, 3);
}

static void test_recursion(void **state G_GNUC_UNUSED) {
    check_calls(profile("", "./shared recursion"), 3);
}

static void test_threads(void **state G_GNUC_UNUSED) {
    check_calls(profile("", "./static threads"), 4);
}

static void test_fork(void **state G_GNUC_UNUSED) {
    check_calls(profile("", "./shared fork"), 5);
}

static void test_several_regions(void **state G_GNUC_UNUSED) {
    const Ran *ran = shell_ok("export CPROF_REGION=\"$(printf 'absent\\037heap\\037named')\"; " CALLGRIND
                              "--collect-atstart=no ./shared nesting" SUM_BY_FUNCTION);
    check_calls(ran->out, 2);
    assert_lacks(ran->err, CPROF_REGION_ENTERED "0");
    assert_contains(ran->err, CPROF_REGION_ENTERED "1\n");
    assert_contains(ran->err, CPROF_REGION_ENTERED "2\n");
}

static void test_copies_are_one_library(void **state G_GNUC_UNUSED) {
    shell_ok(COMPILE PROGRAMS "host.c -o host -ldl -Wl,--gc-sections" STATIC_LIBRARY);
    shell_ok(COMPILE PROGRAMS "host.c -o bare-host -ldl -DCPROF_DISABLE");
    shell_ok(COMPILE PROGRAMS "plugin.c -shared -fPIC -o static.so" STATIC_LIBRARY
                              " && cp static.so other.so");
    shell_ok(COMPILE PROGRAMS "plugin.c -shared -fPIC -o shared.so" SHARED_LIBRARY);
    for (const char *const *plugin = (const char *[]){"./static.so", "./shared.so", NULL}; *plugin;
         plugin++) {
        g_setenv("PLUGIN", *plugin, true);
        check_calls(profile("", "./host nested"), 3 * 4 + 1);
        assert_int_equal(cost_of(profile("", "./host loaded-meanwhile"), "inside"), 3 * inside_once);

        if (has_fast_engine()) {
            const char *rows = shell_ok("cprof call --engine fast --region hot -n 0 ./host nested | awk '{ "
                                        "sub(/.*:/, \"\", $NF); gsub(/,/, \"\"); print $NF, $1 }'")
                                   ->out;
            check_calls(rows, 3 * 4 + 1);
        }

        g_autoptr(Profiler) record = record_run("./host nested", 0);
        assert_int_equal(record->notes->len, 0);
        assert_int_equal(statistic_of(record, "hot", "calls"), 8);
        assert_int_equal(statistic_of(record, "hot", "self_ns") + statistic_of(record, "plugin", "self_ns"),
                         statistic_of(record, "hot", "total_ns"));
        shell_ok("SECOND_PLUGIN=./other.so ./bare-host first-unloaded");
    }
}

static void test_whole_program_count_repeats(void **state G_GNUC_UNUSED) {
    const char *first = shell_ok(CALLGRIND "./shared empty" SUM_BY_FUNCTION)->out;
    assert_contains(first, "cprof_begin_");
    assert_lacks(first, "clock_gettime");
    assert_string_equal(shell_ok(CALLGRIND "./shared empty" SUM_BY_FUNCTION)->out, first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_the_region_counts),
        cmocka_unit_test(test_empty_region_is_not_zero),
        cmocka_unit_test(test_edges_within_a_basic_block),
        cmocka_unit_test(test_nested_regions_and_lazy_binding_stay_out),
        cmocka_unit_test(test_recursion),
        cmocka_unit_test(test_threads),
        cmocka_unit_test(test_fork),
        cmocka_unit_test(test_several_regions),
        cmocka_unit_test(test_copies_are_one_library),
        cmocka_unit_test(test_whole_program_count_repeats),
    };
    return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
