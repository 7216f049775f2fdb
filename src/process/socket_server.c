#include "process/socket_server.h"

#include <glib.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* A process that is stopped in the middle of its request must not hold up the others for ever. */
enum { PATIENCE_SECONDS = 10 };

struct SocketServer {
    int listener;
    ConnectionHandler *handle;
    void *context;
    GThread *thread;
};

static void *serve(void *data) {
    const SocketServer *server = data;
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    for (int connection; (connection = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        server->handle(server->context, connection);
        close(connection);
    }
    /* No process may be left waiting for an answer. */
    shutdown(server->listener, SHUT_RDWR);
    return NULL;
}

SocketServer *socket_server_new(int listener, ConnectionHandler *handle, void *context) {
    SocketServer *server = g_memdup2(&(SocketServer){listener, handle, context, NULL}, sizeof *server);
    /* The thread inherits this mask, and so leaves every signal to the one that supervises the run. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (listen(listener, SOMAXCONN) == 0)
        server->thread = g_thread_try_new("server", serve, server, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!server->thread)
        g_clear_pointer(&server, socket_server_free);
    return server;
}

void socket_server_free(SocketServer *server) {
    shutdown(server->listener, SHUT_RDWR);
    if (server->thread)
        g_thread_join(server->thread);
    close(server->listener);
    g_free(server);
}
