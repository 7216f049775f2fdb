#include "view/listing.h"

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
        if (!file || line == 0) {
            g_array_append_val(listing, row);
            continue;
        }
        add_context(listing, &row.label, file, MAX(listed + 1, line - MIN(line, CONTEXT_LINES)), line - 1);
        row.text = line <= file->lines->len ? file->lines->pdata[line - 1] : NULL;
        g_array_append_val(listing, row);
        listed = line + CONTEXT_LINES;
        if (i + 1 < lines->len && row_at(lines, i + 1)->label.file == path)
            listed = MIN(listed, row_at(lines, i + 1)->label.line - 1);
        add_context(listing, &row.label, file, line + 1, listed);
    }
    return i;
}

/* The function's own file comes before the files that were inlined into it. */
static int own_file_first(const void *a, const void *b, void *own) {
    const Label *one = &((const Row *)a)->label;
    const Label *other = &((const Row *)b)->label;
    int order = (other->file == own) - (one->file == own);
    if (!order)
        order = g_strcmp0(one->file, other->file);
    return order ? order : (one->line > other->line) - (one->line < other->line);
}

void listing_fill(View *view, SourceLoader loader, Profiler *noted) {
    for (size_t i = 0; i < view->rows->len; i++) {
        Row *function = row_at(view->rows, i);
        if (!function->children)
            continue;
        g_array_sort_with_data(function->children, own_file_first, (void *)function->label.file);
        GArray *listing = rows_new_list(&view->grouped[SIDE_NOW]);
        for (size_t first = 0; first < function->children->len;) {
            const char *path = row_at(function->children, first)->label.file;
            const SourceFile *file = path ? loader.load(loader.context, path) : NULL;
            bool own = !function->label.file || path == function->label.file;
            if (file && file->state != SOURCE_FOUND && (own || file->state == SOURCE_NEWER))
                profiler_note(noted, "the source %s %s", path, source_state_warning(file->state));
            if (!file && own)
                profiler_note(noted,
                              "%s has no line information; build it with -g, or in Cargo with debug = true",
                              function->label.function);
            first = list_file(listing, function->children, first, file);
        }
        function->children = listing;
    }
}
