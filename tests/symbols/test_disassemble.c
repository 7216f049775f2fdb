#include "support/profile.h"

#include <string.h>

static void build_opcodes(void) {
#ifndef __x86_64__
    skip();
#endif
    shell_ok("as \"$ROOT/fixtures/programs/opcodes.s\" -o opcodes.o && ld opcodes.o -o opcodes");
}

static int64_t selected_cost(const char *file, const char *opcode) {
    json_t *report = shell_json(0, "cprof report %s --opcode '%s' --format json", file, opcode);
    assert_adds_up(report);
    return count_at(report, "totals.Ir") - count_at(report, "rest.Ir");
}

static void counts_the_matching_instructions(void **state) {
    (void)state;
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

/* Without what the two spell differently: a displacement of 0, a shift by 1, the
 * padding prefixes, and the operands of no-ops, exchanges and string instructions. */
static char *common_spelling(const char *text) {
    static const char *const rules[][2] = {
        {" ?<.*", ""},                                                /* call 1030 <puts@plt> */
        {"^(data16 |cs |rex.W |addr32 )+", ""},                       /* data16 cs nopw */
        {"^(nop.*|xchg %ax,%ax)", "nop"},                             /* nopl 0x0(%rax) */
        {"\\b(stos|movs|scas|cmps)[bwlq]? .*\\(%[er]di\\).*", "\\1"}, /* rep stosq %rax,(%rdi) */
        {"^xchg %\\w+,%\\w+$", "xchg"},                               /* xchg %ecx,%eax */
        {"\\b0x0\\(", "("},                                           /* mov 0x0(%rbp),%rdi */
        {"^((s[ah]|ro)[lr][bwlq]? )\\$(0x)?1,", "\\1"},               /* shr $0x1,%cl or shr $1,%cl */
    };
    static GRegex *compiled[G_N_ELEMENTS(rules)];
    char *spelling = g_strdup(text);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        g_autofree char *before = spelling;
        compiled[i] = compiled[i] ? compiled[i] : g_regex_new(rules[i][0], 0, 0, NULL);
        spelling = g_regex_replace(compiled[i], before, -1, 0, rules[i][1], 0, NULL);
    }
    return spelling;
}

static void agrees_with_objdump_on_every_instruction(void **state) {
    (void)state;
#ifndef __x86_64__
    skip();
#endif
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
            /* objdump has no line for what follows a lock prefix that was jumped over. */
            if (!expected)
                continue;
            g_autofree char *ours = common_spelling(text_at(row, "instruction"));
            g_autofree char *theirs = common_spelling(expected);
            assert_string_equal(ours, theirs);
            compared++;
        }
        assert_true(compared > 2000 && compared > json_array_size(member(report, "functions")) * 9 / 10);
    }
}

static void decodes_what_capstone_lacks(void **state) {
    (void)state;
    build_opcodes();
    const char *instructions[] = {"vbroadcasti128 0x5a(%rax),%ymm1",
                                  "rdsspq %r9",
                                  "rdsspd %eax",
                                  "prefetch (%rdi)",
                                  "movq %rax,%xmm0",
                                  "cvtsi2sdl (%rax),%xmm1",
                                  "shll %cl,(%rax)",
                                  "notrack jmp *%rax"};
    write_file("one.out", "positions: instr\nevents: Ir\nob=one\nfn=all\n0x10000 1\n");
    for (size_t i = 0; i < G_N_ELEMENTS(instructions); i++) {
        json_t *report =
            shell_json(0,
                       "echo '%s' | as -o one.o && ld -Ttext=0x10000 -e 0 one.o -o one && touch one.out && "
                       "cprof report one.out --by instruction --format json",
                       instructions[i]);
        assert_string_equal(text_at(report, "functions.0.instruction"), instructions[i]);
    }
}

