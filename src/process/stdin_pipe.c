#include "process/stdin_pipe.h"

#include "base/error.h"
#include "process/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe of one page holds one block at a time, so a read never spans two. A part of a block goes only at
 * the end, or after a pause that suggests that the writer waits for an answer. */
enum { BLOCK = 4096, PAUSE_US = 2000000 };

Feed *feed_new(bool replay) {
    struct stat status;
    bool regular = fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode);
    Feed *feed = g_new(Feed, 1);
    *feed = (Feed){.replay = replay && !regular,
                   .file_start = regular ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1,
                   .bytes = g_byte_array_new(),
                   .pipe = -1,
                   .program_end = -1};
    return feed;
}

void feed_free(Feed *feed) {
    g_byte_array_unref(feed->bytes);
    g_free(feed);
}

bool feed_open(Feed *feed, GError **error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot make a pipe: %s", g_strerror(errno));
    fcntl(ends[1], F_SETPIPE_SZ, BLOCK);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    feed->program_end = ends[0];
    feed->pipe = ends[1];
    feed->sent = 0;
    if (feed->file_start >= 0) {
        g_byte_array_set_size(feed->bytes, 0);
        feed->file_sent = 0;
        feed->ended = false;
    }
    return true;
}

static void close_fd(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void feed_close(Feed *feed) {
    close_fd(&feed->pipe);
    close_fd(&feed->program_end);
}

struct pollfd feed_wish(const Feed *feed) {
    size_t waiting = feed->bytes->len - feed->sent;
    bool paused = waiting && (isatty(STDIN_FILENO) || g_get_monotonic_time() - feed->last_input > PAUSE_US);
    if (feed->pipe < 0 || feed->ended || waiting >= BLOCK || paused)
        return (struct pollfd){feed->pipe, POLLOUT, 0};
    return (struct pollfd){terminal_is_ours(STDIN_FILENO) ? STDIN_FILENO : -1, POLLIN, 0};
}

static void take(Feed *feed) {
    uint8_t block[BLOCK];
    size_t room = BLOCK - (feed->bytes->len - feed->sent);
    ssize_t count = feed->file_start >= 0
                        ? pread(STDIN_FILENO, block, room, feed->file_start + feed->file_sent)
                        : read(STDIN_FILENO, block, room);
    feed->ended = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    feed->last_input = g_get_monotonic_time();
    if (count > 0) {
        g_byte_array_append(feed->bytes, block, (unsigned)count);
        feed->file_sent += count;
    }
}

static void give(Feed *feed) {
    size_t length = MIN(feed->bytes->len - feed->sent, BLOCK);
    ssize_t count = length ? write(feed->pipe, feed->bytes->data + feed->sent, length) : 0;
    if (count > 0 && feed->replay)
        feed->sent += (size_t)count;
    else if (count > 0)
        g_byte_array_remove_range(feed->bytes, 0, (unsigned)count);
    else if (!length || errno != EAGAIN)
        close_fd(&feed->pipe);
}

void feed_step(Feed *feed, const struct pollfd *wish) {
    if (wish->events == POLLIN)
        take(feed);
    else
        give(feed);
}
