#include "support/shell.h"
#include "symbols/demangle.h"
#include "symbols/object_file.h"

static ObjectFile *build(const char *flags, const char *then) {
    shell_ok(
        "rm -f program* && gcc %s \"$ROOT/fixtures/programs/aliases.c\" -o program && cp program whole && %s",
        flags, then);
    ObjectFile *object = object_file_open("program", NULL);
    assert_non_null(object);
    return object;
}

static uint64_t address_of(const char *name) {
    return g_ascii_strtoull(shell_ok("nm whole | grep ' %s$'", name)->out, NULL, 16);
}

static void lists_aliases_once_each_with_the_shown_one_first(void **state) {
    (void)state;
    g_autoptr(ObjectFile) object = build("-rdynamic", "rm whole && ln program whole");
    const ElfSymbol *symbol = object_file_function_at(object, address_of("bump") + 1);
    assert_string_equal(symbol[0].name, "add");
    assert_string_equal(symbol[1].name, "bump");
    assert_string_equal(symbol[2].name, "bump_once_more");
    assert_false(symbol->indirect);
    assert_true(object_file_function_at(object, address_of("chosen"))[1].indirect);
    assert_null(object_file_function_at(object, address_of("counts")));
    assert_string_equal(object_file_variable_at(object, address_of("counts") + 31)->name, "counts");
    assert_string_equal(object_file_section_at(object, address_of("bump")), ".text");
}

static void lists_imports_or_the_functions_of_a_static_program(void **state) {
    (void)state;
    const char *flags[] = {"-s", "-static", "-static-pie"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_autoptr(ObjectFile) object = build(flags[i], "true");
        assert_int_equal(object_file_is_static(object), i > 0);
        assert_true(g_strv_contains(object_file_imports(object), "execv"));
        assert_false(g_strv_contains(object_file_imports(object), "popen"));
    }
}

static void takes_symbols_only_from_the_debug_file_of_this_build(void **state) {
    (void)state;
    g_autoptr(ObjectFile) object = build("-g", "objcopy --only-keep-debug program program.debug && "
                                               "objcopy -S --add-gnu-debuglink=program.debug program");
    assert_string_equal(object_file_function_at(object, address_of("main"))->name, "main");
    shell_ok("echo >>program.debug");
    g_autoptr(ObjectFile) again = object_file_open("program", NULL);
    assert_null(object_file_function_at(again, address_of("main")));
}

static void outlives_deletion_and_notices_a_rewrite(void **state) {
    (void)state;
    g_autoptr(ObjectFile) object = build("-Wl,--build-id=0xc0ffee00", "touch -d 2001-01-01 program");
    struct stat status;
    assert_int_equal(stat("program", &status), 0);
    assert_true(object_file_is(object, status.st_dev, status.st_ino));
    assert_false(object_file_is(object, status.st_dev, status.st_ino + 1));
    assert_string_equal(object->build_id, "c0ffee00");
    shell_ok("ln program other && rm program");
    assert_false(object_file_changed(object));
    assert_string_equal(object_file_function_at(object, address_of("main"))->name, "main");
    shell_ok("cat whole >other");
    assert_true(object_file_changed(object));
}

static void refuses_what_is_not_elf(void **state) {
    (void)state;
    shell_ok("mkfifo pipe && echo text >text && head -c 20 /bin/sh >short");
    const char *paths[] = {"pipe", "text", "short", ".", "missing"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(object_file_open(paths[i], &error));
        assert_contains(error->message, paths[i]);
    }
}

static void demangles_as_valgrind_does(void **state) {
    (void)state;
    const char *names[][2] = {
        {"_ZN3app5parseEi.cold", "app::parse(int) [clone .cold]"},
        {"_ZNKSs4sizeEv", "std::string::size() const"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example"},
        {"_Zbroken", "_Zbroken"},
        {"i", "i"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = demangle(names[i][0]);
        assert_string_equal(name, names[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_aliases_once_each_with_the_shown_one_first),
        cmocka_unit_test(lists_imports_or_the_functions_of_a_static_program),
        cmocka_unit_test(takes_symbols_only_from_the_debug_file_of_this_build),
        cmocka_unit_test(outlives_deletion_and_notices_a_rewrite),
        cmocka_unit_test(refuses_what_is_not_elf),
        cmocka_unit_test(demangles_as_valgrind_does),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
