#include "support/profile.h"

#include <string.h>

static void build_opcodes(void) {
#ifndef __x86_64__
    skip();
#endif
    require_program("objdump");
    shell_ok("as \"$ROOT/fixtures/programs/opcodes.s\" -o opcodes.o && ld opcodes.o -o opcodes");
}

static int64_t selected_cost(const char *file, const char *opcode) {
    json_t *report = shell_json(0, "cprof report %s --opcode '%s' --format json", file, opcode);
    assert_adds_up(report);
    return count_at(report, "totals.Ir") - count_at(report, "rest.Ir");
}

static void counts_the_matching_instructions(void **state) {
    (void)state;
    require_program("objdump");
    json_t *report =
        shell_json(0, "cprof call --opcode '^[is]div' --focus '^divide' --format json ./subject divide=3");
    assert_int_equal(json_array_size(member(report, "functions")), 1);
    assert_int_equal(count_at(report, "functions.0.costs.Ir"), 500);
    assert_int_equal(
        count_at(report, "functions.0.line"),
        g_ascii_strtoll(shell_ok("grep -n 'the hot line' \"$ROOT/fixtures/programs/subject.c\"")->out, NULL,
                        10));
    assert_adds_up(report);
}

static void takes_no_name_or_number_for_a_mnemonic(void **state) {
    (void)state;
    build_opcodes();
    shell_ok("cprof call --by instruction --save opcodes.prof ./opcodes");
    assert_int_equal(selected_cost("opcodes.prof", "div"), 10);
    assert_int_equal(selected_cost("opcodes.prof", ".*add.*"), 10);
    assert_int_equal(selected_cost("opcodes.prof", "0xadd"), 10);
    assert_int_equal(selected_cost("opcodes.prof", "^call$"), 11);
    assert_int_equal(selected_cost("opcodes.prof", "call "), 11);
    assert_int_equal(selected_cost("opcodes.prof", "^repz ret"), 5);
    assert_int_equal(selected_cost("opcodes.prof", "^ret"), 6);
    assert_int_equal(selected_cost("opcodes.prof", "stcw"), 1);
    assert_int_equal(selected_cost("opcodes.prof", "fwait"), 1);
    assert_int_equal(selected_cost("opcodes.prof", "%rip\\),%rsi$"), 1);
    assert_int_equal(selected_cost("opcodes.prof", "^lock not"), 5);
    assert_int_equal(selected_cost("opcodes.prof", "^not"), 5);
    assert_int_equal(count_at(shell_json(0, "cprof report opcodes.prof --opcode . --format json"), "rest.Ir"),
                     0);
    json_t *diff = shell_json(0, "cprof diff opcodes.prof opcodes.prof --opcode div --format json");
    assert_string_equal(text_at(diff, "functions.0.instruction"), "div %ebx");
    assert_int_equal(count_at(diff, "functions.0.costs.old.Ir"), 10);
}

static void names_a_target_only_by_the_symbol_that_holds_it(void **state) {
    (void)state;
    build_opcodes();
    const char *rows = shell_ok("cprof call --opcode 'call|lea|jne' --format csv ./opcodes")->out;
    assert_contains(rows, " <divide>\n");
    assert_contains(rows, " <_start+0x5>\n");
    assert_contains(rows, " <address+0x2>\"\n");
    assert_true(g_regex_match_simple(",call [0-9a-f]+\n", rows, 0, 0));
    shell_ok("echo 'int puts(const char *); int main(void) { puts(\"\"); }' >puts.c && gcc puts.c -o stub && "
             "gcc -fno-plt puts.c -o slot");
    assert_contains(shell_ok("cprof call --opcode call --focus ^main ./stub")->out, " <puts@plt> ");
    assert_contains(shell_ok("cprof call --opcode call --focus ^main ./slot")->out, " <puts> ");
    shell_ok("gcc -fcf-protection -Wl,-z,ibtplt puts.c -o guarded && g++ "
             "\"$ROOT/fixtures/programs/names.cpp\" -o cpp");
    assert_contains(shell_ok("cprof call --opcode call --focus ^main ./guarded")->out, " <puts@plt> ");
    assert_contains(shell_ok("cprof call --opcode call --focus ^main -n 0 ./cpp")->out,
                    " <app::parse(int)> ");
    const char *sampled = shell_ok("echo \"cpp 7 1.5: 10 cycles: 55aa00001234 main+0x0 ($PWD/cpp)\" | cprof "
                                   "report - --by instruction")
                              ->out;
    assert_contains(sampled, "push %rbp");
}

static void lets_a_long_instruction_stand_out_of_its_column(void **state) {
    (void)state;
    build_opcodes();
    shell_ok(
        "sed \"s/divide/$(printf '%%0300d' 0 | tr 0 x)/g\" \"$ROOT/fixtures/programs/opcodes.s\" | as -o "
        "long.o && ld long.o -o long && cprof call --opcode 'call|lea' ./long >long.txt");
    shell_ok("grep -E 'call .* <x{300}>  ' long.txt && grep ' lea ' long.txt | grep -vE ' {40}'");
}

