/* cprof. Each folder uses only those after it:
 *
 *     cli      options and commands; decides the exit status
 *     run      a program to a Profiler, through one of the engines
 *     render   a View to text
 *     view     questions to a Profiler: rows, call trees, diffs and limits
 *     read     text to a Profiler
 *     symbols  an object file to names, lines and disassembly
 *     process  starts, feeds, watches and stops processes
 *     model    Profiler, metrics and the call graph; no I/O
 *     base     errors, text, patterns and containers
 *
 * engine is a Valgrind tool, and regions a library for users' programs; neither links any of the above. */
#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/output.h"
#include "run/launcher.h"

#include <fcntl.h>
#include <string.h>

static bool is_one_of(const char *word, const char *first, const char *second) {
    return g_strcmp0(word, first) == 0 || g_strcmp0(word, second) == 0;
}

/* Help, the version or a completion script. `topic` may be NULL. */
static int inform(const char *request, const char *topic, GError **error) {
    Output output;
    if (!output_open(&output, NULL, false, error))
        return CPROF_ERROR_USAGE;
    bool known = true;
    if (strcmp(request, "completions") == 0)
        known = completion_print(output.stream, topic, error);
    else if (is_one_of(request, "--version", "-V"))
        fputs("cprof " CPROF_VERSION "\n", output.stream);
    else
        help_print(output.stream, topic ? command_find(topic) : NULL);
    return output_close(&output, known ? error : NULL) && known ? 0 : CPROF_ERROR_USAGE;
}

static const Command *require_command(const char *name, GError **error) {
    const Command *command = command_find(name);
    if (!command && strchr(name, '/'))
        (void)REFUSE(error, "'%s' is not a command; to profile it, run 'cprof call %s'", name, name);
    else if (!command)
        (void)REFUSE(error, "'%s' is not a command; 'cprof --help' lists them", name);
    return command;
}

/* The version takes no further word, completions a shell, and help a command or another request. */
static bool check_request(char **argv, const char *const *requests, GError **error) {
    const char *extra = is_one_of(argv[0], "--version", "-V") ? argv[1] : argv[1] ? argv[2] : NULL;
    if (extra)
        return REFUSE(error, "'%s' is one word too many for 'cprof %s'", extra, argv[0]);
    return !argv[1] || strcmp(argv[0], "completions") == 0 || g_strv_contains(requests, argv[1]) ||
           require_command(argv[1], error);
}

static int dispatch(char **argv, GError **error) {
    static const char *const requests[] = {"help", "--help", "-h", "--version", "-V", "completions", NULL};
    /* Cargo runs cargo-profiler with "profiler" as its first argument. */
    bool as_cargo = strcmp(text_file_name(*argv++), "cargo-profiler") == 0;
    if (as_cargo && g_strcmp0(*argv, "profiler") == 0)
        argv++;
    if (!*argv) {
        help_print(stderr, NULL);
        return CPROF_ERROR_USAGE;
    }
    if (g_strv_contains(requests, *argv))
        return check_request(argv, requests, error) ? inform(argv[0], argv[1], error) : CPROF_ERROR_USAGE;
    const Command *command = require_command(*argv, error);
    if (!command)
        return CPROF_ERROR_USAGE;
    g_auto(Options) options = options_make();
    options.as_cargo = as_cargo;
    if (!parse_command_line(command, argv + 1, &options, error))
        return CPROF_ERROR_USAGE;
    if (options.help || options.version)
        return inform(options.help ? "--help" : "--version", command->name, error);
    return command->run(&options, error);
}

int main(int argc, char **argv) {
    if (argc < 1)
        return CPROF_ERROR_USAGE;
    if (strcmp(text_file_name(argv[0]), RELAUNCH_NAME) == 0)
        return launcher_main(argv);
    if (g_strcmp0(argv[1], CARGO_RUNNER_OPTION) == 0)
        return cargo_runner_main(argv + 2);
    /* A closed standard stream must not be taken over by a file that cprof opens. Writing to it still fails.
     */
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
    spawn_prepare_signals();
    g_autoptr(GError) error = NULL;
    int status = dispatch(argv, &error);
    if (error)
        complain("%s", error->message);
    return status;
}
