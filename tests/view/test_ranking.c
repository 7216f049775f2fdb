/* Long lists of random rows, against a plain sort of the same rows. */
#include "support/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 20000 };

typedef struct {
    char function[16];
    int line;
    int64_t costs[2];
} Line;

static int64_t random_cost(GRand *random) {
    int64_t small = g_rand_int_range(random, 1, 6);
    switch (g_rand_int_range(random, 0, 200)) {
    case 0:
        /* As doubles these would tie. */
        return (INT64_C(1) << 54) + small;
    case 1 ... 20:
        return -small;
    case 21 ... 60:
        return g_rand_int_range(random, 1, 1 << 20);
    default:
        return small;
    }
}

static Line *write_profile(guint32 seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = g_string_new("events: A B\nfl=a.c\n");
    Line *lines = g_new(Line, ROWS);
    for (int i = 0; i < ROWS; i++) {
        lines[i] = (Line){.line = i * 7919 % ROWS + 1,
                          .costs = {random_cost(random), g_rand_int_range(random, 0, 4)}};
        g_snprintf(lines[i].function, sizeof lines[i].function, "f%d", g_rand_int_range(random, 0, 300));
        g_string_append_printf(text, "fn=%s\n%d %" PRId64 " %" PRId64 "\n", lines[i].function, lines[i].line,
                               lines[i].costs[0], lines[i].costs[1]);
    }
    write_file("random.out", text->str);
    return lines;
}

static int by_label(const Line *one, const Line *other) {
    int order = strcmp(one->function, other->function);
    return order ? order : one->line - other->line;
}

static int by_size(const void *a, const void *b) {
    int64_t one = llabs(((const Line *)a)->costs[0]);
    int64_t other = llabs(((const Line *)b)->costs[0]);
    return one != other ? (one < other) - (one > other) : by_label(a, b);
}

/* A division by zero comes last. */
static double ratio(const Line *line) {
    return line->costs[1] ? (double)llabs(line->costs[0]) / (double)line->costs[1] : -1;
}

static int by_ratio(const void *a, const void *b) {
    return ratio(a) != ratio(b) ? (ratio(a) < ratio(b)) - (ratio(a) > ratio(b)) : by_label(a, b);
}

static void lists_any_number_of_rows_in_order(void **state) {
    (void)state;
    const struct {
        const char *sort;
        int (*compare)(const void *, const void *);
    } orders[] = {{"A", by_size}, {"ratio", by_ratio}};
    const size_t counts[] = {1, 20, 1500, 4096, 9000, ROWS};
    for (guint32 order = 0; order < G_N_ELEMENTS(orders); order++) {
        g_autofree Line *lines = write_profile(order);
        qsort(lines, ROWS, sizeof *lines, orders[order].compare);
        for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
            g_autofree char *command = g_strdup_printf(
                "cprof report random.out --by line --metric 'ratio=A/B' --sort %s -n %zu --format",
                orders[order].sort, counts[i] % ROWS);
            json_t *report = shell_json(0, "%s json", command);
            char *csv = shell_ok("%s csv | cut -d , -f 1,4,7 | tail -n +2", command)->out;
            assert_int_equal(json_array_size(member(report, "functions")), counts[i]);
            int64_t rest = count_at(report, "totals.A");
            for (size_t row = 0; row < counts[i]; row++) {
                const Line *line = &lines[row];
                assert_int_equal(count_at(json_array_get(member(report, "functions"), row), "line"),
                                 line->line);
                g_autofree char *expected =
                    g_strdup_printf("%s,%" PRId64 ",%d", line->function, line->costs[0], line->line);
                assert_string_equal(strsep(&csv, "\n"), expected);
                rest -= line->costs[0];
            }
            assert_string_equal(csv, "");
            assert_int_equal(count_at(report, "rest.A"), rest);
        }
    }
}

static void counts_the_rows_that_it_leaves_out(void **state) {
    (void)state;
    g_free(write_profile(2));
    assert_contains(shell_ok("cprof report random.out --by line -n 7")->out, "(19,993 more)");
}

static void refuses_an_overflow_in_any_row(void **state) {
    (void)state;
    write_file("large.out",
               "events: A B\nfl=a.c\nfn=f\n1 1 1\n2 4611686018427387904 2\n3 -4611686018427387904 0\n");
    assert_contains(shell_expect(2, "cprof report large.out --by line -n 1 --metric 'x=A*B' --sort x")->err,
                    "x overflows");
}

static void tells_a_full_disk_from_a_closed_pipe(void **state) {
    (void)state;
    g_free(write_profile(3));
    assert_contains(shell_expect(2, "cprof report random.out --by line --format json >/dev/full")->err,
                    "No space left");
    assert_string_equal(shell_ok("cprof report random.out --by line --format csv | head -n 1")->err, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_any_number_of_rows_in_order),
        cmocka_unit_test(counts_the_rows_that_it_leaves_out),
        cmocka_unit_test(refuses_an_overflow_in_any_row),
        cmocka_unit_test(tells_a_full_disk_from_a_closed_pipe),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
