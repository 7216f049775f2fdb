/* A Cargo target is built with lines, and runs as Cargo would run it. */
#include "support/profile.h"

static int setup(void **state) {
    int failed = scratch_setup(state);
    shell_ok("cp -R \"$ROOT/tests/run/workspace\" .");
    return failed;
}

static const Ran *in_workspace(int status, const char *options) {
    require_program("cargo");
    return shell_expect(status, "cd workspace && cprof call --format json %s", options);
}

static void runs_a_members_default_binary_in_cargos_environment(void **state) {
    (void)state;
    const Ran *ran = in_workspace(0, "-- one");
    assert_contains(ran->err,
                    "app in=workspace args=[\"one\"] flavour=mint manifest=app libraries=true extra=false");
    assert_string_equal(text_at(parse_json(ran->out), "command"), "target/debug/app one");
    assert_contains(in_workspace(0, "--env FLAVOUR=lime")->err, "flavour=lime");
}

static void keeps_the_machines_paths_out_of_a_hermetic_run(void **state) {
    (void)state;
    assert_contains(in_workspace(0, "--hermetic")->err, "flavour=mint manifest= libraries=false");
    assert_contains(in_workspace(0, "--hermetic --env CARGO_MANIFEST_DIR")->err, "manifest=app");
}

static void chooses_each_kind_of_target(void **state) {
    (void)state;
    assert_contains(in_workspace(0, "--bin other")->err, "other in=workspace");
    assert_contains(in_workspace(0, "--example demo --features extra")->err, "extra=true optimised=false");
    assert_contains(in_workspace(0, "--bench speed -- ls")->err, "speed in=app args=[\"--bench\", \"ls\"]");
    assert_contains(in_workspace(0, "--test whole")->err, "1 passed");
    assert_contains(in_workspace(0, "--package tool")->err, "\ntool\n");
}

static void builds_with_lines_whatever_the_profile_says(void **state) {
    (void)state;
    const Ran *ran = in_workspace(0, "--profile lean --focus '^app::main'");
    assert_contains(ran->err, "optimised=true");
    assert_non_null(function_row(parse_json(ran->out), "app::main"));
    assert_contains(ran->out, "app/src/main.rs");
}

static void refuses_options_that_do_not_fit(void **state) {
    (void)state;
    assert_contains(in_workspace(2, "--example demo --bench speed")->err, "give one of them");
    assert_contains(in_workspace(2, "--release --profile lean")->err, "give one of them");
    assert_contains(in_workspace(2, "--example demo /bin/true")->err, "after --");
    assert_contains(in_workspace(2, "--example absent")->err, "nothing to profile");
    assert_contains(shell_expect(2, "cprof call --example demo")->err, "Cargo.toml");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_a_members_default_binary_in_cargos_environment),
        cmocka_unit_test(keeps_the_machines_paths_out_of_a_hermetic_run),
        cmocka_unit_test(chooses_each_kind_of_target),
        cmocka_unit_test(builds_with_lines_whatever_the_profile_says),
        cmocka_unit_test(refuses_options_that_do_not_fit),
    };
    return cmocka_run_group_tests(tests, setup, scratch_teardown);
}
