#include "render/grid.h"

#include "base/text.h"

#include <string.h>

Grid *grid_new(bool with_briefs) {
    Grid *grid = g_new(Grid, 1);
    *grid = (Grid){g_array_new(false, false, sizeof(GridColumn)), g_array_new(false, false, sizeof(GridCell)),
                   with_briefs, g_string_chunk_new(1 << 14), g_string_new(NULL)};
    return grid;
}

void grid_free(Grid *grid) {
    g_array_unref(grid->columns);
    g_array_unref(grid->cells);
    g_string_chunk_free(grid->strings);
    g_string_free(grid->scratch, true);
    g_free(grid);
}

static const char *take_scratch(Grid *grid) {
    const char *text =
        g_string_chunk_insert_len(grid->strings, grid->scratch->str, (gssize)grid->scratch->len);
    g_string_truncate(grid->scratch, 0);
    return text;
}

static GridCell *add_scratch(Grid *grid, Tone tone) {
    const char *text = take_scratch(grid);
    g_array_append_vals(grid->cells, &(GridCell){text, text, tone, false}, 1);
    return &g_array_index(grid->cells, GridCell, grid->cells->len - 1);
}

void grid_add_column(Grid *grid, const char *heading, GridKind kind, unsigned spare) {
    g_array_append_vals(grid->columns, &(GridColumn){kind, spare}, 1);
    GridCell *cell = grid_add_text(grid, heading, TONE_STRONG);
    if (kind == GRID_TIMES && g_str_has_suffix(cell->text, "_ns"))
        cell->brief = g_string_chunk_insert_len(grid->strings, cell->text,
                                                (gssize)(strlen(cell->text) - strlen("_ns")));
}

GridCell *grid_add_text(Grid *grid, const char *text, Tone tone) {
    text_append_printable(grid->scratch, text ? text : "");
    return add_scratch(grid, tone);
}

GridCell *grid_add_figure(Grid *grid, Value value, Style style, bool is_change) {
    unsigned flags = is_change ? FIGURE_SIGNED : 0;
    double number = value_as_real(value);
    figure_append(grid->scratch, value, style, flags);
    GridCell *cell = add_scratch(grid, number == 0  ? TONE_FAINT
                                       : !is_change ? TONE_PLAIN
                                       : number > 0 ? TONE_BAD
                                                    : TONE_GOOD);
    if (grid->with_briefs) {
        figure_append(grid->scratch, value, style, flags | FIGURE_BRIEF);
        cell->brief = take_scratch(grid);
    }
    return cell;
}
