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

StdinPipe *stdin_pipe_new(bool replay) {
    struct stat status;
    bool regular = fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode);
    StdinPipe *input = g_new(StdinPipe, 1);
    *input = (StdinPipe){.replay = replay && !regular,
                         .file_start = regular ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1,
                         .bytes = g_byte_array_new(),
                         .pipe = -1,
                         .program_end = -1};
    return input;
}

void stdin_pipe_free(StdinPipe *input) {
    g_byte_array_unref(input->bytes);
    g_free(input);
}

bool stdin_pipe_open(StdinPipe *input, GError **error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot make a pipe: %s", g_strerror(errno));
    fcntl(ends[1], F_SETPIPE_SZ, BLOCK);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    input->program_end = ends[0];
    input->pipe = ends[1];
    input->sent = 0;
    if (input->file_start >= 0) {
        g_byte_array_set_size(input->bytes, 0);
        input->file_sent = 0;
        input->ended = false;
    }
    return true;
}

static void close_fd(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void stdin_pipe_close(StdinPipe *input) {
    close_fd(&input->pipe);
    close_fd(&input->program_end);
}

struct pollfd stdin_pipe_poll(const StdinPipe *input) {
    size_t waiting = input->bytes->len - input->sent;
    bool paused = waiting && (isatty(STDIN_FILENO) || g_get_monotonic_time() - input->last_input > PAUSE_US);
    if (input->pipe < 0 || input->ended || waiting >= BLOCK || paused)
        return (struct pollfd){input->pipe, POLLOUT, 0};
    return (struct pollfd){terminal_is_ours(STDIN_FILENO) ? STDIN_FILENO : -1, POLLIN, 0};
}

static void take(StdinPipe *input) {
    uint8_t block[BLOCK];
    size_t room = BLOCK - (input->bytes->len - input->sent);
    ssize_t count = input->file_start >= 0
                        ? pread(STDIN_FILENO, block, room, input->file_start + input->file_sent)
                        : read(STDIN_FILENO, block, room);
    input->ended = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    input->last_input = g_get_monotonic_time();
    if (count > 0) {
        g_byte_array_append(input->bytes, block, (unsigned)count);
        input->file_sent += count;
    }
}

static void give(StdinPipe *input) {
    size_t length = MIN(input->bytes->len - input->sent, BLOCK);
    ssize_t count = length ? write(input->pipe, input->bytes->data + input->sent, length) : 0;
    if (count > 0 && input->replay)
        input->sent += (size_t)count;
    else if (count > 0)
        g_byte_array_remove_range(input->bytes, 0, (unsigned)count);
    else if (!length || errno != EAGAIN)
        close_fd(&input->pipe);
}

void stdin_pipe_step(StdinPipe *input, const struct pollfd *polled) {
    if (polled->events == POLLIN)
        take(input);
    else
        give(input);
}
