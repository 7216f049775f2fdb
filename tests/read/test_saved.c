/* What --save keeps in comments: stacks, inlined copies and regions. */
#include "read/read.h"
#include "render/save.h"
#include "support/profile.h"

#include <glib/gstdio.h>

static const char *const names[] = {"f", "g'2", " 100% \"x\" ", "\xff\\", "#: at 1", NULL};

static uint32_t pick(GRand *random, size_t count) {
    return (uint32_t)g_rand_int_range(random, 0, (int32_t)count);
}

static const char *pick_name(GRand *random, Profiler *profiler) {
    return profiler_intern(profiler, names[pick(random, G_N_ELEMENTS(names))]);
}

static Profiler *new_profile(void) {
    Profiler *profiler = profiler_new(PROFILER_CACHEGRIND, DETAIL_ALL);
    profiler_add_event(profiler, "Ir", NULL);
    const char *files[] = {"a.c", "b.c", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        tally_add(&profiler->functions, &(Function){.name = profiler_intern(profiler, "it's"),
                                                    .file = profiler_intern(profiler, files[i])});
    return profiler;
}

static Profiler *random_profile(GRand *random) {
    Profiler *profiler = new_profile();
    uint32_t functions = profiler->functions.count;
    for (int round = 0; round < 20; round++) {
        tally_add(&profiler->inlined, &(Inlined){pick_name(random, profiler), pick_name(random, profiler),
                                                 pick_name(random, profiler), pick(random, 9),
                                                 pick(random, profiler->inlined.count)});
        uint32_t copies = profiler->inlined.count;
        uint32_t parent = pick(random, profiler->frames.count + 1) - 1;
        if (pick(random, 3))
            profiler_add_caller(profiler, parent, pick(random, functions), pick(random, copies));
        else
            profiler_add_frame(profiler, parent, pick_name(random, profiler));
        Site site = {
            .function = pick(random, functions),
            .stack = pick(random, profiler->frames.count + 1) - 1,
            .inlined = pick(random, copies),
            .task = profiler_add_task(
                profiler, (Task){.region = pick(random, 4) ? pick_name(random, profiler) : "two\nlines"})};
        Call call = {.caller = pick(random, functions),
                     .callee = pick(random, functions),
                     .inlined = pick(random, copies),
                     .reentry = pick(random, 2)};
        int64_t cost = 1 + pick(random, 99);
        profiler_add_cost(profiler, &site, &cost, NULL);
        profiler_add_call(profiler, &call, &cost, pick(random, 3), NULL);
    }
    return profiler;
}

#define OR_NONE(name) ((name) ? (name) : "-")

static void spell_place(GString *text, const Profiler *profiler, uint32_t function, uint32_t copy) {
    if (function != NO_FUNCTION)
        g_string_append_printf(text, " in %s", OR_NONE(profiler_function(profiler, function)->file));
    for (const Inlined *at; copy; copy = at->outer) {
        at = profiler_inlined(profiler, copy);
        g_string_append_printf(text, " [%s|%s|%s|%u]", OR_NONE(at->name), OR_NONE(at->file),
                               OR_NONE(at->call_file), at->call_line);
    }
}

/* Every site and call in words, which do not depend on how things are numbered. */
static char *spell(const Profiler *profiler) {
    GString *text = g_string_new(profiler_kind_name(profiler));
    for (uint32_t i = 0; i < profiler->sites.count; i++) {
        const Site *site = profiler_site(profiler, i);
        g_string_append_printf(text, "\n%ld %s", (long)*tally_counts(&profiler->sites, i),
                               OR_NONE(profiler_task(profiler, site->task)->region));
        spell_place(text, profiler, site->function, site->inlined);
        for (uint64_t stack = site->stack; stack != NO_STACK;) {
            const Frame *frame = profiler_frame(profiler, (uint32_t)stack);
            g_string_append_printf(text, " from %s", OR_NONE(frame->name));
            spell_place(text, profiler, frame->function, frame->inlined);
            stack = frame->parent;
        }
    }
    for (uint32_t i = 0; i < profiler->calls.count; i++) {
        const Call *call = profiler_call(profiler, i);
        const int64_t *counts = tally_counts(&profiler->calls, i);
        g_string_append_printf(text, "\n%ld %ld %d", (long)counts[0], (long)counts[1], (int)call->reentry);
        spell_place(text, profiler, call->caller, call->inlined);
        spell_place(text, profiler, call->callee, 0);
    }
    return g_string_free(text, false);
}

static Profiler *read_back(const char *path, unsigned wanted) {
    GError *error = NULL;
    Profiler *profiler = read_files((char *[]){(char *)path}, 1, wanted, (ReadProgress){0}, &error);
    if (!profiler)
        fail_msg("%s", error->message);
    assert_true(profiler && profiler->complete);
    return profiler;
}

static void save(const Profiler *profiler) {
    FILE *out = fopen("saved", "w");
    save_write(out, profiler, "label");
    fclose(out);
}

static void keeps_stacks_copies_and_regions(void **state) {
    (void)state;
    for (uint32_t seed = 1; seed <= 100; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(Profiler) first = random_profile(random);
        save(first);
        g_autoptr(Profiler) second = read_back("saved", DETAIL_ALL);
        g_autofree char *before = spell(first);
        g_autofree char *after = spell(second);
        assert_string_equal(before, after);
        g_autoptr(Profiler) plain = read_back("saved", 0);
        assert_int_equal(plain->totals[0], first->totals[0]);
        assert_in_range(plain->sites.count, 1, first->functions.count);
    }
}

static void saves_a_deep_stack_in_linear_space(void **state) {
    (void)state;
    enum { DEPTH = 20000 };
    g_autoptr(Profiler) profiler = new_profile();
    Site site = {.stack = NO_STACK};
    for (int depth = 0; depth < DEPTH; depth++) {
        site.stack = profiler_add_caller(profiler, site.stack, 0, 0);
        profiler_add_cost(profiler, &site, &(int64_t){1}, NULL);
    }
    save(profiler);
    GStatBuf status;
    g_stat("saved", &status);
    assert_in_range(status.st_size, DEPTH, 50 * DEPTH);
    g_autoptr(Profiler) again = read_back("saved", DETAIL_STACKS);
    assert_int_equal(again->frames.count, DEPTH);
    assert_int_equal(again->sites.count, DEPTH);
}

static void reads_the_released_format_2(void **state) {
    (void)state;
    g_autofree char *path = g_build_filename(g_getenv("ROOT"), "fixtures/saved-format-2.prof", NULL);
    g_autoptr(Profiler) profiler = read_back(path, DETAIL_ALL);
    g_autofree char *text = spell(profiler);
    assert_string_equal(text, "cachegrind\n"
                              "10 - in main.c\n"
                              "200 parse 100% in sum.c from main in main.c [load|load.h|main.c|7]\n"
                              "3000 parse 100% in sum.c [add|add.h|mix.h|4] [mix|mix.h|sum.c|12] from main "
                              "in main.c [load|load.h|main.c|7]\n"
                              "3200 2 0 in main.c [load|load.h|main.c|7] in sum.c");
    const char *stock = shell_ok("perl \"$(command -v callgrind_annotate)\" --auto=no %s 2>&1", path)->out;
    assert_contains(stock, "3,210 (100.0%)  PROGRAM TOTALS");
    assert_lacks(stock, "WARNING");
    assert_int_equal(
        count_at(shell_json(0, "cat %s %s | cprof report - --format json", path, path), "totals.Ir"), 6420);
    assert_contains(shell_expect(2, "sed 's/^#: at 1 /#: at 2 /' %s | cprof report -", path)->err,
                    "never defined");
    assert_contains(shell_expect(2, "sed 's/Format: 2/Format: 3/' %s | cprof report -", path)->err,
                    "a newer cprof");
}

static void knows_what_format_1_lacks(void **state) {
    (void)state;
    g_autofree char *path = g_build_filename(g_getenv("ROOT"), "fixtures/saved-0.1.0.prof", NULL);
    g_autoptr(Profiler) profiler = read_back(path, DETAIL_ALL);
    assert_int_equal(profiler->detail, DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_CALLS);
    assert_string_equal(shell_ok("sed 's/ stacks / /; s/^fn=.* ping$/&'\\''main/' %s | cprof report - "
                                 "--format folded | grep -c '^main;ping '",
                                 path)
                            ->out,
                        "1\n");
}

static void makes_copies_of_perfs_inlined_frames(void **state) {
    (void)state;
    g_autofree char *path = g_build_filename(g_getenv("ROOT"), "fixtures/small.inlined.perf", NULL);
    g_autoptr(Profiler) profiler = read_back(path, DETAIL_ALL);
    assert_true(profiler->detail & DETAIL_INLINED);
    g_autofree char *text = spell(profiler);
    assert_string_equal(
        text,
        "perf\n"
        "5 - in - [add|add.h|mix.h|4] [mix|mix.h|sum.c|12] from main in - [load|-|-|0] from start in -\n"
        "5 0 0 in - in -\n"
        "5 0 0 in - [load|-|-|0] in -");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_stacks_copies_and_regions),
        cmocka_unit_test(saves_a_deep_stack_in_linear_space),
        cmocka_unit_test(reads_the_released_format_2),
        cmocka_unit_test(knows_what_format_1_lacks),
        cmocka_unit_test(makes_copies_of_perfs_inlined_frames),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
