#include "support/shell.h"

#include <glib/gstdio.h>
#include <string.h>
#include <sys/wait.h>

static char *root;
static char *scratch;
static GPtrArray *history;

static void ran_free(void *data) {
    Ran *ran = data;
    g_free(ran->line);
    g_free(ran->out);
    g_free(ran->err);
    g_free(ran);
}

int scratch_setup(void **state) {
    (void)state;
    root = g_get_current_dir();
    scratch = g_dir_make_tmp("cprof-test-XXXXXX", NULL);
    history = g_ptr_array_new_with_free_func(ran_free);
    g_autofree char *path = g_strconcat(BUILD_DIR ":", g_getenv("PATH"), NULL);
    g_autofree char *temporary = g_build_filename(scratch, ".tmp", NULL);
    g_setenv("PATH", path, true);
    g_setenv("ROOT", root, true);
    g_setenv("BUILD", BUILD_DIR, true);
    g_setenv("TMPDIR", temporary, true);
    g_unsetenv("CPROF_ENGINE");
    g_unsetenv("NO_COLOR");
    g_unsetenv("MAKEFLAGS");
    return g_mkdir(temporary, 0700) || g_chdir(scratch);
}

int scratch_teardown(void **state) {
    (void)state;
    int failed = g_chdir(root) || shell("rm -rf '%s'", scratch)->status;
    g_ptr_array_unref(history);
    g_free(root);
    g_free(scratch);
    return failed;
}

G_GNUC_PRINTF(1, 0) static const Ran *run_line(const char *format, va_list arguments) {
    Ran *ran = g_new0(Ran, 1);
    g_ptr_array_add(history, ran);
    ran->line = g_strdup_vprintf(format, arguments);
    const char *argv[] = {"/bin/sh", "-c", ran->line, NULL};
    int status = 0;
    assert_true(g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &ran->out, &ran->err,
                             &status, NULL));
    ran->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return ran;
}

const Ran *shell(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const Ran *ran = run_line(format, arguments);
    va_end(arguments);
    return ran;
}

const Ran *shell_expect(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const Ran *ran = run_line(format, arguments);
    va_end(arguments);
    if (ran->status != status) {
        g_printerr("%s\n%.4000s\n%.4000s\n", ran->line, ran->out, ran->err);
        fail_msg("exit %d, expected %d", ran->status, status);
    }
    return ran;
}

void require_program(const char *name) {
    char *path = g_find_program_in_path(name);
    bool found = path != NULL;
    g_free(path);
    if (!found && g_getenv("CPROF_REQUIRE_ALL"))
        fail_msg("%s is not installed", name);
    if (!found)
        skip();
}

bool has_fast_engine(void) {
    bool found = g_file_test(BUILD_DIR "/libexec/cprof/cprof-amd64-linux", G_FILE_TEST_IS_EXECUTABLE);
    if (!found && g_getenv("CPROF_REQUIRE_ALL") && !ENGINE_LEFT_OUT)
        fail_msg("the fast engine was not built");
    return found;
}

void write_file(const char *path, const char *text) {
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line) {
    if (text && (strstr(text, part) != NULL) == wanted)
        return;
    g_printerr("%s \"%s\" in:\n%.4000s\n", wanted ? "missing" : "unwanted", part, text ? text : "(nothing)");
    _fail(file, line);
}
