/* Holds the help, the manual, the README and the completions against the program. */
#include "cli/command.h"
#include "support/shell.h"

#include <string.h>

static int examples_setup(void **state) {
    int failed = scratch_setup(state);
    /* The examples' ./bin has a function `work` and a region "parse", and does not fork. */
    shell_ok("gcc -g -pthread -D_GNU_SOURCE '-Dfork=getpid' -I\"$ROOT/src/regions\" "
             "\"$ROOT/fixtures/programs/phases.c\" "
             "\"$ROOT\"/src/regions/*.c -o bin && cprof call ./bin --hermetic --save main.prof");
    shell_ok("for name in shard-1 old new heap; do cp main.prof $name.prof; done");
    shell_ok("gcc -O2 -g \"$ROOT/fixtures/visits.c\" -o visits && seq 100 >log");
    write_file("cprof.ini",
               "[parse]\ncommand = ./bin\nregion = parse\n[work]\ncommand = ./bin\nonly = work\n");
    shell_ok("cprof suite --save main && for i in 1 2; do cprof suite --shard $i/2 --save part-$i; done");
    return failed;
}

static void the_manual_has_just_the_options_of_the_help(void **state) {
    (void)state;
    const char *in_help =
        shell_ok("cprof --help | cut -c 1-25 | grep '^  -' | grep -oE -- ' --?[a-z-]+' | tr -d ' ' | sort -u")
            ->out;
    const char *in_manual = shell_ok("grep -h '^\\.It Fl' \"$ROOT\"/man/*.1 | grep -oE 'Fl [\\\\a-z-]+' | tr "
                                     "-d '\\\\' | sed 's/Fl /-/' | sort -u")
                                ->out;
    assert_contains(in_help, "--hermetic\n");
    assert_string_equal(in_help, in_manual);
    const char *pages = shell_ok("cat \"$ROOT\"/man/*.[17] | grep '^\\.It' | tr '\\n' ' '")->out;
    for (const OptionRule *rule = option_rules; rule->take; rule++) {
        for (unsigned i = 0; rule->choice && rule->choice(i); i++) {
            g_autofree char *word = g_strdup_printf(" %s ", rule->choice(i));
            assert_contains(pages, *rule->choice(i) ? word : "");
        }
    }
    for (const Command *command = commands; command->name; command++)
        shell_ok("test -f \"$ROOT/man/cprof-%s.1\" && cprof %s --help | grep 'man cprof-%s'", command->name,
                 command->name, command->name);
}

static void every_example_works(void **state) {
    (void)state;
    const char *listing = "cd \"$ROOT\" && sed -n 's/^\\$ \\(cprof .*\\)/\\1/p' README.md man/*.1 "
                          "man/cprof-formats.7 | awk '!seen[$0]++'";
    g_auto(GStrv) lines = g_strsplit(shell_ok("%s", listing)->out, "\n", -1);
    assert_true(g_strv_length(lines) > 20);
    shell_ok("mkdir -p build && gcc -O1 -gdwarf-4 \"$ROOT/fixtures/demo.c\" -o build/demo");
    for (char **line = lines; **line; line++)
        if (has_fast_engine() || !strstr(shell("%s", *line)->err, "the fast engine is not installed"))
            shell_ok("%s", *line);
}

static void help_lists_only_the_choices_that_a_command_takes(void **state) {
    (void)state;
    assert_contains(shell_ok("cprof regions --help")->out, "what a row is: thread, process, region\n");
    shell_ok("cprof report --help | grep -q folded && ! cprof diff --help | grep folded");
}

static void the_readme_shows_the_demos_misses(void **state) {
    (void)state;
    const char *columns = "awk '/demo.c:sum_by/ { print $2, $3 }'";
    assert_string_equal(shell_ok("gcc -O1 -gdwarf-4 \"$ROOT/fixtures/demo.c\" -o demo && cprof cache ./demo "
                                 "--sort D1mr --show Ir,Dr,D1mr | %s",
                                 columns)
                            ->out,
                        shell_ok("%s \"$ROOT/README.md\"", columns)->out);
}

static void the_ci_recipes_catch_a_regression(void **state) {
    (void)state;
    require_program("git");
    shell_ok("HOME=$PWD sh \"$ROOT/tests/cli/scripts/repository.sh\"");
    const char *recipes[][2] = {{"GitHub", "summary.md"}, {"GitLab", "report.html"}};
    const char *job = "HOME=$PWD sh \"$ROOT/tests/cli/scripts/job.sh\"";
    for (size_t i = 0; i < G_N_ELEMENTS(recipes); i++) {
        shell_ok("%s %s harmless", job, recipes[i][0]);
        /* The base's program is still there, and would pass. */
        assert_contains(shell_expect(2, "%s %s broken", job, recipes[i][0])->err, "bin] Error");
        assert_contains(shell_expect(1, "%s %s slower", job, recipes[i][0])->err, "mostly in hot");
        assert_contains(shell_ok("cat job/%s", recipes[i][1])->out, "EXCEEDED");
    }
}

static void bash_completes(void **state) {
    (void)state;
    const char *cases[][2] = {{"ca", "cache call"},
                              {"call --herm", "--hermetic"},
                              {"report --herm", ""},
                              {"cache --sort D1", "D1mr D1mw"},
                              {"diff --format = gi", "github-benchmark"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(shell_ok("bash -c 'source <(cprof completions bash); COMP_WORDS=(cprof %s); "
                                     "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _cprof; "
                                     "printf %%s \"${COMPREPLY[*]}\"'",
                                     cases[i][0])
                                ->out,
                            cases[i][1]);
}

static void fish_completes(void **state) {
    (void)state;
    require_program("fish");
    const char *offers = shell_ok("HOME=$PWD fish -c 'cprof completions fish | source; complete -C \"cprof "
                                  "call --herm\"; complete -C \"cprof cache --engine f\"'")
                             ->out;
    assert_contains(offers, "--hermetic\t");
    assert_contains(offers, "fast");
}

static void zsh_completes(void **state) {
    (void)state;
    require_program("zsh");
    assert_contains(
        shell_ok(
            "cprof completions zsh >_cprof && TERM=xterm timeout 60 zsh \"$ROOT/tests/cli/scripts/type.zsh\"")
            ->out,
        "got call --hermetic --engine=fast.");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_has_just_the_options_of_the_help),
        cmocka_unit_test(every_example_works),
        cmocka_unit_test(help_lists_only_the_choices_that_a_command_takes),
        cmocka_unit_test(the_readme_shows_the_demos_misses),
        cmocka_unit_test(the_ci_recipes_catch_a_regression),
        cmocka_unit_test(bash_completes),
        cmocka_unit_test(fish_completes),
        cmocka_unit_test(zsh_completes),
    };
    return cmocka_run_group_tests(tests, examples_setup, scratch_teardown);
}
