#include "render/body.h"

#include "base/text.h"
#include "render/columns.h"
#include "render/title.h"

typedef struct {
    const View *view;
    Grid *grid;
    Sheet *sheet;
    GHashTable *short_paths;
    GString *text;
    bool marks; /* there is a column that marks new and vanished rows */
} Body;

static Tone heat_of(const Body *body, const Row *row) {
    const View *view = body->view;
    if (view_is_diff(view) || row->label.role == ROLE_REST || !view->sort.sides[SIDE_NOW]->additive)
        return TONE_PLAIN;
    double share =
        value_as_real(value_percent(row_value(row, &view->sort, ASPECT_NOW, view->query->inclusive),
                                    row_value(&view->total, &view->sort, ASPECT_NOW, false)));
    return share >= 20 ? TONE_BAD : share >= 5 ? TONE_WARM : TONE_PLAIN;
}

static void add_figures(Body *body, const Row *row) {
    for (size_t i = 0; i < body->sheet->columns->len; i++) {
        const Column *column = sheet_column(body->sheet, i);
        Cell cell = row ? column->get(body->sheet, column, row) : (Cell){0};
        GridCell *added = column->style == STYLE_TEXT ? grid_add_text(body->grid, cell.text, TONE_PLAIN)
                                                      : grid_add_figure(body->grid, cell.value, column->style,
                                                                        column->aspect == ASPECT_DELTA);
        if (row && column->style == STYLE_SHARE && sheet_column(body->sheet, i - 1)->style != STYLE_SHARE)
            added->tone = heat_of(body, row);
        if (row && row->label.role == ROLE_REST)
            added->tone = TONE_FAINT;
    }
    if (body->marks)
        grid_add_text(body->grid, row ? row_presence(row) : NULL, TONE_WARM);
}

static void add_title(Body *body, const Row *row, Tone tone) {
    g_string_truncate(body->text, 0);
    title_append(body->text, body->view, row, NULL);
    GridCell *cell = grid_add_text(body->grid, body->text->str, tone);
    if (!body->short_paths)
        return;
    g_string_truncate(body->text, 0);
    title_append(body->text, body->view, row, body->short_paths);
    cell->brief = g_string_chunk_insert(body->grid->strings, body->text->str);
}

static void add_aside(Body *body, const char *text) {
    add_figures(body, NULL);
    grid_add_text(body->grid, text, TONE_FAINT)->verbatim = true;
}

static void add_source_line(Body *body, const Row *line, const Row *previous, const Row *function) {
    enum { TAB_WIDTH = 4 };
    if (line->label.file != (previous ? previous : function)->label.file) {
        Row file = {.label = {.file = line->label.file, .role = ROLE_LINE}};
        add_figures(body, NULL);
        add_title(body, &file, TONE_FAINT);
    } else if (previous && previous->text && line->label.line > previous->label.line + 1) {
        add_aside(body, "    ⋮");
    }
    add_figures(body, line);
    g_string_printf(body->text, line->label.line ? "%5u  " : "    ?  ", line->label.line);
    size_t margin = body->text->len;
    for (const char *at = line->text; at && *at; at++) {
        g_string_append_c(body->text, *at == '\t' ? ' ' : *at);
        while (*at == '\t' && (body->text->len - margin) % TAB_WIDTH)
            g_string_append_c(body->text, ' ');
    }
    bool context = !row_is_in(line, SIDE_NOW) && !row_is_in(line, SIDE_OLD);
    grid_add_text(body->grid, g_strchomp(body->text->str), context ? TONE_FAINT : heat_of(body, line))
        ->verbatim = true;
}

static void add_row(Body *body, const Row *row) {
    add_figures(body, row);
    add_title(body, row,
              row->children                  ? TONE_STRONG
              : row->label.role == ROLE_REST ? TONE_FAINT
                                             : TONE_PLAIN);
    for (size_t i = 0; row->children && i < row->children->len; i++) {
        const Row *child = row_at(row->children, i);
        if (child->label.role == ROLE_LINE) {
            add_source_line(body, child, i ? child - 1 : NULL, row);
        } else {
            add_figures(body, child);
            add_title(body, child, TONE_PLAIN);
        }
    }
}

static bool has_rest(const View *view) {
    /* What inclusive costs leave of the total is not a cost of anything. */
    if (view->query->inclusive)
        return view->hidden > 0;
    bool left = false;
    for (Side side = 0; side < SIDE_COUNT && view->profilers[side]; side++)
        left |= !counts_are_zero(view->rest_costs[side], profiler_width(view->profilers[side]));
    return view->hidden || left;
}

Grid *body_grid(const View *view, bool with_briefs) {
    g_autoptr(Sheet) sheet = sheet_for_people(view);
    g_autoptr(GHashTable) short_paths = with_briefs ? title_short_paths(view) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    Body body = {view, grid_new(with_briefs), sheet, short_paths, text, false};
    for (size_t i = 0; view_is_diff(view) && i < view->rows->len; i++)
        body.marks |= row_presence(row_at(view->rows, i)) || row_at(view->rows, i)->children;
    for (size_t i = 0; i < sheet->columns->len; i++) {
        const Column *column = sheet_column(sheet, i);
        grid_add_column(body.grid, column->heading,
                        column->style == STYLE_TEXT   ? GRID_CODE
                        : column->style == STYLE_TIME ? GRID_TIMES
                                                      : GRID_NUMBERS,
                        column->spare);
    }
    if (body.marks)
        grid_add_column(body.grid, "", GRID_WORDS, 0);
    grid_add_column(body.grid, title_heading(view), GRID_NAMES, 0);
    for (size_t i = 0; i < view->rows->len; i++) {
        if (i && row_at(view->rows, i - 1)->children)
            add_aside(&body, "");
        rows_prefetch(view->rows, i);
        add_row(&body, row_at(view->rows, i));
    }
    if (has_rest(view))
        add_row(&body, &view->rest);
    return body.grid;
}
