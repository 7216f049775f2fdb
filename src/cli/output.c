#include "cli/output.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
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

/* A regular file, or the place where one would be made. */
typedef struct {
    struct stat status; /* of the file, or of its folder */
    char *name;         /* in that folder; NULL if the file exists */
} Destination;

static void destination_clear(Destination *destination) {
    g_free(destination->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Destination, destination_clear)

static bool destination_find(Destination *destination, const char *path) {
    if (output_is_standard(path) || !*path)
        return false;
    if (stat(path, &destination->status) == 0)
        return S_ISREG(destination->status.st_mode);
    g_autofree char *target = target_of(path);
    g_autofree char *folder = g_path_get_dirname(target);
    destination->name = g_path_get_basename(target);
    return stat(folder, &destination->status) == 0;
}

static bool is_same_file(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool destination_is_at(const Destination *destination, const char *path) {
    g_auto(Destination) other = {0};
    return destination_find(&other, path) && is_same_file(&destination->status, &other.status) &&
           g_strcmp0(destination->name, other.name) == 0;
}

bool output_collides(const char *path, const char *other) {
    g_auto(Destination) destination = {0};
    return destination_find(&destination, path) && destination_is_at(&destination, other);
}

/* Expands a leading ~ or variable, as a shell would: "~/data", "$DIR/data" or "${DIR}/data". */
static char *expand(const char *word) {
    size_t length = strcspn(word, "/");
    g_autofree char *name =
        *word == '$' ? g_strstrip(g_strdelimit(g_strndup(word + 1, length - 1), "{}", ' ')) : NULL;
    const char *value = name ? g_getenv(name) : *word == '~' && length == 1 ? g_get_home_dir() : NULL;
    return value ? g_strconcat(value, word + length, NULL) : g_strdup(word);
}

/* Adds each part of the text that could be a path: "data" from "if=data", "@data" or "wc -l <data". A path
 * can hold these separators itself, so a few neighbouring parts are also tried together. */
static void add_paths(GHashTable *paths, const char *text, bool after_letters) {
    enum { MOST_PARTS = 4 };
    static const char separators[] = " \t\n'\"`=,:;@<>|&()[]";
    g_hash_table_add(paths, g_strdup(text));
    for (const char *start = text; *(start += strspn(start, separators));) {
        size_t first = strcspn(start, separators);
        size_t length = first;
        for (int parts = 0; parts < MOST_PARTS && length < PATH_MAX; parts++) {
            g_autofree char *word = g_strndup(start, length);
            g_hash_table_add(paths, expand(word));
            /* "-idata" and "-vidata" */
            for (size_t skip = 2;
                 after_letters && *word == '-' && skip < length && g_ascii_isalpha(word[skip - 1]); skip++)
                g_hash_table_add(paths, expand(word + skip));
            if (!start[length])
                break;
            length += 1 + strcspn(start + length + 1, separators);
        }
        start += first;
    }
}

const char *output_named_in(const char *path, const GPtrArray *texts) {
    g_auto(Destination) destination = {0};
    if (!destination_find(&destination, path) || is_stream(path))
        return NULL;
    /* "cd d && cat data" and "-C d data" name a file in two pieces. */
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    struct stat of_folder;
    bool folder_exists = stat(folder, &of_folder) == 0;
    bool names_folder = false;
    const char *with_name = NULL;
    for (unsigned i = 0; i < texts->len; i++) {
        g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        if (texts->pdata[i])
            add_paths(paths, texts->pdata[i], !destination.name);
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, paths);
        for (void *candidate; g_hash_table_iter_next(&iterator, &candidate, NULL);) {
            struct stat status;
            if (destination_is_at(&destination, candidate))
                return texts->pdata[i];
            names_folder |=
                folder_exists && stat(candidate, &status) == 0 && is_same_file(&status, &of_folder);
            with_name = strcmp(candidate, name) == 0 ? texts->pdata[i] : with_name;
        }
    }
    return names_folder ? with_name : NULL;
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
    struct stat old;
    bool replaces = stat(output->target, &old) == 0;
    mode_t mode = replaces ? 0600 : 0666;
    output->file = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (output->file < 0) {
        output->temporary = scratch_new_name(folder);
        output->file = open(output->temporary->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    }
    if (output->file < 0)
        return -1;
    if (replaces)
        fchmod(output->file, old.st_mode & 0777);
    return fcntl(output->file, F_DUPFD_CLOEXEC, 0);
}

static void output_clear(Output *output) {
    if (output->target && output->file >= 0)
        close(output->file);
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

static bool give_name(int file, const char *path) {
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file);
    return linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* The old file must not give way to one whose bytes a power cut could still lose. Linux cannot link over a
 * file, so a replacement has a temporary name for the moment before its rename. */
static bool replace(Output *output) {
    if ((output->durable || access(output->target, F_OK) == 0) && fdatasync(output->file) != 0)
        return false;
    if (!output->temporary) {
        if (give_name(output->file, output->target))
            return true;
        g_autofree char *folder = g_path_get_dirname(output->target);
        output->temporary = scratch_new_name(folder);
        if (!give_name(output->file, output->temporary->path))
            return false;
    }
    return rename(output->temporary->path, output->target) == 0;
}

bool output_close(Output *output, GError **error) {
    int cause = fflush(output->stream) != 0 || ferror(output->stream) ? (errno ? errno : EIO) : 0;
    if (fclose(output->stream) != 0 && !cause)
        cause = errno;
    if (!cause && output->target && !replace(output))
        cause = errno;
    output_clear(output);
    return !cause || cause == EPIPE || refuse(output->name, cause, error);
}
