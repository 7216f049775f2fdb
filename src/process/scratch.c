#include "process/scratch.h"

#include "base/each.h"
#include "base/error.h"
#include "process/descendants.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

/* A child that was left running may add a file meanwhile. */
static void remove_all(const char *path) {
    for (int round = 0; round < 10 && nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0; round++)
        continue;
}

static bool mentions(pid_t pid, const char *part, const char *path, const char *setting) {
    g_autofree char *file = g_strdup_printf("/proc/%d/%s", pid, part);
    g_autofree char *text = NULL;
    size_t size;
    /* The path's last part is random, and is spelled the same where Valgrind needs a % doubled. */
    const char *name = strrchr(path, '/');
    if (!g_file_get_contents(file, &text, &size, NULL))
        return false;
    for (const char *word = text; word < text + size; word += strlen(word) + 1)
        if (g_str_has_prefix(word, setting) && strstr(word, name))
            return true;
    return false;
}

static bool kill_users(const char *path) {
    g_autoptr(GArray) processes = processes_list();
    bool found = false;
    FOR_EACH (const Process, process, processes)
        if (mentions(process->pid, "cmdline", path, "--log-file=") ||
            mentions(process->pid, "environ", path, "CPROF_REGIONS_DIR="))
            found |= kill(process->pid, SIGKILL) == 0;
    return found;
}

G_GNUC_NORETURN static void stand_guard(const Scratch *scratch, int lifeline, bool folder) {
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char byte;
    TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1));
    for (int round = 0; folder && round < 100 && kill_users(scratch->path); round++)
        g_usleep(10000);
    scratch->remove(scratch->path);
    _exit(0);
}

static char *unused_path(const char *parent, const char *prefix) {
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *name = g_strdup_printf("%s%.13s", prefix, random);
    return g_build_filename(parent, name, NULL);
}

static Scratch *scratch_new(const char *path, void (*remove)(const char *path), bool folder) {
    g_autofree char *absolute = g_canonicalize_filename(".", NULL);
    Scratch *scratch = g_new(Scratch, 1);
    *scratch =
        (Scratch){g_build_filename(g_path_is_absolute(path) ? "/" : absolute, path, NULL), remove, -1, -1};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return scratch;
    /* A fork with no exit signal, which waiting for the program's processes does not see. */
    scratch->guard = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (scratch->guard == 0)
        stand_guard(scratch, ends[0], folder);
    /* The guard must be out of cprof's process group before there is a file, or one signal could take both.
     */
    if (scratch->guard > 0)
        setpgid(scratch->guard, scratch->guard);
    close(ends[0]);
    scratch->lifeline = ends[1];
    return scratch;
}

Scratch *scratch_new_folder(GError **error) {
    g_autofree char *path = unused_path(g_get_tmp_dir(), "cprof-");
    g_autoptr(Scratch) scratch = scratch_new(path, remove_all, true);
    if (mkdir(scratch->path, 0700) == 0)
        return g_steal_pointer(&scratch);
    return REFUSE_NULL(error, "cannot make a temporary folder in %s: %s; set TMPDIR to another",
                       g_get_tmp_dir(), g_strerror(errno));
}

Scratch *scratch_new_name(const char *folder) {
    g_autofree char *path = unused_path(folder, ".cprof-");
    return scratch_new(path, remove_all, false);
}

Scratch *scratch_new_with(const char *path, void (*remove)(const char *path)) {
    return scratch_new(path, remove, false);
}

void scratch_free(Scratch *scratch) {
    scratch->remove(scratch->path);
    if (scratch->guard > 0) {
        kill(scratch->guard, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(scratch->guard, NULL, __WALL));
    }
    close(scratch->lifeline);
    g_free(scratch->path);
    g_free(scratch);
}
