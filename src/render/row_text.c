#include "render/row_text.h"

#include "base/text.h"
#include "render/columns.h"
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

/* Maps each path of the rows shown to its shortest ending that no other has. */
static GHashTable *title_short_paths(const View *view) {
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);
    add_places(paths, view->rows);
    FOR_EACH (const Row, row, view->rows)
        add_places(paths, row->children);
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
    if (label->old_line)
        g_string_append_printf(out, ":(old %u)", label->line);
    else if (label->line)
        figure_append(g_string_append_c(out, ':'), value_count(label->line), STYLE_EXACT, 0);
}

static void append_rest(GString *out, const View *view, const Row *row) {
    const Query *query = view->query;
    if (row->hidden) {
        g_string_append_printf(out, "(%u more)", row->hidden);
        return;
    }
    bool filtered =
        query->focus || query->ignore || query->opcode || query->source || query->callers || query->callees;
    if (query->by == BY_REGION && !filtered) {
        g_string_append(out, view->hidden ? "(outside these regions)" : "(outside all regions)");
        return;
    }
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
    if (view->profilers[SIDE_NOW]->kind == PROFILER_REGIONS || label->form == FORM_FOLDED ||
        view->query->tree || (view->query->source && row_is_call(row))) {
        append_name(out, label->function);
    } else if (by == BY_REGION) {
        append_name(out, label->region);
    } else if (by == BY_DATA) {
        append_name(out, row->text);
        if (label->kind == DATUM_GLOBAL && !object_is_own(label->object)) {
            append_name(g_string_append(out, " ("), text_file_name(label->object));
            g_string_append_c(out, ')');
        }
    } else if (by == BY_FILE || by == BY_OBJECT) {
        append_name(out, place_of(label));
    } else if (by == BY_THREAD || by == BY_PROCESS) {
        append_name(out, label->program);
    } else if (row->files > 1) {
        append_name(out, label->function);
        g_string_append_printf(out, " (%u files)", row->files);
    } else {
        append_place(out, label, short_paths);
        bool shared = by == BY_LINE && row->text;
        if (label->role == ROLE_LINE || (label->line && !label->function && !shared))
            return;
        g_string_append_c(out, label->line ? ' ' : ':');
        append_name(out, shared ? row->text : label->function);
        g_string_append(out, shared ? " (and others)" : "");
    }
}

void title_append(GString *out, const View *view, const Row *row, GHashTable *short_paths) {
    Role role = row->label.role;
    if (role == ROLE_REST) {
        append_rest(out, view, row);
        return;
    }
    bool is_call = row_is_call(row);
    if (is_call)
        g_string_append(out, role == ROLE_CALLER ? "<- " : "-> ");
    append_label(out, view, row, short_paths);
    if (row->label.form == FORM_INLINED)
        g_string_append(out, " (inlined)");
    if (is_call && !row->sides[SIDE_NOW].inclusive && !row->sides[SIDE_OLD].inclusive)
        g_string_append(out, " (recursive)");
}

/* The heading of the column of names. */
static const char *title_heading(const View *view) {
    if (view->query->tree)
        return view->query->callers ? "Function, then its callers" : "Call tree";
    return view->profilers[SIDE_NOW]->kind == PROFILER_REGIONS ? "Region"
                                                               : groupings[view->query->by].heading;
}

typedef struct {
    const View *view;
    Grid *grid;
    Columns *columns;
    GHashTable *short_paths;
    GString *text;
    GString *indent;  /* what comes before the next title */
    GByteArray *open; /* for each depth of a tree, whether more nodes follow under the same parent */
    bool marks;       /* there is a column that marks new and vanished rows */
} RowWriter;

static Tone heat_of(const RowWriter *writer, const Row *row) {
    const View *view = writer->view;
    if (view_is_diff(view) || row->label.role == ROLE_REST || !view->sort.sides[SIDE_NOW]->additive)
        return TONE_PLAIN;
    double share = value_as_real(
        value_percent(row_value(row, &view->sort, ASPECT_NOW, view->query->inclusive || view->query->source),
                      row_value(&view->total, &view->sort, ASPECT_NOW, false)));
    return share >= 20 ? TONE_BAD : share >= 5 ? TONE_WARM : TONE_PLAIN;
}

static void add_figures(RowWriter *writer, const Row *row) {
    for (size_t i = 0; i < writer->columns->list->len; i++) {
        const Column *column = columns_at(writer->columns, i);
        Cell cell = row ? column->get(writer->columns, column, row) : (Cell){0};
        GridCell *added =
            column->style == STYLE_TEXT
                ? grid_add_text(writer->grid, cell.text, TONE_PLAIN)
                : grid_add_figure(writer->grid, cell.value, column->style, column->aspect == ASPECT_DELTA);
        if (row && column->style == STYLE_SHARE && columns_at(writer->columns, i - 1)->style != STYLE_SHARE)
            added->tone = heat_of(writer, row);
        if (row && row->label.role == ROLE_REST)
            added->tone = TONE_FAINT;
    }
    if (writer->marks)
        grid_add_text(writer->grid, row && !row->hidden ? row_presence(row) : NULL, TONE_WARM);
}

static void add_title(RowWriter *writer, const Row *row, Tone tone) {
    uint16_t indent = (uint16_t)writer->indent->len;
    title_append(writer->indent, writer->view, row, writer->short_paths);
    grid_add_printable(writer->grid, writer->indent, tone)->indent = indent;
}