static void disassembles_arm64(void **state) {
    (void)state;
    build_opcodes();
    require_program("clang");
    write_file("arm.s",
               "divide: udiv x0, x0, x1\nret\nbl divide\n.type divide, %function\n.size divide, 8\n");
    /* The linker here cannot take that object file, so only its bytes go into one, which is then relabelled.
     */
    shell_ok("clang --target=aarch64-linux-gnu -c arm.s -o arm.o && objcopy -I elf64-little -O binary -j "
             ".text arm.o arm.bin");
    write_file("wrap.s", "divide: .incbin \"arm.bin\"\n.type divide, @function\n.size divide, 8\n");
    shell_ok("as wrap.s -o wrap.o && ld -Ttext=0x10000 -e 0 wrap.o -o arm && printf '\\267' | dd of=arm bs=1 "
             "seek=18 conv=notrunc");
    write_file("arm.out", "positions: instr\nevents: Ir\nob=arm\nfn=all\n0x10000 7\n0x10004 5\n0x10008 3\n");
    assert_int_equal(selected_cost("arm.out", "^udiv x0, x0, x1$"), 7);
    assert_int_equal(selected_cost("arm.out", "^bl$"), 3);
    assert_contains(shell_ok("cprof report arm.out --by instruction")->out, " bl 10000 <divide> ");
}

static void disassembles_i386(void **state) {
    (void)state;
    require_program("objdump");
    build_opcodes();
    shell_ok(SCRIPT("i386_profile") " >i386.out");
    assert_int_equal(selected_cost("i386.out", "div"), 1);
    shell_ok("echo \"$(( 0x$(objdump -d i386 | sed -n 's/^ *\\(.*\\):.*lock.*/\\1/p') + 1 )) 7\" >>i386.out");
    assert_int_equal(selected_cost("i386.out", "^not"), 7);
    assert_int_equal(selected_cost("i386.out", "^call$"), 1);
    assert_contains(shell_ok("cprof report i386.out --opcode call")->out, " <divide> ");
}

/* Builds ./NAME, whose hot loop does this to its sum. It starts on a boundary, so all else stays in place. */
static void build_loop(const char *name, const char *step) {
    shell_ok("gcc -O1 -D'STEP=%s' \"$ROOT/fixtures/programs/loop.c\" -o %s && touch -d 2001-01-01 %s", step,
             name, name);
}

#define CALLGRIND "valgrind -q --tool=callgrind --dump-instr=yes --callgrind-out-file="
#define OTHER_STEP "(n ^ i * 0x12345) + (s >> 3)"

static void assert_not_seen(const char *file, const char *why) {
    json_t *report = shell_json(0, "cprof report %s --by instruction -n 1 --format json", file);
    assert_null(text_at(report, "functions.0.instruction"));
    assert_contains(text_at(report, "notes.0"), why);
    report = shell_json(4, "cprof report %s --opcode . --by function --format json", file);
    assert_null(find_row(report, "function", "hot"));
    assert_true(json_is_false(member(report, "complete")));
    assert_contains(text_at(report, "notes.0"), why);
    shell_expect(4, "cprof report %s --opcode . --limit Ir=1", file);
}

static void notices_a_rebuild_that_moves_no_instruction(void **state) {
    (void)state;
    build_opcodes();
    build_loop("loop", "n & i");
    shell_ok("cprof call --by instruction --save loop.prof ./loop && " CALLGRIND
             "loop.out ./loop && cp loop first");
    build_loop("loop", "n | i");
    assert_not_seen("loop.prof", "loop is another build than the one that ran");
    assert_not_seen("loop.out", "loop is newer than the profile");
    shell_ok("cprof report loop.out --by instruction --save late.prof");
    assert_not_seen("late.prof", "when the profile was saved");

    shell_ok("cprof report loop.prof --by instruction --save copy.prof && cp first loop");
    assert_true(selected_cost("loop.prof", "^and") >= 8999);
    assert_int_equal(selected_cost("copy.prof", "^and"), selected_cost("loop.prof", "^and"));
}

