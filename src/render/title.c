#include "render/title.h"

#include "base/text.h"
#include "render/figure.h"

#include <string.h>

static const char *place_of(const Label *label) {
    return label->file ? label->file : label->object;
}

static void add_places(GHashTable *paths, const GArray *rows) {
    for (size_t i = 0; rows && i < rows->len; i++) {
        const char *place = place_of(&row_at(rows, i)->label);
        if (place)
            g_hash_table_insert(paths, (char *)place, (char *)text_file_name(place));
    }
}

GHashTable *title_short_paths(const View *view) {
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);
    add_places(paths, view->rows);
    for (size_t i = 0; i < view->rows->len; i++)
        add_places(paths, row_at(view->rows, i)->children);
    for (bool lengthened = true; lengthened;) {
        lengthened = false;
        g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, paths);
        for (void *ending; g_hash_table_iter_next(&iterator, NULL, &ending);)
            g_hash_table_insert(shared, ending, GINT_TO_POINTER(g_hash_table_contains(shared, ending)));
        g_hash_table_iter_init(&iterator, paths);
        for (void *path, *ending; g_hash_table_iter_next(&iterator, &path, &ending);) {
            if (ending == path || !g_hash_table_lookup(shared, ending))
                continue;
            char *slash = memrchr(path, '/', (size_t)((char *)ending - (char *)path - 1));
            g_hash_table_iter_replace(&iterator, slash ? slash + 1 : path);
            lengthened = true;
        }
    }
    return paths;
}

static void append_name(GString *out, const char *name) {
    text_append_printable(out, name ? name : "???");
}

static void append_place(GString *out, const Label *label, GHashTable *short_paths) {
    const char *place = place_of(label);
    const char *ending = place && short_paths ? g_hash_table_lookup(short_paths, place) : NULL;
    append_name(out, ending ? ending : place);
    if (label->line)
        g_string_append_printf(out, ":%u", label->line);
}

static void append_rest(GString *out, const View *view) {
    const Query *query = view->query;
    bool filtered =
        query->focus || query->ignore || query->opcode || query->source || query->callers || query->callees;
    if (filtered || !view->hidden || view->profilers[SIDE_NOW]->unlisted) {
        g_string_append(out, filtered ? "(all others)" : "(not listed)");
        return;
    }
    g_string_append_c(out, '(');
    figure_append(out, value_count((int64_t)view->hidden), STYLE_COUNT, 0);
    g_string_append(out, view_is_diff(view) && query->changes_only && view->rows->len < query->rows
                             ? " unchanged)"
                             : " more)");
}

static void append_label(GString *out, const View *view, const Row *row, GHashTable *short_paths) {
    const Label *label = &row->label;
    Grouping by = view->query->by;
    if (view->profilers[SIDE_NOW]->kind == PROFILER_REGIONS) {
        append_name(out, label->function);
    } else if (by == BY_FILE || by == BY_OBJECT) {
        append_name(out, place_of(label));
    } else if (by == BY_THREAD || by == BY_PROCESS) {
        append_name(out, label->program);
    } else if (row->files > 1) {
        append_name(out, label->function);
        g_string_append_printf(out, " (%u files)", row->files);
    } else {
        append_place(out, label, short_paths);
        if (label->role == ROLE_LINE || (label->line && !label->function))
            return;
        g_string_append_c(out, label->line ? ' ' : ':');
        append_name(out, label->function);
    }
}

void title_append(GString *out, const View *view, const Row *row, GHashTable *short_paths) {
    Role role = row->label.role;
    if (role == ROLE_REST) {
        append_rest(out, view);
        return;
    }
    bool is_call = role == ROLE_CALLER || role == ROLE_CALLEE;
    if (is_call)
        g_string_append(out, role == ROLE_CALLER ? "<- " : "-> ");
    append_label(out, view, row, short_paths);
    if (is_call && !row->sides[SIDE_NOW].inclusive && !row->sides[SIDE_OLD].inclusive)
        g_string_append(out, " (recursive)");
}

const char *title_heading(const View *view) {
    return view->profilers[SIDE_NOW]->kind == PROFILER_REGIONS ? "Region"
                                                               : groupings[view->query->by].heading;
}
