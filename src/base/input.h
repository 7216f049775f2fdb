/* The lines of a plain or gzipped file, in constant memory. */
#ifndef CPROF_BASE_INPUT_H
#define CPROF_BASE_INPUT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

enum { MAX_LINE_BYTES = 16 << 20 };

/* Told how many bytes of text have been read so far. */
typedef struct {
    void (*report)(void *context, const char *name, uint64_t bytes);
    void *context;
} ReadProgress;

typedef struct {
    /* Whole lines, each ending in a newline, not yet consumed. A reader may change them. */
    char *at;
    char *end;
    uint64_t line;     /* the number of the last line consumed */
    bool unterminated; /* the one line held is the file's last, and had no newline of its own */
    bool failed;

    char *name;
    int64_t modified; /* microseconds since 1970; 0 for a pipe */
    ReadProgress progress;
    struct gzFile_s *file;
    char *buffer;
    size_t capacity;
    size_t filled;
    uint64_t bytes;
} Input;

/* "-" is standard input. */
Input *input_open(const char *path, GError **error);
/* Takes over an open file. */
Input *input_adopt(int fd, const char *name);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* Makes more lines available once `at` has reached `end`. False at the end, or with `failed` set. */
bool input_fill(Input *input, GError **error);

/* Adds more lines to those that the input holds, which may move. False as for input_fill. */
bool input_read_ahead(Input *input, GError **error);

/* Consumes the next line, and gives it without its trailing white space. NULL as for input_fill. */
char *input_line(Input *input, GError **error);

/* When a file was last written, in microseconds since 1970. */
static inline int64_t modified_at(const struct stat *status) {
    return status->st_mtim.tv_sec * G_USEC_PER_SEC + status->st_mtim.tv_nsec / 1000;
}

/* Puts FILE:LINE before the error's message, and yields false. */
bool input_blame(const Input *input, GError **error);

#endif
