#include "view/source.h"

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
    FOR_EACH_POINTER (const char, root, sources->roots)
        if (g_str_has_prefix(real, root) && !strstr(real + strlen(root) - 1, "/."))
            return true;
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

const SourceFile *sources_load(Sources *sources, const char *path) {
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

const char *source_state_warning(SourceState state) {
    static const char *const warnings[] = {
        [SOURCE_NEWER] = "is newer than the profile, so its lines may have moved",
        [SOURCE_MISSING] = "is missing; --source-dir names a folder to look in",
        [SOURCE_OUTSIDE] = "is hidden or outside the working folder; --source-dir allows a folder",
    };
    return warnings[state];
}

static void add_context(GArray *listing, const Label *like, const SourceFile *file, uint64_t first,
                        uint64_t last) {
    for (uint64_t line = first; line <= MIN(last, file->lines->len); line++) {
        Row row = {.label = *like, .text = file->lines->pdata[line - 1]};
        row.label.line = (uint32_t)line;
        g_array_append_val(listing, row);
    }
}

/* Lists the run of lines of one file that starts at `first`, and gives the index after it. */
static size_t list_file(GArray *listing, const GArray *lines, size_t first, const SourceFile *file) {
    const char *path = row_at(lines, first)->label.file;
    uint64_t listed = 0;
    size_t i = first;
    for (; i < lines->len && row_at(lines, i)->label.file == path; i++) {
        Row row = *row_at(lines, i);
        uint64_t line = row.label.line;
        if (!file || line == 0 || row.label.old_line) {
            g_array_append_val(listing, row);
            continue;
        }
        add_context(listing, &row.label, file, MAX(listed + 1, line - MIN(line, CONTEXT_LINES)), line - 1);
        row.text = line <= file->lines->len ? file->lines->pdata[line - 1] : NULL;
        g_array_append_val(listing, row);
        listed = line + CONTEXT_LINES;
        if (i + 1 < lines->len && row_at(lines, i + 1)->label.file == path &&
            !row_at(lines, i + 1)->label.old_line)
            listed = MIN(listed, row_at(lines, i + 1)->label.line - 1);
        add_context(listing, &row.label, file, line + 1, listed);
    }
    return i;
}

/* The function's own file comes before the files that were inlined into it, and lines that are gone come
 * last. */
static int own_file_first(const void *a, const void *b, void *own) {
    const Label *one = &((const Row *)a)->label;
    const Label *other = &((const Row *)b)->label;
    int order = (other->file == own) - (one->file == own);
    order = order ? order : g_strcmp0(one->file, other->file);
    order = order ? order : COMPARE(one->old_line, other->old_line);
    return order ? order : COMPARE(one->line, other->line);
}

void sources_annotate(Sources *sources, View *view) {
    FOR_EACH (Row, function, view->rows) {
        if (!function->children)
            continue;
        g_array_sort_with_data(function->children, own_file_first, (void *)function->label.file);
        GArray *listing = rows_new_list(&view->grouped[SIDE_NOW]);
        for (size_t first = 0; first < function->children->len;) {
            const char *path = row_at(function->children, first)->label.file;
            const SourceFile *file = path ? sources_load(sources, path) : NULL;
            bool own = !function->label.file || path == function->label.file;
            if (file && file->state != SOURCE_FOUND && (own || file->state == SOURCE_NEWER))
                view_note(view, false, "the source %s %s", path, source_state_warning(file->state));
            if (!file && own)
                view_note(view, false,
                          "%s has no line information; build it with -g, or in Cargo with debug = true",
                          function->label.function);
            first = list_file(listing, function->children, first, file);
        }
        function->children = listing;
    }
}
