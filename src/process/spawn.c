#include "process/spawn.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    int number;
    sighandler_t inherited;
} muted[] = {{SIGPIPE, SIG_DFL}, {SIGXFSZ, SIG_DFL}};

void spawn_prepare_signals(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(muted); i++)
        muted[i].inherited = signal(muted[i].number, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
}

static void set_up_child(void *data) {
    const Spawn *spawn = data;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (size_t i = 0; i < G_N_ELEMENTS(muted); i++)
        signal(muted[i].number, muted[i].inherited);
    for (int number = 1; spawn->sealed && number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    /* Valgrind keeps its own files just below this limit, and fails where a container sets it near 2^30. */
    enum { USUAL_MOST = 1 << 20 };
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur > USUAL_MOST) {
        files.rlim_cur = USUAL_MOST;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    if (spawn->pinned)
        dup2(open(spawn->pinned, O_PATH | O_CLOEXEC), PINNED_FD);
}

pid_t spawn_start(const Spawn *spawn, GError **error) {
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH | G_SPAWN_CLOEXEC_PIPES;
    if (spawn->fds[0] == INHERIT)
        flags |= G_SPAWN_CHILD_INHERITS_STDIN;
    if (!spawn->sealed)
        flags |= G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    /* GLib closes each descriptor that it is given once it has copied it, even if it is a standard one. */
    int fds[3];
    g_autoptr(GError) failure = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        fds[i] = spawn->fds[i] == INHERIT ? INHERIT : fcntl(spawn->fds[i], F_DUPFD_CLOEXEC, 3);
        if (spawn->fds[i] != INHERIT && fds[i] < 0 && !failure)
            failure = g_error_new_literal(G_SPAWN_ERROR, G_SPAWN_ERROR_MFILE, g_strerror(errno));
    }
    GPid pid = 0;
    if (!failure)
        g_spawn_async_with_fds(spawn->folder, (char **)spawn->argv, spawn->env, flags, set_up_child,
                               (void *)spawn, &pid, fds[0], fds[1], fds[2], &failure);
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        if (fds[i] != INHERIT)
            close(fds[i]);
    if (!failure)
        return pid;
    (void)FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot start %s: %s", spawn->argv[0],
               failure->code == G_SPAWN_ERROR_NOENT ? "it is not installed, or its interpreter is not"
                                                    : failure->message);
    return 0;
}

bool helper_start(Helper *helper, const char *const *argv, char **env, const char *folder,
                  HelperErrors errors, GError **error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot start %s: %s", argv[0], g_strerror(errno));
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int error_fd = errors == ERRORS_SHOWN ? INHERIT : errors == ERRORS_READ ? ends[1] : null;
    helper->pid = spawn_start(
        &(Spawn){.argv = argv, .env = env, .folder = folder, .fds = {null, ends[1], error_fd}}, error);
    close(null);
    close(ends[1]);
    if (!helper->pid) {
        close(ends[0]);
        return false;
    }
    helper->output = input_adopt(ends[0], argv[0]);
    return true;
}

bool helper_finish(Helper *helper) {
    g_clear_pointer(&helper->output, input_free);
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(helper->pid, &status, 0));
    return status == 0;
}
