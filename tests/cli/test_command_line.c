/* Whose words are whose, and cargo-profiler's habits. */
#include "support/profile.h"

static void takes_options_on_either_side(void **state) {
    (void)state;
    const char *lines[] = {"call -n 1 --format json ./subject spin=900000",
                           "call ./subject -n1 --format=json -- spin=900000",
                           "call -n 1 --format json -- ./subject -n 5 spin=900000",
                           "callgrind --bin subject -n 1 --format json -- spin=900000"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        json_t *report = shell_json(0, "cprof %s", lines[i]);
        assert_int_equal(json_array_size(member(report, "functions")), 1);
        assert_int_equal(cost_of(report, "spin", "Ir"), SPIN(900000));
    }
}

static void refuses_a_mix_with_the_corrected_command(void **state) {
    (void)state;
    write_file("data.txt", "precious\n");
    const char *cases[][2] = {{"sort -o data.txt data.txt", "cprof call sort -- -o data.txt data.txt"},
                              {"sort data.txt -o data.txt", "cprof call sort -- data.txt -o data.txt"},
                              {"-q ls -l 'a b'", "cprof call -q ls -- -l 'a b'"},
                              {"sort -odata.txt", "cprof call sort -- -odata.txt"},
                              {"sort --out=data.txt", "cprof call sort -- --out=data.txt"},
                              {"git log -- data.txt", "cprof call git -- log -- data.txt"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(shell_expect(2, "cprof call %s", cases[i][0])->err, cases[i][1]);
    assert_string_equal(shell_ok("cat data.txt")->out, "precious\n");
}

static void explains_wrong_usage(void **state) {
    (void)state;
    const char *cases[][2] = {{"", "Usage"},
                              {"./subject", "not a command"},
                              {"call", "name a program"},
                              {"call --nope x", "unknown option --nope"},
                              {"call x -n", "needs a value"},
                              {"call -n -1 x", "whole number"},
                              {"call --timeout 0 x", "positive"},
                              {"call --format xml x", "table, json"},
                              {"call --hermetic=1 x", "takes no value"},
                              {"report", "name the profiles"},
                              {"diff a", "OLD NEW"},
                              {"diff - -", "only once"},
                              {"report --hermetic x", "does not apply"},
                              {"help nonsense", "'nonsense' is not a command"},
                              {"./bin", "run 'cprof call ./bin'"},
                              {"--help nonsense", "not a command"},
                              {"help call more", "too many"},
                              {"--version call", "too many"},
                              {"completions bash more", "too many"},
                              {"completions", "bash"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Ran *ran = shell_expect(2, "cprof %s", cases[i][0]);
        assert_contains(ran->err, cases[i][1]);
        assert_string_equal(ran->out, "");
    }
    assert_contains(shell_expect(2, "CPROF_ENGINE=warp cprof call ./subject")->err, "CPROF_ENGINE");
    assert_string_equal(shell_ok("cprof --version")->out, "cprof " CPROF_VERSION "\n");
}

static void builds_a_cargo_project(void **state) {
    (void)state;
    require_program("cargo");
    shell_ok("mkdir -p crate/src/bin links && ln -s \"$BUILD/cprof\" links/cargo-profiler");
    write_file("crate/Cargo.toml", "[package]\nname = \"hello\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    write_file("crate/src/main.rs", "fn main() { println!(\"got {:?}\", std::env::args().nth(1)); }\n");
    const Ran *ran =
        shell_ok("PATH=$PWD/links:$PATH; cd crate && cargo profiler callgrind -n 10 --format json -- ls");
    assert_contains(ran->err, "got Some(\"ls\")");
    assert_string_equal(text_at(parse_json(ran->out), "command"), "target/debug/hello ls");
    assert_int_equal(json_array_size(member(parse_json(ran->out), "functions")), 10);
    assert_contains(shell_ok("cd crate/src && cprof cachegrind --release --sort dr")->out,
                    "target/release/hello");
    assert_contains(shell_expect(2, "cd crate && cp src/main.rs src/bin/other.rs && cprof call")->err,
                    "--bin NAME");
    assert_contains(shell_ok("cd crate && cprof call --bin other")->out, "target/debug/other");
    assert_contains(shell_expect(2, "cd crate && echo broken >src/main.rs && cprof call")->err,
                    "cargo build failed");
}

static void adds_up_or_replaces_an_option_given_twice(void **state) {
    (void)state;
    write_file("three", "events: A B C\nfn=init\n1 1 9\nfn=lookup\n1 2 8\nfn=aa\n1 4 7\n");
    const struct {
        const char *options;
        int64_t rest;
    } cases[] = {{"--focus '(?i)INIT' --focus LOOKUP", 6}, {"--ignore '(?i)INIT' --ignore LOOKUP", 1},
                 {"--focus '(i)nit' --focus '(a)\\1'", 2}, {"--focus '\\Qinit' --focus aa", 2},
                 {"-n 2 -n 1 --sort A --sort B", 6},       {"--show B --show A -n 1", 6}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(
            count_at(shell_json(0, "cprof report three --format csv --format json %s", cases[i].options),
                     "rest.A"),
            cases[i].rest);
    shell_expect(2, "cprof report three --focus 'a(' --focus ')'");
    assert_contains(shell_ok("cprof help diff")->out, "Usage: cprof diff");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_options_on_either_side),
        cmocka_unit_test(refuses_a_mix_with_the_corrected_command),
        cmocka_unit_test(explains_wrong_usage),
        cmocka_unit_test(adds_up_or_replaces_an_option_given_twice),
        cmocka_unit_test(builds_a_cargo_project),
    };
    return cmocka_run_group_tests(tests, subject_setup, scratch_teardown);
}
