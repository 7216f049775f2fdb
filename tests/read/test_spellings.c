/* A random profile, written in random legal spellings, reads back equal; and again after --save. */
#include "read/read.h"
#include "render/save.h"
#include "support/shell.h"

#include <inttypes.h>
#include <string.h>

enum { EVENTS = 3, OBJECTS = 2, FILES = 4, FUNCTIONS = 6, LINES = 5, CASES = 300 };

typedef struct {
    GRand *random;
    GString *text;
    const char *newline;
    uint32_t ids[3][FUNCTIONS]; /* plus one, once defined */
    int64_t line;
    int64_t costs[OBJECTS][FILES][FUNCTIONS][LINES][EVENTS];
} Author;

static int pick(Author *author, int count) {
    return g_rand_int_range(author->random, 0, count);
}

static void end_line(Author *author) {
    g_string_append_printf(author->text, "%s%s", pick(author, 8) ? "" : " ", author->newline);
    if (!pick(author, 10))
        g_string_append_printf(author->text, "%s%s", pick(author, 2) ? "" : "# 1 2 3", author->newline);
}

static void write_name(Author *author, const char *key, int space, int index) {
    uint32_t *id = &author->ids[space][index];
    g_string_append_printf(author->text, "%s=", key);
    if (*id && pick(author, 4)) {
        g_string_append_printf(author->text, "(%u)", *id - 1);
    } else {
        if (pick(author, 3)) {
            *id = (uint32_t)(index + FUNCTIONS * pick(author, pick(author, 2) ? 1 : 300000000)) + 1;
            g_string_append_printf(author->text, "(%u) ", *id - 1);
        }
        g_string_append_printf(author->text, "%d: (a) name", index);
    }
    end_line(author);
}

static void write_costs(Author *author, int line, int64_t *sums) {
    int64_t step = line - author->line;
    int spelling = pick(author, 3);
    if (spelling == 0 && step == 0)
        g_string_append_c(author->text, '*');
    else
        g_string_append_printf(author->text,
                               spelling == 0   ? "%+" PRId64
                               : spelling == 1 ? "%" PRId64
                                               : "0x%" PRIx64,
                               spelling == 0 ? step : line);
    author->line = line;
    for (int event = 0, written = pick(author, EVENTS + 1); event < written; event++) {
        int64_t cost = (int64_t)pick(author, 1 << pick(author, 30)) << (pick(author, 4) ? 0 : 24);
        cost = pick(author, 9) ? cost : -cost;
        g_string_append(author->text, pick(author, 6) ? " " : " \t ");
        if (cost == 0 && pick(author, 2))
            g_string_append_c(author->text, '.');
        else
            g_string_append_printf(author->text, cost > 0 && !pick(author, 5) ? "0x%" PRIx64 : "%" PRId64,
                                   cost);
        sums[event] += cost;
    }
    end_line(author);
}

static void write_function(Author *author) {
    int object = pick(author, OBJECTS);
    int file = pick(author, FILES);
    int function = pick(author, FUNCTIONS);
    write_name(author, "ob", 0, object);
    write_name(author, "fl", 1, file);
    write_name(author, "fn", 2, function);
    for (int count = pick(author, 8); count > 0; count--) {
        int line = pick(author, LINES);
        int64_t unused[EVENTS] = {0};
        int kind = pick(author, 6);
        if (kind == 0) {
            file = pick(author, FILES);
            write_name(author, pick(author, 2) ? "fi" : "fe", 1, file);
        } else if (kind == 1) {
            write_name(author, "cob", 0, pick(author, OBJECTS));
            write_name(author, pick(author, 2) ? "cfi" : "cfl", 1, pick(author, FILES));
            write_name(author, "cfn", 2, pick(author, FUNCTIONS));
            g_string_append_printf(author->text, "calls=%d +%d", pick(author, 3), pick(author, 99));
            end_line(author);
        }
        write_costs(author, line, kind == 1 ? unused : author->costs[object][file][function][line]);
    }
}

static void assert_same(const Author *author, const Profiler *profiler) {
    Author read = {0};
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = tally_key(&profiler->sites, i);
        const Function *function = profiler_function(profiler, site->function);
        assert_string_equal(function->name + 1, ": (a) name");
        counts_add(read.costs[*function->object - '0'][*site->file - '0'][*function->name - '0'][site->line],
                   tally_counts(&profiler->sites, i), EVENTS);
    }
    assert_true(profiler->complete);
    assert_memory_equal(read.costs, author->costs, sizeof read.costs);
}

static Profiler *read_back(const char *path) {
    GError *error = NULL;
    Profiler *profiler = read_files((char *[]){(char *)path}, 1, SAVED_DETAIL, (ReadProgress){0}, &error);
    if (!profiler)
        fail_msg("%s", error->message);
    return profiler;
}

static void reads_back_what_was_written(void **state) {
    (void)state;
    for (uint32_t seed = 1; seed <= CASES; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) text = g_string_new(NULL);
        Author author = {.random = random, .text = text, .newline = seed % 3 ? "\n" : "\r\n"};
        for (int count = 1 + pick(&author, 20), part = 0; count > 0; count--) {
            if (!part || !pick(&author, 8))
                g_string_append_printf(text, "part: %d%sevents: A  B C%s", ++part, author.newline,
                                       author.newline);
            write_function(&author);
        }
        write_file("written", text->str);
        g_autoptr(Profiler) first = read_back("written");
        assert_same(&author, first);
        FILE *saved = fopen("saved", "w");
        save_write(saved, first, "label");
        fclose(saved);
        g_autoptr(Profiler) second = read_back("saved");
        assert_same(&author, second);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_back_what_was_written),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
