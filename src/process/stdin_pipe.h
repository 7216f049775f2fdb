/* Gives the program cprof's standard input through a pipe, in a way that repeats: every run gets the same
 * bytes, and each read the same amount, whether they came from a file or a pipe and however fast. */
#ifndef CPROF_PROCESS_STDIN_PIPE_H
#define CPROF_PROCESS_STDIN_PIPE_H

#include <glib.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool replay;        /* keep what was read, for another run */
    int64_t file_start; /* of a regular file, which is read in place; else -1 */
    GByteArray *bytes;
    size_t sent; /* of `bytes` */
    int64_t file_sent;
    bool ended;
    int64_t last_input;
    int pipe; /* -1 between runs */
    int program_end;
} StdinPipe;

StdinPipe *stdin_pipe_new(bool replay);
void stdin_pipe_free(StdinPipe *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StdinPipe, stdin_pipe_free)

/* Starts from the beginning, with a new `program_end`. */
bool stdin_pipe_open(StdinPipe *input, GError **error);
void stdin_pipe_close(StdinPipe *input);

/* What to wait for, and the step to take when it comes. */
struct pollfd stdin_pipe_poll(const StdinPipe *input);
void stdin_pipe_step(StdinPipe *input, const struct pollfd *polled);

#endif
