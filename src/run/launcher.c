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

static char *image_new(const char *run, pid_t pid, const char *program) {
    g_autofree char *image = g_strdup_printf("%s/%" G_GINT64_FORMAT "-%d", run, g_get_monotonic_time(), pid);
    return mkdir(image, 0700) == 0 && make_link(program, image, "program") ? g_steal_pointer(&image) : NULL;
}

char *image_prepare(const char *run, const char *launcher, const char *program, const char *region,
                    GError **error) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    char *image = make_link(self, run, RELAUNCH_NAME) && make_link(launcher, run, "valgrind") &&
                          (!region || make_link(region, run, "region"))
                      ? image_new(run, 0, program)
                      : NULL;
    if (!image)
        (void)REFUSE(error, "cannot write in the temporary folder %s: %s; set TMPDIR to another",
                     g_get_tmp_dir(), g_strerror(errno));
    return image;
}

char *image_option(const char *option, const char *image) {
    GString *path = g_string_new(image);
    g_string_replace(path, "%", "%%", 0);
    g_string_prepend(path, option);
    g_string_append(path, strstr(option, "log") ? "/log.%p" : "/out.%p");
    return g_string_free(path, false);
}

int image_relaunch(char **argv) {
    static const char *const options[] = {"--log-file=", "--cachegrind-out-file=", "--callgrind-out-file="};
    /* Valgrind passes only the launcher's file name as argv[0]. */
    const char *self = (const char *)getauxval(AT_EXECFN);
    g_autofree char *run = g_path_get_dirname(self);
    g_autofree char *link = g_build_filename(run, "valgrind", NULL);
    g_autofree char *launcher = g_file_read_link(link, NULL);
    char **program = argv + 1;
    while (*program && **program == '-')
        program++;
    g_autofree char *image = launcher ? image_new(run, getpid(), *program) : NULL;
    if (image) {
        for (char **word = argv + 1; word < program; word++)
            for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
                if (g_str_has_prefix(*word, options[i]))
                    *word = image_option(options[i], image);
        g_autofree char *region_link = g_build_filename(run, "region", NULL);
        g_autofree char *region = g_file_read_link(region_link, NULL);
        if (region)
            g_setenv("CPROF_REGION", region, true);
        argv[0] = launcher;
        g_setenv("VALGRIND_LAUNCHER", self, true);
        execv(launcher, argv);
    }
    fprintf(stderr, "cprof: cannot follow an exec: %s\n", g_strerror(errno));
    return 126;
}