/* Address to text, less the label, from one pass of objdump over the whole file. */
static GHashTable *listing_of(const char *object) {
    GHashTable *listing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char *rest = shell_ok("objdump -d --no-show-raw-insn '%s' | sed -n 's/ <.*//; s/  */ /g; s/ $//; s/^ "
                          "*\\(.*\\):\t/0x\\1 /p'",
                          object)
                     ->out;
    for (char *line; (line = strsep(&rest, "\n")) && *line;)
        g_hash_table_insert(listing, g_strndup(line, strcspn(line, " ")), strchr(line, ' ') + 1);
    return listing;
}

static void agrees_with_objdump_on_every_instruction(void **state) {
    (void)state;
    require_program("objdump");
    shell_ok("g++ -O2 -static \"$ROOT/fixtures/programs/names.cpp\" -o static && "
             "g++ -O2 \"$ROOT/fixtures/programs/names.cpp\" -o dynamic");
    const char *programs[] = {"static", "dynamic"};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        json_t *report = shell_json(0, "cprof call --by instruction --format json ./%s", programs[i]);
        assert_int_equal(json_array_size(member(report, "notes")), 0);
        g_autoptr(GHashTable) listings =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
        size_t compared = 0;
        size_t index;
        json_t *row;
        json_array_foreach(member(report, "functions"), index, row) {
            const char *object = json_string_value(member(row, "object"));
            if (!object)
                continue;
            if (!g_hash_table_contains(listings, object))
                g_hash_table_insert(listings, (char *)object, listing_of(object));
            const char *expected =
                g_hash_table_lookup(g_hash_table_lookup(listings, object), text_at(row, "address"));
            const char *text = text_at(row, "instruction");
            g_autofree char *unlabelled = g_strchomp(g_strndup(text, strcspn(text, "<")));
            /* objdump has no line for what follows a lock prefix that was jumped over. */
            if (expected)
                assert_string_equal(unlabelled, expected);
            compared += expected != NULL;
        }
        assert_true(compared > 2000 && compared > json_array_size(member(report, "functions")) * 9 / 10);
    }
}

static void disassembles_another_architecture(void **state) {
    (void)state;
    build_opcodes();
    shell_ok("as --32 --defsym I386=1 \"$ROOT/fixtures/programs/opcodes.s\" -o i386.o && ld -m elf_i386 "
             "i386.o -o i386 && "
             "{ printf 'positions: instr\\nevents: Ir\\nob=i386\\nfn=all\\n'; "
             "objdump -d i386 | sed -n '/jmp/,/<divide>:/d; s/^ *\\(.*\\):\t.*/0x\\1 1/p'; } >i386.out");
    assert_int_equal(selected_cost("i386.out", "div"), 1);
    shell_ok("echo \"$(( 0x$(objdump -d i386 | sed -n 's/^ *\\(.*\\):.*lock.*/\\1/p') + 1 )) 7\" >>i386.out");
    assert_int_equal(selected_cost("i386.out", "^not"), 7);
    assert_int_equal(selected_cost("i386.out", "^call$"), 1);
    assert_contains(shell_ok("cprof report i386.out --opcode call")->out, " <divide> ");
}

static void does_not_take_another_build_for_the_one_that_ran(void **state) {
    (void)state;
    build_opcodes();
    shell_ok(
        "g++ -O0 -static \"$ROOT/fixtures/programs/names.cpp\" -o rebuilt && "
        "cprof call --by instruction --save rebuilt.prof ./rebuilt && "
        "g++ -O1 -static \"$ROOT/fixtures/programs/names.cpp\" -o rebuilt && touch -d 2001-01-01 rebuilt");
    json_t *report = shell_json(0, "cprof report rebuilt.prof --by instruction -n 1 --format json");
    assert_true(json_is_null(member(report, "functions.0.instruction")));
    assert_contains(text_at(report, "notes.0"), "rebuilt is another build than the one that ran");
    assert_contains(shell_expect(2, "cprof report rebuilt.prof --opcode mov")->err, "another build");
}

/* Builds ./NAME, whose hot loop does this to its sum. It starts on a boundary, so all else stays in place. */
static void build_loop(const char *name, const char *step, const char *flags) {
    shell_ok("echo '__attribute__((noinline, aligned(256))) int hot(int n) { int s = 0; for (int i = 1; i < "
             "n; i++) s += %s; return s; }"
             "__attribute__((aligned(256))) int main(int c, char **v) { return hot(9000 * c) == 1; }' | gcc "
             "-O1 %s -x c - -o %s && touch -d 2001-01-01 %s",
             step, flags, name, name);
}

#define OTHER_STEP "(n ^ i * 0x12345) + (s >> 3)"

static void notices_one_changed_function(void **state) {
    (void)state;
    build_opcodes();
    const char *linkings[] = {"", "-static"};
    for (size_t i = 0; i < G_N_ELEMENTS(linkings); i++) {
        build_loop("loop", "n / i", linkings[i]);
        shell_ok("cprof call --by instruction --save loop.prof ./loop");
        build_loop("loop", OTHER_STEP, linkings[i]);
        json_t *report = shell_json(0, "cprof report loop.prof --by instruction -n 7 --format json");
        for (size_t row = 0; row < 7; row++)
            assert_null(text_at(json_array_get(member(report, "functions"), row), "instruction"));
        assert_contains(text_at(report, "notes.0"), "another build");
        report = shell_json(0, "cprof report loop.prof --opcode . --by function --format json");
        assert_null(find_row(report, "function", "hot"));
        assert_contains(text_at(report, "notes.0"), "another build");
    }
}