static void trusts_a_file_that_was_only_linked_to(void **state) {
    (void)state;
    build_opcodes();
    shell_ok("mkdir apart && cp opcodes apart && " CALLGRIND
             "linked.out apart/opcodes && sleep 0.05 && ln apart/opcodes link");
    assert_int_equal(selected_cost("linked.out", "div"), 10);
}

static void notices_an_older_file_that_does_not_fit(void **state) {
    (void)state;
    build_opcodes();
    build_loop("loop", "n / i");
    shell_ok(CALLGRIND "loop.out ./loop");
    build_loop("loop", OTHER_STEP);
    shell_ok("touch loop.out");
    assert_not_seen("loop.out", "loop does not fit the profile's addresses");
}

static void notices_a_program_that_is_replaced_during_the_run(void **state) {
    (void)state;
    build_opcodes();
    build_loop("loop", "n & i");
    build_loop("next", "n | i");
    assert_contains(
        shell_expect(4, "cprof call --engine callgrind --opcode ^or -- sh -c './loop; mv next loop'")->out,
        "loop is newer");
}

static void sees_the_code_that_callgrind_gives_no_object(void **state) {
    (void)state;
    build_opcodes();
    const char *flags[] = {"", "-no-pie", "-fcf-protection -Wl,-z,ibtplt"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        shell_ok("g++ %s \"$ROOT/fixtures/programs/names.cpp\" -o names && " CALLGRIND "names.out ./names",
                 flags[i]);
        assert_int_equal(
            count_at(shell_json(0, "cprof report names.out --opcode . --format json"), "rest.Ir"), 0);
    }
    shell_ok("printf 'positions: instr\\nevents: Ir\\nfn=generated\\n0x7000 9\\n0x7001 9\\n' >generated.out");
    assert_contains(shell_expect(4, "cprof report names.out generated.out --opcode .")->out,
                    "0x7000 in no known file");
}

static void doubts_a_function_with_an_address_that_does_not_fit(void **state) {
    (void)state;
    build_opcodes();
    shell_ok(SCRIPT("stray_profile") " >stray.out");
    json_t *report = shell_json(4, "cprof report stray.out --opcode mov --format json");
    assert_int_equal(count_at(report, "rest.Ir"), 8);
    assert_contains(shell_expect(4, "cprof report stray.out --opcode mov")->err, "the code at 0xd43b8 in ");
}

static void marks_a_diff_where_one_side_is_not_at_hand(void **state) {
    (void)state;
    build_opcodes();
    build_loop("before", "n / i");
    shell_ok("cp before both && cprof call --by instruction --save before.prof ./before && "
             "cprof call --by instruction --save old.prof ./both");
    build_loop("both", OTHER_STEP " + n / i");
    shell_ok("cprof call --by instruction --save new.prof ./both");
    json_t *diff = shell_json(0, "cprof diff before.prof new.prof --opcode idiv --by function --format json");
    assert_int_equal(count_at(function_row(diff, "hot"), "costs.old.Ir"), 8999);
    assert_int_equal(count_at(function_row(diff, "hot"), "costs.new.Ir"), 8999);
    diff = shell_json(4, "cprof diff old.prof new.prof --opcode idiv --by function --format json");
    assert_null(find_row(diff, "function", "hot"));
    assert_contains(text_at(diff, "notes.0"), "for the old profile");
    assert_contains(shell_expect(4, "rm before && cprof diff before.prof new.prof --opcode idiv")->out,
                    "before: No such file");
}

static void opens_one_object_at_a_time(void **state) {
    (void)state;
    shell_ok("g++ \"$ROOT/fixtures/programs/names.cpp\" -o names && cprof call --by instruction --save "
             "names.prof ./names");
    const char *line = "cprof report names.prof --opcode 'lea|mov' --format csv";
    assert_true(strcmp(shell_ok("ulimit -n 6 && exec %s", line)->out, shell_ok("%s", line)->out) == 0);
}

