/* The header and the libraries as users build with them. */
#include "library.h"

#define STRICT " -pedantic -Wall -Wextra -Wshadow -Wconversion -Werror "
#define PKG_CONFIG "$(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs cprof)"

static void check_compiler(const char *compiler) {
    const Ran *ran = shell_ok(
        "%s" STRICT PROGRAMS "everything.c " PKG_CONFIG " && LD_LIBRARY_PATH=prefix/lib ./a.out", compiler);
    assert_string_equal(ran->out, "unwind:1:1\n");
    assert_contains(ran->err, "\nunwind,1,");

    ran = shell_ok("%s" STRICT "-DCPROF_DISABLE -Iprefix/include " PROGRAMS
                   "everything.c && ./a.out && nm a.out",
                   compiler);
    /* Only the program's own visitor, whose C++ name spells out its parameters, may mention the library. */
    assert_false(g_regex_match_simple("^(?!.*show).*cprof", ran->out, G_REGEX_MULTILINE, 0));
    assert_string_equal(ran->err, "");
}

static void test_gcc(void **state G_GNUC_UNUSED) {
    require_program("g++");
    check_compiler("gcc -std=c99 -O2");
    check_compiler("g++ -std=c++11 -x c++");
}

static void test_clang(void **state G_GNUC_UNUSED) {
    require_program("clang++");
    check_compiler("clang -std=c11");
    check_compiler("clang++ -std=c++17 -O2 -x c++");
}

static void test_scope_refuses_a_changing_name(void **state G_GNUC_UNUSED) {
    require_program("c++");
    write_file("changing.c", "#include <cprof.h>\nvoid f(const char *name) { CPROF_SCOPE(name); }\n");
    assert_contains(shell_expect(1, "cc -c -Iprefix/include changing.c")->err, "constant");
    assert_contains(shell_expect(1, "c++ -c -Iprefix/include -x c++ changing.c")->err, "constant");
}

static void test_exports_and_needs(void **state G_GNUC_UNUSED) {
    shell_ok("names=$(nm -D --defined-only prefix/lib/libcprof.so | cut -d' ' -f3) && test -n \"$names\" && "
             "for name in $names; do grep -qw $name prefix/include/cprof.h || exit 1; done");
    assert_string_equal(
        shell_ok("nm -g --defined-only prefix/lib/libcprof.a | awk 'NF == 3 && $3 !~ /^cprof_/'")->out, "");
    const char *dynamic = shell_ok("readelf -d prefix/lib/libcprof.so | grep -o '\\[.*\\]'")->out;
    assert_string_equal(dynamic, "[libc.so.6]\n[libcprof.so.0]\n");
}

/* Without address randomisation, whose wider range in recent kernels older sanitizers cannot map. */
static void test_thread_sanitizer(void **state G_GNUC_UNUSED) {
    shell_ok("gcc -fsanitize=thread -O1 -g -D_GNU_SOURCE -pthread -I\"$ROOT\"/src/regions " PROGRAMS
             "racing.c \"$ROOT\"/src/regions/*.c -o racing");
    const Ran *ran = shell_ok("if setarch -R true 2>/dev/null; then setarch -R ./racing; else ./racing; fi");
    assert_contains(ran->out, "counted");
    assert_string_equal(ran->err, "");
}

static void test_static_program_links_without_warning(void **state G_GNUC_UNUSED) {
    shell_ok(COMPILE "-static -Wl,--fatal-warnings " PROGRAMS "everything.c" STATIC_LIBRARY " && ./a.out");
}

static void test_uninstall(void **state G_GNUC_UNUSED) {
    const Ran *ran =
        shell_ok(MAKE "DESTDIR=\"$PWD/stage\" install-regions && find stage ! -type d | wc -l && " MAKE
                      "DESTDIR=\"$PWD/stage\" uninstall-regions && find stage ! -type d");
    assert_string_equal(ran->out, "5\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gcc),
        cmocka_unit_test(test_clang),
        cmocka_unit_test(test_scope_refuses_a_changing_name),
        cmocka_unit_test(test_exports_and_needs),
        cmocka_unit_test(test_thread_sanitizer),
        cmocka_unit_test(test_static_program_links_without_warning),
        cmocka_unit_test(test_uninstall),
    };
    return cmocka_run_group_tests(tests, library_setup, scratch_teardown);
}
