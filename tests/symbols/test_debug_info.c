#include "support/shell.h"
#include "symbols/debug_info.h"

#include <string.h>

#define PROGRAMS "\"$ROOT/fixtures/programs\"/"
#define INLINED_CALLS PROGRAMS "inlined_calls.cpp"

/* Counts the instructions of the object that Callgrind gives a line, and fails unless each has the same. */
static unsigned compare_with_callgrind(const char *listing, const char *path) {
    g_autoptr(ObjectFile) object = object_file_open(path, NULL);
    g_autoptr(DebugInfo) info = debug_info_new(object);
    g_auto(GStrv) rows = g_strsplit(listing, "\n", -1);
    const char *in_object = "";
    const char *in_file = "";
    unsigned compared = 0;
    for (char **row = rows; *row; row++) {
        if (g_str_has_prefix(*row, "ob="))
            in_object = *row + 3;
        else if (g_regex_match_simple("^f[lie]=", *row, 0, 0)) /* fl=main.c */
            in_file = *row + 3;
        if (!g_str_has_prefix(*row, "0x") || strcmp(in_object, path) != 0 ||
            g_str_has_prefix(row[-1], "calls="))
            continue;
        char *rest;
        unsigned line;
        const char *file = debug_info_line(info, g_ascii_strtoull(*row, &rest, 16), &line);
        assert_int_equal(line, g_ascii_strtoull(rest, NULL, 10));
        if (line) {
            assert_string_equal(file, in_file);
            compared++;
        }
    }
    return compared;
}

static const char *run_callgrind(void) {
    return shell_ok("valgrind -q --tool=callgrind --dump-instr=yes --compress-pos=no --compress-strings=no "
                    "--skip-plt=no --callgrind-out-file=listing ./program && cat listing")
        ->out;
}

static void gives_the_lines_that_callgrind_gives(void **state) {
    (void)state;
    const char *builds[] = {
        "gcc -g source/odd_lines.c",
        "gcc -gdwarf-4 -fdebug-prefix-map=\"$PWD\"=. ./source/odd_lines.c",
        "gcc -g -gz -fdebug-prefix-map=\"$PWD\"=./build \"$PWD/source/odd_lines.c\"",
        ("g++ -O2 -g -flto " INLINED_CALLS),
        "gcc -g source/first.c source/second.c source/odd_lines.c",
    };
    shell_ok("mkdir source && cp " PROGRAMS "odd_lines.c source");
    /* One unit ends on the line number that the next one starts with. */
    write_file("source/first.c", "__attribute__((constructor)) static void first(void) {}\n");
    write_file("source/second.c", "__attribute__((constructor)) static void second(void) {\n}\n");
    g_autofree char *program = g_canonicalize_filename("program", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        shell_ok("%s -o program", builds[i]);
        assert_true(compare_with_callgrind(run_callgrind(), program) >= 8);
    }
    /* Where the C library's debug files are installed, this covers compressed ones found by build id. */
    const char *listing = run_callgrind();
    g_auto(GStrv) objects = g_strsplit(shell_ok("sed -n 's|^ob=/|/|p' listing | sort -u")->out, "\n", -1);
    for (char **object = objects; **object; object++)
        compare_with_callgrind(listing, *object);
}

static unsigned line_with(const char *comment) {
    return (unsigned)g_ascii_strtoull(shell_ok("grep -n '// %s$' " INLINED_CALLS, comment)->out, NULL, 10);
}

/* By name. */
static GHashTable *all_calls(DebugInfo *info) {
    GHashTable *calls = g_hash_table_new(g_str_hash, g_str_equal);
    for (CodePiece piece = {0}; debug_info_next_piece(info, &piece);) {
        assert_true(piece.high > piece.low);
        assert_ptr_equal(debug_info_inlined(info, piece.low), piece.innermost);
        assert_ptr_equal(debug_info_inlined(info, piece.high - 1), piece.innermost);
        for (const InlinedCall *call = piece.innermost; call; call = call->outer)
            g_hash_table_insert(calls, (char *)call->name, (void *)call);
    }
    return calls;
}