/* Draws the branches that lead to a tree's node. Past the deepest indent, a number gives the depth. */
static void indent_node(RowWriter *writer, const Row *row) {
    uint32_t deepest = writer->short_paths ? 12 : 100;
    g_byte_array_set_size(writer->open, row->depth + 1)->data[row->depth] = !row->is_last;
    for (uint32_t depth = 1; depth <= MIN(row->depth, deepest); depth++) {
        bool open = writer->open->data[depth];
        g_string_append(writer->indent, depth == row->depth ? (open ? "├ " : "└ ") : open ? "│ " : "  ");
    }
    if (row->depth > deepest)
        g_string_append_printf(writer->indent, "[%u] ", row->depth);
}

static void add_aside(RowWriter *writer, const char *text) {
    add_figures(writer, NULL);
    grid_add_text(writer->grid, text, TONE_FAINT)->verbatim = true;
}

static void add_source_line(RowWriter *writer, const Row *line, const Row *previous, const Row *function) {
    enum { TAB_WIDTH = 4 };
    if (line->label.file != (previous ? previous : function)->label.file) {
        Row file = {.label = {.file = line->label.file, .role = ROLE_LINE}};
        add_figures(writer, NULL);
        add_title(writer, &file, TONE_FAINT);
    } else if (previous && previous->text && !line->label.old_line &&
               line->label.line > previous->label.line + 1) {
        add_aside(writer, "    ⋮");
    }
    add_figures(writer, line);
    g_string_printf(writer->text,
                    line->label.old_line ? "    -  (old line %u)"
                    : line->label.line   ? "%5u  "
                                         : "    ?  ",
                    line->label.line);
    size_t margin = writer->text->len;
    for (const char *at = line->text; at && *at; at++) {
        g_string_append_c(writer->text, *at == '\t' ? ' ' : *at);
        while (*at == '\t' && (writer->text->len - margin) % TAB_WIDTH)
            g_string_append_c(writer->text, ' ');
    }
    bool context = !row_is_in(line, SIDE_NOW) && !row_is_in(line, SIDE_OLD);
    grid_add_text(writer->grid, g_strchomp(writer->text->str), context ? TONE_FAINT : heat_of(writer, line))
        ->verbatim = true;
    for (size_t i = 0; line->children && i < line->children->len; i++) {
        add_figures(writer, row_at(line->children, i));
        g_string_assign(writer->indent, "       ");
        add_title(writer, row_at(line->children, i), heat_of(writer, row_at(line->children, i)));
    }
}

static void add_row(RowWriter *writer, const Row *row) {
    indent_node(writer, row);
    add_figures(writer, row);
    add_title(writer, row,
              row->children                  ? TONE_STRONG
              : row->label.role == ROLE_REST ? TONE_FAINT
                                             : TONE_PLAIN);
    for (size_t i = 0; row->children && i < row->children->len; i++) {
        const Row *child = row_at(row->children, i);
        if (child->label.role == ROLE_LINE) {
            add_source_line(writer, child, i ? child - 1 : NULL, row);
        } else {
            add_figures(writer, child);
            add_title(writer, child, TONE_PLAIN);
        }
    }
}

static bool has_rest(const View *view) {
    /* What inclusive costs leave of the total is not a cost of anything. */
    if (view->query->inclusive)
        return view->hidden > 0;
    bool left = false;
    FOR_EACH_SIDE (side, view)
        left |= !counts_are_zero(view->rest_costs[side], profiler_width(view->profilers[side]));
    return view->hidden || left;
}

Grid *rows_grid(const View *view, bool with_briefs) {
    g_autoptr(Columns) columns = columns_for_people(view);
    g_autoptr(GHashTable) short_paths = with_briefs ? title_short_paths(view) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) indent = g_string_new(NULL);
    g_autoptr(GByteArray) open = g_byte_array_new();
    RowWriter writer = {view, grid_new(with_briefs), columns, short_paths, text, indent, open, false};
    writer.grid->least_text = view->query->source                         ? 52
                              : view->query->tree || view->query->of_data ? 44
                              : view->query->inlined                      ? 38
                              : view->query->inclusive                    ? 28
                                                                          : 0;
    for (size_t i = 0; view_is_diff(view) && i < view->rows->len; i++)
        writer.marks |= row_presence(row_at(view->rows, i)) || row_at(view->rows, i)->children;
    for (size_t i = 0; i < columns->list->len; i++) {
        const Column *column = columns_at(columns, i);
        grid_add_column(writer.grid, column->heading,
                        column->style == STYLE_TEXT   ? GRID_CODE
                        : column->style == STYLE_TIME ? GRID_TIMES
                                                      : GRID_NUMBERS,
                        column->drop);
    }
    if (writer.marks)
        grid_add_column(writer.grid, "", GRID_WORDS, 0);
    grid_add_column(writer.grid, title_heading(view), GRID_NAMES, 0);
    for (size_t i = 0; i < view->rows->len; i++) {
        if (i && row_at(view->rows, i - 1)->children)
            add_aside(&writer, "");
        add_row(&writer, row_at(view->rows, i));
    }
    if (has_rest(view))
        add_row(&writer, &view->rest);
    return writer.grid;
}
