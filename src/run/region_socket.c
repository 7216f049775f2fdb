#include "run/region_socket.h"

#include "process/scratch.h"
#include "process/socket_server.h"
#include "regions/requests.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct RegionSocket {
    const char *folder;
    struct rlimit locks; /* as it was before */
    SocketServer *server;
    SocketServer *path_server; /* NULL, like `path`, where that could not be made */
    Scratch *path;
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
static void send_file(const char *folder, int connection) {
    g_autofree char *path = g_build_filename(folder, "regions-XXXXXX", NULL);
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

static void answer(void *context, int connection) {
    struct ucred peer;
    /* A parent that exits during the walk up the ancestors ends it early, so a refusal is checked. */
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        (is_descendant(peer.pid) || is_descendant(peer.pid))) /* NOLINT(misc-redundant-expression) */
        send_file(((const RegionSocket *)context)->folder, connection);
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

static void remove_socket(const char *path) {
    unlink(path);
}

/* A process of any user may connect, as it may to the abstract name. */
static void serve_path(RegionSocket *regions, uint64_t number) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, CPROF_SOCKET_PATH_FORMAT, (unsigned long long)number);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (number && bind(listener, (struct sockaddr *)&address, sizeof address) == 0) {
        regions->path = scratch_new_with(address.sun_path, remove_socket);
        chmod(address.sun_path, 0666);
    }
    regions->path_server = socket_server_new(listener, answer, regions);
}

RegionSocket *region_socket_new(const char *folder) {
    g_autoptr(RegionSocket) regions = g_new0(RegionSocket, 1);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    regions->folder = folder;
    getrlimit(RLIMIT_LOCKS, &regions->locks);
    struct rlimit locks = {bind_free_number(listener), regions->locks.rlim_max};
    serve_path(regions, locks.rlim_cur);
    /* A socket that has no name cannot listen. */
    regions->server = socket_server_new(listener, answer, regions);
    return regions->server && setrlimit(RLIMIT_LOCKS, &locks) == 0 ? g_steal_pointer(&regions) : NULL;
}

void region_socket_free(RegionSocket *regions) {
    g_clear_pointer(&regions->server, socket_server_free);
    g_clear_pointer(&regions->path_server, socket_server_free);
    g_clear_pointer(&regions->path, scratch_free);
    setrlimit(RLIMIT_LOCKS, &regions->locks);
    g_free(regions);
}