static void check_inlined_calls(const char *build, bool with_lambdas) {
    shell_ok("rm -f program* && %s", build);
    g_autoptr(ObjectFile) object = object_file_open("program", NULL);
    g_autoptr(DebugInfo) info = debug_info_new(object);
    g_autoptr(GHashTable) calls = all_calls(info);
    const InlinedCall *leaf = g_hash_table_lookup(calls, "shapes::leaf(long)");
    assert_non_null(leaf);
    assert_true(g_str_has_suffix(leaf->file, "/fixtures/programs/inlined_calls.cpp"));
    assert_ptr_equal(leaf->call_file, leaf->file);
    assert_int_equal(leaf->call_line, line_with("calls leaf"));
    assert_string_equal(leaf->outer->name,
                        "(anonymous namespace)::Box::fill(char const*, unsigned long) const");
    assert_int_equal(leaf->outer->call_line, line_with("calls fill"));
    assert_null(leaf->outer->outer);
    assert_true(g_hash_table_contains(calls, "apply(long (*)(long), (anonymous namespace)::Box&&)"));
    assert_true(g_hash_table_contains(calls, "plain"));
    if (with_lambdas) {
        const InlinedCall *first = g_hash_table_lookup(calls, "main::{lambda(int)#1}::operator()(int) const");
        const InlinedCall *second =
            g_hash_table_lookup(calls, "main::{lambda(int)#2}::operator()(int) const");
        assert_true(first && second && first->call_line == second->call_line + 1);
    }
}

static void finds_inlined_calls_wherever_gcc_puts_them(void **state) {
    (void)state;
    const char *flags[] = {"-g", "-gdwarf-4", "-g -gz", "-g -gz=zlib-gnu", "-g -flto", "-g -gsplit-dwarf"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_autofree char *build = g_strdup_printf("g++ -O2 %s " INLINED_CALLS " -o program", flags[i]);
        check_inlined_calls(build, true);
    }
    check_inlined_calls("g++ -O2 -g " INLINED_CALLS " -o program && objcopy --only-keep-debug "
                        "--compress-debug-sections program program.debug && "
                        "objcopy -S --add-gnu-debuglink=program.debug program",
                        true);
}

static void finds_inlined_calls_of_clang(void **state) {
    (void)state;
    require_program("clang++");
    check_inlined_calls("clang++ -O2 -g " INLINED_CALLS " -o program", false);
}

static void reads_what_dwz_has_moved(void **state) {
    (void)state;
    require_program("dwz");
    check_inlined_calls("g++ -O2 -g " INLINED_CALLS " -o program && cp program program2 && "
                        "dwz -m program.shared program program2 && test -f program.shared",
                        true);
}

static void knows_nothing_without_dwarf(void **state) {
    (void)state;
    shell_ok("g++ -O2 -s " INLINED_CALLS " -o program");
    g_autoptr(ObjectFile) object = object_file_open("program", NULL);
    g_autoptr(DebugInfo) info = debug_info_new(object);
    uint64_t end;
    assert_true(debug_info_stretch(info, 0x1040, &end) == 0 && end == UINT64_MAX);
    unsigned line = 1;
    assert_null(debug_info_line(info, 0x1040, &line));
    assert_int_equal(line, 0);
}

static void check_twins(const char *flags, bool certain) {
    shell_ok("gcc -O2 -g %s " PROGRAMS "merged.c -o program", flags);
    g_autoptr(ObjectFile) object = object_file_open("program", NULL);
    g_autoptr(DebugInfo) info = debug_info_new(object);
    g_autoptr(GArray) pairs = debug_info_merged(info, 0, UINT64_MAX);
    assert_int_equal(pairs->len, 1);
    const MergedPair *pair = (const MergedPair *)pairs->data;
    assert_true(g_str_has_suffix(pair->name, "_twin") && g_str_has_suffix(pair->other, "_twin"));
    assert_string_not_equal(pair->name, pair->other);
    assert_contains(object_file_function_at(object, pair->address)->name, "_twin");
    assert_int_equal(pair->certain, certain);
}

static void finds_functions_that_share_their_code(void **state) {
    (void)state;
    check_twins("", false);
    require_program("ld.gold");
    check_twins("-fno-ipa-icf -ffunction-sections -fuse-ld=gold -Wl,--icf=all", true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_lines_that_callgrind_gives),
        cmocka_unit_test(finds_inlined_calls_wherever_gcc_puts_them),
        cmocka_unit_test(finds_inlined_calls_of_clang),
        cmocka_unit_test(reads_what_dwz_has_moved),
        cmocka_unit_test(knows_nothing_without_dwarf),
        cmocka_unit_test(finds_functions_that_share_their_code),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
