#include "base/input.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Small enough to stay in the processor's cache between the kernel's copy and the parser. */
enum { BLOCK_BYTES = 256 << 10 };

Input *input_open(const char *path, GError **error) {
    bool is_stdin = strcmp(path, "-") == 0;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return REFUSE_NULL(error, "cannot read %s: %s", path, g_strerror(errno));
    return input_adopt(fd, is_stdin ? "standard input" : path);
}

Input *input_adopt(int fd, const char *name) {
    Input *input = g_new0(Input, 1);
    input->name = g_strdup(name);
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        input->modified = modified_at(&status);
    input->file = gzdopen(fd, "rb");
    input->capacity = BLOCK_BYTES;
    input->at = input->end = input->buffer = g_malloc(input->capacity + 1);
    return input;
}

void input_free(Input *input) {
    gzclose(input->file);
    g_free(input->buffer);
    g_free(input->name);
    g_free(input);
}

static bool refuse_line(Input *input, const char *at, const char *why, GError **error) {
    input->line++;
    for (const char *before = input->buffer; before < at; before++)
        input->line += *before == '\n';
    input->failed = true;
    return REFUSE(error, "%s", why) || input_blame(input, error);
}

/* The number of bytes added, 0 at the end, or -1. */
static int read_more(Input *input, GError **error) {
    int count = gzread(input->file, input->buffer + input->filled,
                       (unsigned)MIN(input->capacity - input->filled, BLOCK_BYTES));
    int status;
    const char *message = gzerror(input->file, &status);
    if (status != Z_OK) {
        const char *colon = strstr(message, ": ");
        input->failed = true;
        (void)REFUSE(error, "cannot read %s: %s", input->name, colon ? colon + 2 : message);
        return -1;
    }
    input->filled += (size_t)count;
    input->bytes += (size_t)count;
    if (input->progress.report)
        input->progress.report(input->progress.context, input->name, input->bytes);
    return count;
}

/* Reads until a further line is whole. At the end of the file, it supplies a missing newline only if the
 * input holds no other line. */
static bool add_lines(Input *input, GError **error) {
    bool first = input->bytes == 0;
    size_t held = (size_t)(input->end - input->at);
    input->filled -= (size_t)(input->at - input->buffer);
    memmove(input->buffer, input->at, input->filled);
    for (char *newline = NULL; !newline;) {
        if (input->filled > input->capacity - BLOCK_BYTES / 2) {
            input->capacity *= 2;
            input->buffer = g_realloc(input->buffer, input->capacity + 1);
        }
        input->at = input->buffer;
        input->end = input->buffer + held;
        if (input->filled - held >= MAX_LINE_BYTES)
            return refuse_line(input, input->end, "the line is longer than 16 MiB", error);
        int count = read_more(input, error);
        if (count < 0 || (count == 0 && (held || !input->filled)))
            return false;
        const char *nul = memchr(input->buffer + input->filled - count, 0, (size_t)count);
        if (nul)
            return refuse_line(input, nul, "a zero byte; this is not a text profile, or it is in UTF-16",
                               error);
        input->unterminated = count == 0;
        if (input->unterminated)
            input->buffer[input->filled++] = '\n';
        newline = memrchr(input->end, '\n', input->filled - held);
        input->end = newline ? newline + 1 : input->end;
    }
    if (first && input->filled > 3 && memcmp(input->buffer, "\xef\xbb\xbf", 3) == 0)
        input->at += 3;
    return true;
}

bool input_read_ahead(Input *input, GError **error) {
    return !input->failed && !input->unterminated && add_lines(input, error);
}

bool input_fill(Input *input, GError **error) {
    return input->at < input->end || input_read_ahead(input, error);
}

char *input_line(Input *input, GError **error) {
    if (!input_fill(input, error))
        return NULL;
    char *line = input->at;
    char *end = rawmemchr(line, '\n');
    input->at = end + 1;
    input->line++;
    while (end > line && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
    return line;
}

bool input_blame(const Input *input, GError **error) {
    return PREFIX_ERROR(error, "%s:%" G_GUINT64_FORMAT ": ", input->name, input->line);
}
