#include "run/region_socket.h"

#include "regions/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct RegionSocket {
    const char *folder;
    int listener;
    struct rlimit locks; /* as it was before */
    GThread *thread;
};

/* cprof adopts orphans, so every process of the run has it as an ancestor. */
static bool is_descendant(pid_t pid) {
    while (pid > 1 && pid != getpid()) {
        g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
        g_autofree char *status = NULL;
        const char *field = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nPPid:") : NULL;
        pid = field ? (pid_t)strtol(field + strlen("\nPPid:"), NULL, 10) : 0;
    }
    return pid == getpid();
}

/* A file that does not reach the process stays empty, which the reader takes as a loss. */
static void send_file(const RegionSocket *server, int connection) {
    g_autofree char *path = g_build_filename(server->folder, "regions-XXXXXX", NULL);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    sendmsg(connection, &message, MSG_NOSIGNAL);
    close(file);
}

static void *serve(void *data) {
    const RegionSocket *server = data;
    int connection;
    while ((connection = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
        struct ucred peer;
        /* A parent that exits during the walk up the ancestors ends it early, so a refusal is checked. */
        if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
            (is_descendant(peer.pid) || is_descendant(peer.pid))) /* NOLINT(misc-redundant-expression) */
            send_file(server, connection);
        close(connection);
    }
    /* No process may be left waiting for an answer. */
    shutdown(server->listener, SHUT_RDWR);
    return NULL;
}

/* Gives the socket's number, or 0. */
static uint64_t bind_free_number(int listener) {
    for (int attempt = 0; attempt < 100; attempt++) {
        uint64_t number = (uint64_t)CPROF_SOCKET_TAG << CPROF_SOCKET_TAG_SHIFT |
                          (uint64_t)(uint16_t)g_random_int() << 32 | geteuid();
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, CPROF_SOCKET_FORMAT,
                 (unsigned long long)number);
        if (bind(listener, (struct sockaddr *)&address, sizeof address) == 0)
            return number;
    }
    return 0;
}

RegionSocket *region_socket_new(const char *folder) {
    g_autoptr(RegionSocket) server = g_new0(RegionSocket, 1);
    server->folder = folder;
    server->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    getrlimit(RLIMIT_LOCKS, &server->locks);
    struct rlimit locks = {bind_free_number(server->listener), server->locks.rlim_max};
    if (!locks.rlim_cur || listen(server->listener, SOMAXCONN) != 0 || setrlimit(RLIMIT_LOCKS, &locks) != 0)
        return NULL;

    /* The thread inherits this mask, and so leaves every signal to the one that supervises the run. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    server->thread = g_thread_try_new("regions", serve, server, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return server->thread ? g_steal_pointer(&server) : NULL;
}

void region_socket_free(RegionSocket *server) {
    shutdown(server->listener, SHUT_RDWR);
    if (server->thread)
        g_thread_join(server->thread);
    close(server->listener);
    setrlimit(RLIMIT_LOCKS, &server->locks);
    g_free(server);
}
