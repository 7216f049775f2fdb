/* Serves the connections to a socket, one at a time, on a thread of its own. */
#ifndef CPROF_PROCESS_SOCKET_SERVER_H
#define CPROF_PROCESS_SOCKET_SERVER_H

typedef struct SocketServer SocketServer;

/* The connection is closed once it returns. */
typedef void ConnectionHandler(void *context, int connection);

/* Takes over a bound socket, or the -1 of a failed attempt. NULL on failure. */
SocketServer *socket_server_new(int listener, ConnectionHandler *handle, void *context);

/* Waits for the connection that is being served, and refuses all others. */
void socket_server_free(SocketServer *server);

#endif
