/* The code that the engine assembles itself, against VEX's and the processor's. */
#include "support/profile.h"

#include <string.h>

#define PROGRAMS "\"$ROOT\"/tests/engine/programs/"

enum {
    FIRST_SEED = 1,
    SEEDS = 2,
    CASES = 400,
    LONGEST_CASE = 24,
    MOST_PATTERNS = 8,
    DEEPEST = 2,
    REGISTERS = 12
};

static const char widths[] = "bwlq";

typedef struct {
    GRand *random;
    GString *out;
    int labels;

    /* Each case takes only a few patterns, as VEX gets every block that has one unknown operation. With few
     * registers, most instructions depend on the one before. */
    const char *patterns[MOST_PATTERNS];
    int pattern_count, first_register, register_count;
} Generator;

/* What stays the same throughout one use of a pattern. */
typedef struct {
    char width;
    int own_register, label, depth;
} Use;

static int draw(Generator *generator, int count) {
    return g_rand_int_range(generator->random, 0, count);
}

static int draw_register(Generator *generator) {
    return (generator->first_register + draw(generator, generator->register_count)) % REGISTERS;
}

static void write_register(Generator *generator, int number, char width) {
    static const char *const names[REGISTERS][4] = {
        {"al", "ax", "eax", "rax"},      {"bl", "bx", "ebx", "rbx"},      {"cl", "cx", "ecx", "rcx"},
        {"dl", "dx", "edx", "rdx"},      {"sil", "si", "esi", "rsi"},     {"dil", "di", "edi", "rdi"},
        {"bpl", "bp", "ebp", "rbp"},     {"r8b", "r8w", "r8d", "r8"},     {"r9b", "r9w", "r9d", "r9"},
        {"r10b", "r10w", "r10d", "r10"}, {"r11b", "r11w", "r11d", "r11"}, {"r12b", "r12w", "r12d", "r12"},
    };
    g_string_append_printf(generator->out, "%%%s", names[number][strchr(widths, width) - widths]);
}

/* Small displacements make accesses overlap. */
static void write_memory(Generator *generator) {
    static const char *const forms[] = {"(%r15)",      "(%r15)", "(%r15,%r14)",    "(%r15,%r14,8)",
                                        "+data(%rip)", "+data",  "+data(,%r14,4)", "(%r15d,%r14d,2)"};
    int displacement = draw(generator, draw(generator, 2) ? 24 : 300);
    g_string_append_printf(generator->out, "%d%s", displacement, forms[draw(generator, G_N_ELEMENTS(forms))]);
}

static void write_constant(Generator *generator, char width) {
    static const int32_t edges[] = {0,   1,   -1,    127,   128,       -128,     -129,
                                    255, 256, 32767, 65535, INT32_MAX, INT32_MIN};
    int32_t number = draw(generator, 3) ? edges[draw(generator, G_N_ELEMENTS(edges))]
                                        : (int32_t)g_rand_int(generator->random);
    g_string_append_printf(generator->out, "%d",
                           width == 'b'   ? (int8_t)number
                           : width == 'w' ? (int16_t)number
                                          : number);
}

/* NOLINTBEGIN(misc-no-recursion): patterns nest to DEEPEST */
static void write_pattern(Generator *generator, int depth);

static void write_field(Generator *generator, const Use *use, char field, char width) {
    static const char *const conditions[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                             "s", "ns", "p", "np", "l", "ge", "le", "g"};
    GString *out = generator->out;
    switch (field == 'o' ? "rrm"[draw(generator, 3)] : field) {
    case 's':
        g_string_append_c(out, width);
        break;
    case 'c':
        g_string_append(out, conditions[draw(generator, G_N_ELEMENTS(conditions))]);
        break;
    case 'r':
        write_register(generator, draw_register(generator), width);
        break;
    case 'R':
        write_register(generator, use->own_register, width);
        break;
    case 'm':
        write_memory(generator);
        break;
    case 'i':
        write_constant(generator, width);
        break;
    case 'n':
        g_string_append_printf(out, "%d", draw(generator, draw(generator, 4) ? 40 : 256));
        break;
    case 'x':
    case 'y':
        g_string_append_printf(out, "%%%cmm%d", field, draw(generator, generator->register_count));
        break;
    case 'L':
        g_string_append_printf(out, "%d", use->label);
        break;
    default:
        assert_int_equal(field, '*');
        if (use->depth < DEEPEST)
            write_pattern(generator, use->depth + 1);
    }
}

/* The `|` or `]` that ends the choice which starts here. */
static const char *end_of_choice(const char *text) {
    for (int depth = 0; depth > 0 || !strchr("|]", *text); text++)
        depth += (*text == '[') - (*text == ']');
    return text;
}