static void says_why_nothing_is_disassembled(void **state) {
    (void)state;
    build_opcodes();
    shell_ok("cp opcodes gone && cprof call --by instruction --save gone.prof ./gone");
    assert_contains(shell_ok("PATH=$BUILD cprof report gone.prof --opcode div")->out, "div %ebx");
    assert_contains(shell_ok("head -c 10 opcodes >gone && cprof report gone.prof --by instruction")->out,
                    "gone is not an ELF file");
    assert_contains(shell_expect(2, "rm gone && cprof report gone.prof --opcode div")->err,
                    "gone: No such file");
}

static void finds_perf_samples_by_symbol(void **state) {
    (void)state;
    json_t *live = shell_json(0, "cprof call --by instruction -n 1 --format json ./subject spin=900000");
    assert_int_equal(g_ascii_strtoll(text_at(live, "functions.0.address"), NULL, 16),
                     g_ascii_strtoll(shell_ok("nm subject | grep ' spin$'")->out, NULL, 16));
    json_t *sampled = shell_json(0, "echo \"subject 7 1.5: 10 cycles: 55aa00001234 spin+0x0 ($PWD/subject)\" "
                                    "| cprof report - --by instruction --format json");
    assert_string_equal(text_at(sampled, "functions.0.instruction"),
                        text_at(live, "functions.0.instruction"));
}

static void counts_a_stub_apart_from_the_call_to_it(void **state) {
    (void)state;
#ifndef __x86_64__
    skip();
#endif
    write_file("often.c",
               "#include <unistd.h>\nint main(void) { for (int i = 0; i < 1000; i++) getppid(); }\n");
    shell_ok("gcc -O1 -fcf-protection=none often.c -o often");
    const char *engines[] = {"callgrind", "fast"};
    for (size_t i = 0; i < (has_fast_engine() ? 2 : 1); i++) {
        const char *run = "cprof call ./often --format json --by function --engine";
        assert_int_equal(cost_of(shell_json(0, "%s %s --opcode ^call", run, engines[i]), "main", "Ir"), 1000);
        shell_ok("%s %s --opcode ^div --save merged.prof", run, engines[i]);
        assert_contains(shell_expect(4, "cprof report merged.prof --opcode ^call")->err, "their stubs");
        shell_expect(4, "cprof report merged.prof --opcode ^jmp");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_a_stub_apart_from_the_call_to_it),
        cmocka_unit_test(counts_the_matching_instructions),
        cmocka_unit_test(takes_no_name_or_number_for_a_mnemonic),
        cmocka_unit_test(names_a_target_only_by_the_symbol_that_holds_it),
        cmocka_unit_test(lets_a_long_instruction_stand_out_of_its_column),
        cmocka_unit_test(agrees_with_objdump_on_every_instruction),
        cmocka_unit_test(decodes_what_capstone_lacks),
        cmocka_unit_test(disassembles_arm64),
        cmocka_unit_test(disassembles_i386),
        cmocka_unit_test(notices_a_rebuild_that_moves_no_instruction),
        cmocka_unit_test(trusts_a_file_that_was_only_linked_to),
        cmocka_unit_test(notices_an_older_file_that_does_not_fit),
        cmocka_unit_test(notices_a_program_that_is_replaced_during_the_run),
        cmocka_unit_test(sees_the_code_that_callgrind_gives_no_object),
        cmocka_unit_test(doubts_a_function_with_an_address_that_does_not_fit),
        cmocka_unit_test(marks_a_diff_where_one_side_is_not_at_hand),
        cmocka_unit_test(opens_one_object_at_a_time),
        cmocka_unit_test(says_why_nothing_is_disassembled),
        cmocka_unit_test(finds_perf_samples_by_symbol),
    };
    return cmocka_run_group_tests(tests, subject_setup, scratch_teardown);
}
