#include "run/relay.h"

#include "model/error.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool open_terminal(int like, int ends[2]) {
    struct termios settings;
    struct winsize size;
    if (tcgetattr(like, &settings) != 0 || ioctl(like, TIOCGWINSZ, &size) != 0)
        return false;
    settings.c_oflag &= ~(tcflag_t)OPOST;
    if (openpty(&ends[0], &ends[1], NULL, &settings, &size) != 0)
        return false;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return true;
}

bool relay_open(Relay *relay, int to, bool terminal, Progress *progress, GError **error) {
    int ends[2];
    if (!(terminal && open_terminal(to, ends)) && pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot make a pipe: %s", g_strerror(errno));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *relay =
        (Relay){.from = ends[0], .to = to, .program_end = ends[1], .progress = isatty(to) ? progress : NULL};
    return true;
}

struct pollfd relay_wish(const Relay *relay) {
    return relay->length ? (struct pollfd){relay->to, POLLOUT, 0} : (struct pollfd){relay->from, POLLIN, 0};
}

static bool take(Relay *relay) {
    ssize_t count = read(relay->from, relay->held, sizeof relay->held);
    relay->length = count > 0 && relay->to >= 0 ? (size_t)count : 0;
    return count > 0;
}

static void pass_on(Relay *relay) {
    if (relay->progress) {
        progress_hide(relay->progress);
        relay->progress->mid_line = relay->held[relay->length - 1] != '\n';
    }
    ssize_t count = write(relay->to, relay->held, relay->length);
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
        relay->to = -1;
        relay->length = 0;
    } else if (count > 0) {
        relay->length -= (size_t)count;
        memmove(relay->held, relay->held + count, relay->length);
    }
}

void relay_step(Relay *relay) {
    if (relay->length)
        pass_on(relay);
    else
        take(relay);
}

void relay_close(Relay *relay) {
    if (relay->from < 0)
        return;
    close(relay->program_end);
    while (relay->length || take(relay)) {
        struct pollfd wish = relay_wish(relay);
        if (relay->length && poll(&wish, 1, -1) > 0)
            pass_on(relay);
    }
    /* The report starts on a line of its own. */
    if (relay->progress && relay->progress->mid_line) {
        relay->held[relay->length++] = '\n';
        pass_on(relay);
    }
    close(relay->from);
    *relay = RELAY_UNUSED;
}