static void keeps_an_object_that_callgrind_charges_with_addresses_of_libc(void **state) {
    (void)state;
    require_program("objdump");
    json_t *report = shell_json(
        0, "cprof call --opcode '^[is]div' --by function --format json ./subject divide=3 child=vfork");
    assert_int_equal(cost_of(report, "divide", "Ir"), 500);
}

static void invents_no_change_where_one_side_is_not_at_hand(void **state) {
    (void)state;
    build_opcodes();
    build_loop("before", "n / i", "");
    shell_ok("cp before both && cprof call --by instruction --save before.prof ./before && cprof call --by "
             "instruction --save old.prof ./both");
    build_loop("both", OTHER_STEP " + n / i", "");
    shell_ok(
        "touch both && touch -d 2002-01-01 old.prof && cprof call --by instruction --save new.prof ./both");
    json_t *diff = shell_json(0, "cprof diff before.prof new.prof --opcode idiv --by function --format json");
    assert_int_equal(count_at(function_row(diff, "hot"), "costs.old.Ir"), 8999);
    assert_int_equal(count_at(function_row(diff, "hot"), "costs.new.Ir"), 8999);
    diff = shell_json(0, "cprof diff old.prof new.prof --opcode idiv --by function --format json");
    assert_null(find_row(diff, "function", "hot"));
    assert_contains(text_at(diff, "notes.0"), "for the old profile");
    assert_contains(shell_expect(2, "rm before && cprof diff before.prof new.prof --opcode idiv")->err,
                    "before is not at hand");
}

static void works_with_few_open_files(void **state) {
    (void)state;
    require_program("objdump");
    shell_ok("g++ \"$ROOT/fixtures/programs/names.cpp\" -o names && cprof call --by instruction --save "
             "names.prof ./names");
    const char *line = "cprof report names.prof --opcode 'call|mov' --format csv";
    const char *expected = shell_ok("%s", line)->out;
    for (int limit = 4; limit < 20; limit++) {
        const Ran *ran = shell("ulimit -n %d && exec %s", limit, line);
        if (ran->status == 0 || limit >= 12)
            assert_true(strcmp(ran->out, expected) == 0);
        else
            assert_contains(ran->err, "Too many open files");
    }
}

static void says_why_nothing_is_disassembled(void **state) {
    (void)state;
    build_opcodes();
    shell_ok("cp opcodes gone && cprof call --by instruction --save gone.prof ./gone");
    assert_contains(shell_ok("PATH=$BUILD cprof report gone.prof --by instruction")->out, "from binutils");
    assert_contains(shell_expect(2, "PATH=$BUILD cprof report gone.prof --opcode div")->err, "from binutils");
    assert_contains(shell_ok("head -c 100 opcodes >gone && cprof report gone.prof --by instruction")->out,
                    "or objdump failed on it");
    assert_contains(shell_expect(2, "rm gone && cprof report gone.prof --opcode div")->err,
                    "gone is not at hand");
}

static void finds_perf_samples_by_symbol(void **state) {
    (void)state;
    require_program("objdump");
    json_t *live = shell_json(0, "cprof call --by instruction -n 1 --format json ./subject spin=900000");
    assert_int_equal(g_ascii_strtoll(text_at(live, "functions.0.address"), NULL, 16),
                     g_ascii_strtoll(shell_ok("nm subject | grep ' spin$'")->out, NULL, 16));
    json_t *sampled = shell_json(0, "echo \"subject 7 1.5: 10 cycles: 55aa00001234 spin+0x0 ($PWD/subject)\" "
                                    "| cprof report - --by instruction --format json");
    assert_string_equal(text_at(sampled, "functions.0.instruction"),
                        text_at(live, "functions.0.instruction"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_the_matching_instructions),
        cmocka_unit_test(takes_no_name_or_number_for_a_mnemonic),
        cmocka_unit_test(names_a_target_only_by_the_symbol_that_holds_it),
        cmocka_unit_test(lets_a_long_instruction_stand_out_of_its_column),
        cmocka_unit_test(agrees_with_objdump_on_every_instruction),
        cmocka_unit_test(disassembles_another_architecture),
        cmocka_unit_test(does_not_take_another_build_for_the_one_that_ran),
        cmocka_unit_test(notices_one_changed_function),
        cmocka_unit_test(keeps_an_object_that_callgrind_charges_with_addresses_of_libc),
        cmocka_unit_test(invents_no_change_where_one_side_is_not_at_hand),
        cmocka_unit_test(works_with_few_open_files),
        cmocka_unit_test(says_why_nothing_is_disassembled),
        cmocka_unit_test(finds_perf_samples_by_symbol),
    };
    return cmocka_run_group_tests(tests, subject_setup, scratch_teardown);
}
