#include "run/launcher.h"

#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_link(const char *target, const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return target && symlink(target, path) == 0;
}

static char *new_folder(const char *run, pid_t pid, const char *program) {
    g_autofree char *folder = g_strdup_printf("%s/%" G_GINT64_FORMAT "-%d", run, g_get_monotonic_time(), pid);
    g_autofree char *file = program ? g_canonicalize_filename(program, NULL) : NULL;
    return mkdir(folder, 0700) == 0 && make_link(program, folder, "program") &&
                   make_link(file, folder, "file")
               ? g_steal_pointer(&folder)
               : NULL;
}

char *launcher_prepare(const char *run, const char *launcher, const char *program, const char *region,
                       GError **error) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    char *folder = make_link(self, run, RELAUNCH_NAME) && make_link(launcher, run, "valgrind") &&
                           (!region || make_link(region, run, "region"))
                       ? new_folder(run, 0, program)
                       : NULL;
    if (!folder)
        (void)REFUSE(error, "cannot write in the temporary folder %s: %s; set TMPDIR to another",
                     g_get_tmp_dir(), g_strerror(errno));
    return folder;
}

char *launcher_file_option(const char *option, const char *folder) {
    g_autoptr(GString) escaped = g_string_new(folder);
    g_string_replace(escaped, "%", "%%", 0);
    return g_strdup_printf("%.*s=%s/%s.%%p", (int)strcspn(option, "="), option, escaped->str,
                           g_str_has_prefix(option, LOG_FILE_OPTION) ? "log" : "out");
}

int launcher_main(char **argv) {
    /* Valgrind passes only the launcher's file name as argv[0]. */
    const char *self = (const char *)getauxval(AT_EXECFN);
    g_autofree char *run = g_path_get_dirname(self);
    g_autofree char *link = g_build_filename(run, "valgrind", NULL);
    g_autofree char *launcher = g_file_read_link(link, NULL);
    char **program = argv + 1;
    while (*program && **program == '-')
        program++;
    g_autofree char *folder = launcher ? new_folder(run, getpid(), *program) : NULL;
    if (folder) {
        for (char **word = argv + 1; word < program; word++)
            if (g_str_has_prefix(*word, LOG_FILE_OPTION) || strstr(*word, OUT_FILE_SUFFIX))
                *word = launcher_file_option(*word, folder);
        g_autofree char *region_link = g_build_filename(run, "region", NULL);
        g_autofree char *region = g_file_read_link(region_link, NULL);
        if (region)
            g_setenv("CPROF_REGION", region, true);
        /* Valgrind cannot start without a temporary folder, and a relative one is lost with the working
         * folder. */
        g_autofree char *temporary = g_path_get_dirname(run);
        if (g_getenv("TMPDIR") && *g_getenv("TMPDIR") && access(g_getenv("TMPDIR"), W_OK | X_OK) != 0)
            g_setenv("TMPDIR", temporary, true);
        argv[0] = launcher;
        g_setenv("VALGRIND_LAUNCHER", self, true);
        execv(launcher, argv);
    }
    fprintf(stderr, "cprof: cannot follow an exec: %s\n", g_strerror(errno));
    return 126;
}
