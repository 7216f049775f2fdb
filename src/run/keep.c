#include "run/keep.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

bool keep_prepare(const char *folder, GError **error) {
    return (g_mkdir_with_parents(folder, 0777) == 0 && access(folder, W_OK | X_OK) == 0) ||
           REFUSE(error, "cannot keep files in %s: %s", folder, g_strerror(errno));
}

/* The files hold the program's arguments, so like Valgrind's own they are for the user alone. */
static bool copy_file(const char *from, const char *to) {
    int target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (target < 0)
        return false;
    int source = open(from, O_RDONLY | O_CLOEXEC);
    ssize_t count;
    while ((count = sendfile(target, source, NULL, 1 << 30)) > 0)
        continue;
    int cause = errno;
    close(source);
    if (close(target) == 0 && count == 0)
        return true;
    unlink(to);
    errno = count < 0 ? cause : EIO;
    return false;
}

bool keep_dumps(const Survey *survey, const char *folder, const char *tool, GError **error) {
    unsigned number = 0;
    for (unsigned i = 0; i < survey->dumps->len; i++) {
        const Dump *dump = &g_array_index(survey->dumps, Dump, i);
        if (i && dump->process != dump[-1].process)
            number = 0;
        for (bool copied = false; !copied; number++) {
            g_autofree char *suffix = number ? g_strdup_printf(".%u", number) : g_strdup("");
            g_autofree char *path = g_strdup_printf("%s/%s.out.%u%s", folder, tool, dump->process, suffix);
            copied = copy_file(dump->path, path);
            if (!copied && errno != EEXIST)
                return REFUSE(error, "cannot write %s: %s", path, g_strerror(errno));
        }
    }
    return true;
}
