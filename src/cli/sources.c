#include "cli/sources.h"

#include "base/input.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 64 << 20 };

struct Sources {
    GPtrArray *roots; /* real paths, each ending in a slash */
    unsigned named;   /* how many of them the user named; the working folder follows */
    bool confined;
    int64_t taken;
    GHashTable *files;
};

static void source_file_free(void *data) {
    SourceFile *file = data;
    g_ptr_array_unref(file->lines);
    g_free(file->text);
    g_free(file);
}

static void add_root(Sources *sources, const char *folder) {
    g_autofree char *real = realpath(folder, NULL);
    if (real)
        g_ptr_array_add(sources->roots, g_strconcat(real, strcmp(real, "/") == 0 ? "" : "/", NULL));
}

Sources *sources_new(const GPtrArray *folders, bool confined, int64_t taken) {
    Sources *sources = g_new(Sources, 1);
    *sources = (Sources){g_ptr_array_new_with_free_func(g_free), 0, confined, taken,
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_file_free)};
    for (unsigned i = 0; i < folders->len; i++)
        add_root(sources, folders->pdata[i]);
    sources->named = sources->roots->len;
    add_root(sources, ".");
    return sources;
}

void sources_free(Sources *sources) {
    g_ptr_array_unref(sources->roots);
    g_hash_table_unref(sources->files);
    g_free(sources);
}

/* Hidden files and folders hold keys and tokens more often than code. */
static bool is_allowed(const Sources *sources, const char *real) {
    for (unsigned i = 0; i < sources->roots->len; i++) {
        const char *root = sources->roots->pdata[i];
        if (g_str_has_prefix(real, root) && !strstr(real + strlen(root) - 1, "/."))
            return true;
    }
    return !sources->confined;
}

static bool try_path(const Sources *sources, const char *path, SourceFile *file) {
    g_autofree char *real = realpath(path, NULL);
    struct stat status;
    if (!real || stat(real, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_SOURCE_BYTES)
        return false;
    if (!is_allowed(sources, real)) {
        file->state = SOURCE_OUTSIDE;
        return false;
    }
    if (!g_file_get_contents(real, &file->text, NULL, NULL))
        return false;
    int64_t modified = modified_at(&status);
    file->state = sources->taken && modified > sources->taken ? SOURCE_NEWER : SOURCE_FOUND;
    return true;
}

static bool find(const Sources *sources, const char *path, SourceFile *file) {
    if (try_path(sources, path, file))
        return true;
    /* A library's malloc.c must not find the user's own, so only folders that the user names are searched. */
    for (const char *ending = path; ending; ending = strchr(ending + 1, '/')) {
        for (unsigned i = 0; i < sources->named; i++) {
            g_autofree char *candidate = g_build_filename(sources->roots->pdata[i], ending, NULL);
            if (try_path(sources, candidate, file))
                return true;
        }
    }
    return false;
}

const SourceFile *sources_load(void *context, const char *path) {
    Sources *sources = context;
    SourceFile *file = g_hash_table_lookup(sources->files, path);
    if (file)
        return file;
    file = g_new0(SourceFile, 1);
    file->state = SOURCE_MISSING;
    file->lines = g_ptr_array_new();
    g_hash_table_insert(sources->files, g_strdup(path), file);
    if (!find(sources, path, file))
        return file;
    char *rest = g_str_has_prefix(file->text, "\xef\xbb\xbf") ? file->text + 3 : file->text;
    while (rest && *rest)
        g_ptr_array_add(file->lines, g_strchomp(strsep(&rest, "\n")));
    return file;
}
