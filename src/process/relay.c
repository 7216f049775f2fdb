#include "process/relay.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool open_terminal(Relay *relay, int ends[2]) {
    struct winsize size;
    if (tcgetattr(relay->to, &relay->original) != 0 || ioctl(relay->to, TIOCGWINSZ, &size) != 0)
        return false;
    relay->mirrored = relay->original;
    relay->mirrored.c_oflag &= ~(tcflag_t)OPOST;
    if (openpty(&ends[0], &ends[1], NULL, &relay->mirrored, &size) != 0)
        return false;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return true;
}

bool relay_open(Relay *relay, int to, bool terminal, Progress *progress, GError **error) {
    int ends[2];
    *relay = (Relay){.from = -1, .to = to, .program_end = -1, .progress = isatty(to) ? progress : NULL};
    relay->terminal = terminal && open_terminal(relay, ends);
    if (!relay->terminal && pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot make a pipe: %s", g_strerror(errno));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    relay->from = ends[0];
    relay->program_end = ends[1];
    return true;
}

static void mirror_modes(Relay *relay) {
    struct termios modes;
    if (!relay->terminal || tcgetattr(relay->from, &modes) != 0 || modes.c_lflag == relay->mirrored.c_lflag ||
        !terminal_is_ours(relay->to))
        return;
    relay->mirrored = modes;
    tcsetattr(relay->to, TCSADRAIN, modes.c_lflag == relay->original.c_lflag ? &relay->original : &modes);
}

struct pollfd relay_poll(const Relay *relay) {
    return relay->length ? (struct pollfd){relay->to, POLLOUT, 0} : (struct pollfd){relay->from, POLLIN, 0};
}

static bool take(Relay *relay) {
    mirror_modes(relay);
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
        relay->failure = errno;
        relay->length = 0;
        close(relay->from);
        relay->from = -1;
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
    if (relay->program_end < 0)
        return;
    close(relay->program_end);
    while (relay->length || take(relay)) {
        struct pollfd polled = relay_poll(relay);
        if (relay->length && poll(&polled, 1, -1) > 0)
            pass_on(relay);
    }
    /* The report starts on a line of its own. */
    if (relay->progress && relay->progress->mid_line && !relay->failure) {
        relay->held[relay->length++] = '\n';
        pass_on(relay);
    }
    if (relay->terminal && relay->mirrored.c_lflag != relay->original.c_lflag)
        tcsetattr(relay->to, TCSADRAIN, &relay->original);
    close(relay->from);
    relay->from = relay->program_end = -1;
}
