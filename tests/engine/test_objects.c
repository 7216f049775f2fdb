/* The engine's names and lines come from the very files that ran. */
#include "support/profile.h"

#define PROGRAMS "\"$ROOT\"/tests/engine/programs/"
#define CALL "cprof call --engine fast --skip-child sh --format json "

/* Builds one.so from one.c and two.so from two.c, with one size and one time, and copies the first to p.so.
 */
static void build(void) {
    if (!has_fast_engine())
        skip();
    shell_ok("test -e loader || { cc -O1 " PROGRAMS "loader.c -o loader -ldl && for name in one two; do"
             " cp " PROGRAMS "inlining_plugin.c $name.c && cc -O1 -g -shared -fPIC -Wl,--build-id -I" PROGRAMS
             " -DNAME=$name $name.c -o $name.so; done && touch -r one.so two.so; }");
    shell_ok("rm -f p.so && cp -p one.so p.so");
}

static const char *file_of(const json_t *report, const char *function) {
    const char *file = text_at(function_row(report, function), "file");
    return file ? file : "unknown";
}

static void deleted_and_replaced_files_keep_their_lines(void **state) {
    (void)state;
    build();
    const json_t *report = shell_json(
        0, CALL "./loader -- ./p.so '!rm p.so; cp -p two.so p.so' one close ./p.so two '!rm p.so'");
    assert_contains(file_of(report, "one"), "one.c");
    assert_contains(file_of(report, "two"), "two.c");
}

static void an_overwritten_file_lends_nothing_to_its_successor(void **state) {
    (void)state;
    build();
    const json_t *report = shell_json(0, CALL "./loader -- ./p.so one close '!cp -p two.so p.so' ./p.so two");
    assert_int_equal(cost_of(report, "one", "Ir"), cost_of(report, "two", "Ir"));
    assert_string_equal(file_of(report, "one"), "unknown");
    assert_contains(file_of(report, "two"), "two.c");
    assert_contains(text_at(report, "notes.0"), "p.so was changed");
}

static void separate_and_compressed_debug_files_are_read(void **state) {
    (void)state;
    build();
    require_program("objcopy");
    shell_ok("objcopy --only-keep-debug --compress-debug-sections one.so p.debug &&"
             " objcopy --strip-debug --add-gnu-debuglink=p.debug one.so p.so");
    const json_t *report = shell_json(0, CALL "--only hot ./loader -- ./p.so one");
    assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(1000));
    assert_contains(file_of(report, "one"), "one.c");
}

static void a_scope_has_its_inlined_copies_in_children(void **state) {
    (void)state;
    build();
    const char *commands[] = {"call", "cache"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const json_t *report =
            shell_json(0,
                       "cprof %s --only hot --format json ./loader -- ./one.so one fork one "
                       "./two.so fork two '!./loader ./p.so one'",
                       commands[i]);
        assert_int_equal(cost_of(report, "spin", "Ir"), 4 * SPIN(1000));
    }
}

static void objects_may_outnumber_descriptors(void **state) {
    (void)state;
    enum { LIBRARIES = 70 };
    build();
    const json_t *report = shell_json(0,
                                      "ulimit -n 64; " CALL "--only hot ./loader -- $(for i in $(seq %d); do"
                                      " cp one.so $i.so; echo ./$i.so one close; done) ./two.so two",
                                      LIBRARIES);
    assert_int_equal(cost_of(report, "spin", "Ir"), (LIBRARIES + 1) * SPIN(1000));
    assert_contains(file_of(report, "two"), "two.c");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deleted_and_replaced_files_keep_their_lines),
        cmocka_unit_test(an_overwritten_file_lends_nothing_to_its_successor),
        cmocka_unit_test(separate_and_compressed_debug_files_are_read),
        cmocka_unit_test(a_scope_has_its_inlined_copies_in_children),
        cmocka_unit_test(objects_may_outnumber_descriptors),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
