/* A server on two named pipes. It answers each line of "requests", a number, by spinning that long in a
 * worker thread. It also spins as it starts and as it stops. With an argument, it first makes itself a
 * daemon. */
#include "spin.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *serve(void *unused) {
    FILE *requests = fopen("requests", "r+");
    int replies = open("replies", O_RDWR);
    close(creat("ready", 0600));
    for (char line[32]; fgets(line, sizeof line, requests);) {
        long rounds = strtol(line, NULL, 10);
        if (rounds <= 0)
            _exit(0);
        spin(rounds);
        dprintf(replies, "done\n");
    }
    return unused;
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1 && fork() != 0)
        return 0;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    spin(70000);
    pthread_t worker;
    pthread_create(&worker, NULL, serve, NULL);
    int signal;
    sigwait(&stop, &signal);
    spin(900000);
    _exit(128 + signal);
}