static void write_text(Generator *generator, const Use *use, const char *text) {
    for (; !strchr("|]", *text); text++) {
        if (*text == '{') {
            write_field(generator, use, text[1], (char)(text[2] == '}' ? use->width : text[2]));
            text = strchr(text, '}');
        } else if (*text == '[') {
            const char *chosen = text + 1;
            for (int seen = 1; *text != ']'; text = end_of_choice(text + 1), seen++)
                chosen = draw(generator, seen) == 0 ? text + 1 : chosen;
            write_text(generator, use, chosen);
        } else {
            g_string_append_c(generator->out, *text);
        }
    }
}

static void write_pattern(Generator *generator, int depth) {
    const char *pattern = generator->patterns[draw(generator, generator->pattern_count)];
    Use use = {.label = ++generator->labels, .depth = depth};
    use.width = pattern[draw(generator, (int)strspn(pattern, widths))];
    use.own_register = draw_register(generator);
    write_text(generator, &use, strchr(pattern, ' '));
}
/* NOLINTEND(misc-no-recursion) */

static void write_case(Generator *generator, char **patterns, bool has_vectors) {
    generator->first_register = draw(generator, REGISTERS);
    generator->register_count = 2 + draw(generator, REGISTERS - 1);
    generator->pattern_count = 1 + draw(generator, MOST_PATTERNS);
    for (int i = 0; i < generator->pattern_count;) {
        const char *pattern = patterns[draw(generator, (int)g_strv_length(patterns))];
        if ((pattern[strspn(pattern, widths)] == 'v') == (has_vectors && i % 3 != 2))
            generator->patterns[i++] = pattern;
    }
    for (int left = draw(generator, LONGEST_CASE); left >= 0; left--) {
        write_pattern(generator, 0);
        g_string_append_c(generator->out, '\n');
    }
    g_string_append(generator->out, "ret\n");
}

static void write_cases(uint32_t seed) {
    g_autofree char *lines = g_strdup(shell_ok("grep '^[a-z]' " PROGRAMS "random_instructions.txt")->out);
    g_auto(GStrv) patterns = g_strsplit(g_strchomp(lines), "\n", 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) out = g_string_new(".globl cases; .data; cases:\n");
    Generator generator = {.random = random, .out = out};
    for (int i = 0; i < CASES; i++) {
        g_string_append_printf(out, ".data; .quad case%d; .text; case%d:\n", i, i);
        write_case(&generator, patterns, i % 5 < 2);
    }
    g_string_append(out, ".data; .quad 0; .section .note.GNU-stack, \"\", @progbits\n");
    write_file("cases.s", out->str);
}

static void require_engine_and_avx2(void) {
    if (!has_fast_engine() ||
        shell("grep -qw avx2 /proc/cpuinfo && grep -qw bmi2 /proc/cpuinfo")->status != 0)
        skip();
}

static const json_t *run(const char *command, const char *engine, const char *program) {
    shell_ok("cprof %s --engine %s --hermetic --format json -o report.json -- %s > %s.txt", command, engine,
             program, engine);
    return member(shell_json(0, "cat report.json"), "totals");
}

/* Fails unless the program prints the same under both, and says whether they count the same. */
static bool compare_with(const char *stock, const char *command, const char *program) {
    const json_t *expected = run(command, stock, program);
    const json_t *totals = run(command, "fast", program);
    shell_ok("test -s fast.txt && diff %s.txt fast.txt", stock);
    return json_equal(totals, expected);
}

static void random_instructions_compute_and_count_as_with_vex(void **state) {
    (void)state;
    require_engine_and_avx2();
    shell_ok("cc -O2 -D_GNU_SOURCE -c " PROGRAMS "random_main.c " PROGRAMS "random_runner.s");
    const char *seeds = g_getenv("CPROF_SEEDS");
    uint64_t count = seeds ? g_ascii_strtoull(seeds, NULL, 10) : SEEDS;
    for (uint32_t seed = FIRST_SEED; seed < FIRST_SEED + count; seed++) {
        print_message("seed %u\n", seed);
        write_cases(seed);
        shell_ok("cc -no-pie -o random random_main.o random_runner.o cases.s");
        assert_true(compare_with("cachegrind", "cache", "./random"));
        assert_true(compare_with("cachegrind", "cache", "./random faults"));
        assert_true(compare_with("callgrind", "call", "./random"));
        /* Callgrind and the engine each count a block that faults in their own way. */
        compare_with("callgrind", "call", "./random faults");
    }
}

static void probes_fault_and_stacks_grow_as_on_the_processor(void **state) {
    (void)state;
    if (!has_fast_engine())
        skip();
    shell_ok("cc -O2 -D_GNU_SOURCE -o probes " PROGRAMS "probes.c");
    const char *expected = shell_ok("./probes")->out;
    assert_contains(expected, "\n1\n2\n3\n8 pushed, at 0\n0 pushed, at 0\ndivided at 0\n");
    const char *const jobs[] = {"call", "call --branches", "cache"};
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        assert_string_equal(shell_ok("cprof %s --engine fast --timeout 60 -o report ./probes", jobs[i])->out,
                            expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_instructions_compute_and_count_as_with_vex),
        cmocka_unit_test(probes_fault_and_stacks_grow_as_on_the_processor),
    };
    return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
