#include "cli/output.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

bool output_is_standard(const char *path) {
    return !path || strcmp(path, "-") == 0;
}

/* A device or pipe; or one of cprof's own descriptors, which may be a file opened for appending. */
static bool is_stream(const char *path) {
    struct stat status;
    return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
           g_str_has_prefix(path, "/proc/self/fd/") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

bool output_exists(const char *path) {
    return !output_is_standard(path) && !is_stream(path) && access(path, F_OK) == 0;
}

/* Follows links, also one whose file does not exist yet. */
static char *target_of(const char *path) {
    enum { MOST_LINKS = 40 };
    char *target = g_strdup(path);
    char *link;
    for (int links = 0; links < MOST_LINKS && (link = g_file_read_link(target, NULL)); links++) {
        g_autofree char *folder = g_path_get_dirname(target);
        g_free(target);
        target = g_build_filename(g_path_is_absolute(link) ? "/" : folder, link, NULL);
        g_free(link);
    }
    return target;
}

bool output_collides(const char *path, const char *other) {
    if (output_is_standard(path) || output_is_standard(other) || is_stream(path))
        return false;
    struct stat one;
    struct stat two;
    if (stat(path, &one) == 0 && stat(other, &two) == 0)
        return one.st_dev == two.st_dev && one.st_ino == two.st_ino;
    g_autofree char *first = g_canonicalize_filename(path, NULL);
    g_autofree char *second = g_canonicalize_filename(other, NULL);
    return strcmp(first, second) == 0;
}

static bool refuse(const char *name, int cause, GError **error) {
    return REFUSE(error, "cannot write %s: %s", name, g_strerror(cause));
}

bool output_check(const char *path, GError **error) {
    if (output_is_standard(path))
        return true;
    if (g_file_test(path, G_FILE_TEST_IS_DIR) || g_str_has_suffix(path, "/"))
        return refuse(path, EISDIR, error);
    g_autofree char *target = target_of(path);
    g_autofree char *folder = g_path_get_dirname(target);
    if (access(path, W_OK) != 0 && errno != ENOENT)
        return refuse(path, errno, error);
    return is_stream(path) || access(folder, W_OK | X_OK) == 0 || refuse(path, errno, error);
}

static ssize_t gzip_write(void *file, const char *bytes, size_t count) {
    return (ssize_t)gzfwrite(bytes, 1, count, file);
}

static int gzip_close(void *file) {
    return gzclose(file) == Z_OK ? 0 : EOF;
}

static int open_temporary(Output *output) {
    output->target = target_of(output->name);
    g_autofree char *folder = g_path_get_dirname(output->target);
    output->temporary = scratch_new_name(folder);
    struct stat old;
    bool replaces = stat(output->target, &old) == 0;
    int fd = open(output->temporary->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    if (fd >= 0 && replaces)
        fchmod(fd, old.st_mode & 0777);
    return fd;
}

static void output_clear(Output *output) {
    g_clear_pointer(&output->temporary, scratch_free);
    g_clear_pointer(&output->target, g_free);
}

bool output_open(Output *output, const char *path, bool gzip, GError **error) {
    *output = (Output){.name = output_is_standard(path) ? "standard output" : path};
    int fd = output_is_standard(path) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
             : is_stream(path)        ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC)
                                      : open_temporary(output);
    if (fd >= 0)
        output->stream = gzip ? fopencookie(gzdopen(fd, "wb"), "w",
                                            (cookie_io_functions_t){.write = gzip_write, .close = gzip_close})
                              : fdopen(fd, "w");
    if (output->stream)
        return true;
    refuse(output->name, errno, error);
    output_clear(output);
    return false;
}

/* The old file must not give way to one whose bytes a power cut could still lose. */
static bool replace(const Output *output) {
    int fd = access(output->target, F_OK) == 0 ? open(output->temporary->path, O_RDONLY | O_CLOEXEC) : -1;
    bool safe = fd < 0 || fdatasync(fd) == 0;
    if (fd >= 0)
        close(fd);
    return safe && rename(output->temporary->path, output->target) == 0;
}

bool output_close(Output *output, GError **error) {
    int cause = fflush(output->stream) != 0 || ferror(output->stream) ? (errno ? errno : EIO) : 0;
    if (fclose(output->stream) != 0 && !cause)
        cause = errno;
    if (!cause && output->temporary && !replace(output))
        cause = errno;
    output_clear(output);
    return !cause || cause == EPIPE || refuse(output->name, cause, error);
}
