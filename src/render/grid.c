#include "render/grid.h"

#include "base/text.h"

#include <string.h>

Grid *grid_new(bool with_briefs) {
    Grid *grid = g_new(Grid, 1);
    *grid = (Grid){.columns = g_array_new(false, false, sizeof(GridColumn)),
                   .with_briefs = with_briefs,
                   .strings = g_string_chunk_new(1 << 14),
                   .scratch = g_string_new(NULL)};
    return grid;
}

void grid_free(Grid *grid) {
    g_array_unref(grid->columns);
    g_free(grid->cells);
    g_string_chunk_free(grid->strings);
    g_string_free(grid->scratch, true);
    g_free(grid);
}

/* Empties the text. */
static const char *take_text(Grid *grid, GString *text) {
    const char *kept = g_string_chunk_insert_len(grid->strings, text->str, (gssize)text->len);
    g_string_truncate(text, 0);
    return kept;
}

static GridCell *add_cell(Grid *grid, const char *text, Tone tone) {
    if (grid->cell_count == grid->capacity) {
        grid->capacity = 2 * grid->capacity + 64;
        grid->cells = g_renew(GridCell, grid->cells, grid->capacity);
    }
    grid->cells[grid->cell_count] = (GridCell){.text = text, .brief = text, .tone = tone};
    return &grid->cells[grid->cell_count++];
}

GridCell *grid_add_printable(Grid *grid, GString *text, Tone tone) {
    return add_cell(grid, take_text(grid, text), tone);
}

void grid_add_column(Grid *grid, const char *heading, GridKind kind, unsigned drop) {
    g_array_append_vals(grid->columns, &(GridColumn){kind, drop}, 1);
    GridCell *cell = grid_add_text(grid, heading, TONE_STRONG);
    if (kind == GRID_TIMES && g_str_has_suffix(cell->text, "_ns"))
        cell->brief = g_string_chunk_insert_len(grid->strings, cell->text,
                                                (gssize)(strlen(cell->text) - strlen("_ns")));
    /* In a narrow table the first heading says it for all. */
    if (grid->columns->len > 1 && g_str_has_suffix(cell->text, " incl."))
        cell->brief = g_string_chunk_insert_len(grid->strings, cell->text,
                                                (gssize)(strlen(cell->text) - strlen(" incl.")));
}

GridCell *grid_add_text(Grid *grid, const char *text, Tone tone) {
    text_append_printable(grid->scratch, text ? text : "");
    return grid_add_printable(grid, grid->scratch, tone);
}

GridCell *grid_add_figure(Grid *grid, Value value, Style style, bool is_change) {
    /* Most figures of a long list are one of these two. */
    if (style == STYLE_COUNT && value.kind == VALUE_COUNT && value.count == 0)
        return add_cell(grid, "0", TONE_FAINT);
    if (style == STYLE_SHARE && !is_change && value.kind == VALUE_REAL && value.real > 0 &&
        value.real < 0.049)
        return add_cell(grid, "0.0%", TONE_PLAIN);
    unsigned flags = is_change ? FIGURE_SIGNED : 0;
    double number = value_as_real(value);
    figure_append(grid->scratch, value, style, flags);
    GridCell *cell = grid_add_printable(grid, grid->scratch,
                                        number == 0  ? TONE_FAINT
                                        : !is_change ? TONE_PLAIN
                                        : number > 0 ? TONE_BAD
                                                     : TONE_GOOD);
    if (grid->with_briefs && (ABS(number) >= 1000 || style == STYLE_TIME)) {
        figure_append(grid->scratch, value, style, flags | FIGURE_BRIEF);
        cell->brief = take_text(grid, grid->scratch);
    }
    return cell;
}

void grid_add_change(Grid *grid, bool is_diff, Value old, Value now, Value change, Style style) {
    if (is_diff)
        grid_add_figure(grid, old, style, false);
    grid_add_figure(grid, now, style, false);
    if (is_diff) {
        grid_add_figure(grid, change, style, true);
        grid_add_figure(grid, value_percent(change, old), STYLE_RATE, true);
    }
}

enum {
    /* Users' text gets this much room before counts are shortened, and this much before columns go. */
    AMPLE_TEXT = 28,
    SCANT_TEXT = 18,
    NARROWEST_TEXT = 6,
    /* In a pipe, longer code stands out of its column, and does not widen every other line. */
    WIDEST_ALIGNED_CODE = 60,
};

typedef struct {
    const Page *page;
    const Grid *grid;
    size_t count;
    size_t *widths; /* 0 for a column that is left out */
    size_t gap;
    bool brief_counts;
} Layout;

static void append_toned(GString *line, const char *text, Tone tone, bool color) {
    static const char *const codes[] = {
        [TONE_STRONG] = "1", [TONE_FAINT] = "2", [TONE_GOOD] = "32", [TONE_BAD] = "31", [TONE_WARM] = "33"};
    if (color && tone != TONE_PLAIN && *text)
        g_string_append_printf(line, "\033[%sm%s\033[0m", codes[tone], text);
    else
        text_append(line, text);
}

static void append_spaces(GString *line, size_t count) {
    static const char spaces[] = "                                ";
    for (; count > strlen(spaces); count -= strlen(spaces))
        text_append(line, spaces);
    text_append_bytes(line, spaces, count);
}

static void print_line(FILE *out, GString *line) {
    while (line->len && line->str[line->len - 1] == ' ')
        g_string_truncate(line, line->len - 1);
    g_string_append_c(line, '\n');
    fwrite(line->str, 1, line->len, out);
    g_string_truncate(line, 0);
}

static bool is_elastic(const Layout *layout, size_t column) {
    return grid_column(layout->grid, column)->kind >= GRID_CODE;
}

static const char *text_of(const Layout *layout, size_t row, size_t column) {
    const GridCell *cell = grid_cell(layout->grid, row, column);
    bool brief = grid_column(layout->grid, column)->kind != GRID_NUMBERS || layout->brief_counts;
    return layout->page->width && brief ? cell->brief : cell->text;
}

static void measure(Layout *layout) {
    memset(layout->widths, 0, layout->count * sizeof(size_t));
    for (size_t row = 0; row < grid_rows(layout->grid); row++) {
        for (size_t column = 0; column < layout->count; column++) {
            size_t width = text_width(text_of(layout, row, column));
            if (!layout->page->width && grid_column(layout->grid, column)->kind == GRID_CODE)
                width = MIN(width, WIDEST_ALIGNED_CODE);
            layout->widths[column] = MAX(layout->widths[column], width);
        }
    }
}

/* The width of a line if users' text is cut at `most`. */
static size_t line_width(const Layout *layout, size_t most) {
    size_t total = 0;
    for (size_t column = 0; column < layout->count; column++)
        if (layout->widths[column])
            total += (total ? layout->gap : 0) +
                     MIN(layout->widths[column], is_elastic(layout, column) ? most : SIZE_MAX);
    return total;
}

/* Leaves out the column with the highest `drop`, if that is at least `least`. */
static bool drop_column(Layout *layout, unsigned least, GString *dropped) {
    size_t chosen = 0;
    unsigned highest = 0;
    for (size_t column = 0; column < layout->count; column++) {
        unsigned drop = layout->widths[column] ? grid_column(layout->grid, column)->drop : 0;
        if (drop >= highest) {
            highest = drop;
            chosen = column;
        }
    }
    if (highest < least)
        return false;
    layout->widths[chosen] = 0;
    const char *heading = text_of(layout, 0, chosen);
    if (!strchr(heading, '%')) {
        g_string_prepend(dropped, dropped->len ? ", " : "");
        g_string_prepend(dropped, heading);
    }
    return true;
}

static void fit(Layout *layout, GString *dropped) {
    size_t width = layout->page->width;
    size_t least = MIN(layout->grid->least_text, width * 2 / 3);
    size_t ample = MAX(AMPLE_TEXT, least);
    if (line_width(layout, ample) > width) {
        layout->brief_counts = true;
        measure(layout);
    }
    if (line_width(layout, ample) > width)
        layout->gap = 1;
    while (line_width(layout, ample) > width && drop_column(layout, DROP_FIRST, dropped))
        continue;
    while (line_width(layout, MAX(SCANT_TEXT, least)) > width && drop_column(layout, 1, dropped))
        continue;
    size_t most = width;
    while (most > NARROWEST_TEXT && line_width(layout, most) > width)
        most--;
    for (size_t column = 0; column < layout->count; column++)
        if (is_elastic(layout, column))
            layout->widths[column] = MIN(layout->widths[column], most);
}

char *grid_shorten(const GridCell *cell, GridKind kind, const char *text, size_t width) {
    if (strlen(text) <= width)
        return g_strdup(text);
    g_autofree char *indent = g_strndup(text, cell->indent);
    if ((kind != GRID_NAMES && !cell->is_name) || cell->verbatim || text_width(indent) >= width)
        return shorten_end(text, width);
    g_autofree char *name = shorten_name(text + cell->indent, width - text_width(indent));
    return g_strconcat(indent, name, NULL);
}

static void append_cell(const Layout *layout, size_t row, size_t column, GString *line) {
    const GridCell *cell = grid_cell(layout->grid, row, column);
    GridKind kind = grid_column(layout->grid, column)->kind;
    const char *text = text_of(layout, row, column);
    size_t width = text_width(text);
    size_t room = layout->page->width ? layout->widths[column] : MAX(layout->widths[column], width);
    g_autofree char *shortened = NULL;
    if (width > room) {
        shortened = grid_shorten(cell, kind, text, room);
        text = shortened;
        width = text_width(text);
    }
    bool right = kind == GRID_NUMBERS || kind == GRID_TIMES;
    append_spaces(line, right ? room - width : 0);
    append_toned(line, text, cell->tone, layout->page->color);
    if (column + 1 < layout->count)
        append_spaces(line, (right ? 0 : room - width) + layout->gap);
}

void layout_grid(const Page *page, const Grid *grid) {
    g_autofree size_t *widths = g_new(size_t, grid->columns->len);
    g_autoptr(GString) dropped = g_string_new(NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    Layout layout = {page, grid, grid->columns->len, widths, 2, false};
    measure(&layout);
    if (page->width)
        fit(&layout, dropped);
    for (size_t row = 0; row < grid_rows(grid); row++) {
        for (size_t column = 0; column < layout.count; column++)
            if (widths[column])
                append_cell(&layout, row, column, line);
        print_line(page->out, line);
    }
    if (dropped->len)
        layout_paragraph(page, &(GridCell){.text = "no room for", .tone = TONE_FAINT}, strlen("no room for "),
                         dropped->str, TONE_FAINT);
}

void layout_paragraph(const Page *page, const GridCell *caption, size_t margin, const char *raw, Tone tone) {
    g_autofree char *printable = text_printable(raw);
    const char *text = printable;
    g_autoptr(GString) line = g_string_new(NULL);
    append_toned(line, caption->text, caption->tone, page->color);
    append_spaces(line, margin - text_width(caption->text));
    size_t room = page->width ? MAX(page->width, margin + NARROWEST_TEXT) - margin : SIZE_MAX;
    do {
        const char *end = text_fitting_start(text, room);
        const char *space = *end ? memrchr(text, ' ', (size_t)(end - text) + 1) : NULL;
        g_autofree char *part = g_strndup(text, (size_t)((space ? space : end) - text));
        append_toned(line, part, tone, page->color);
        print_line(page->out, line);
        append_spaces(line, margin);
        text = space ? space + 1 : end;
    } while (*text);
}

void layout_note(const Page *page, bool problem, const char *text) {
    GridCell caption = {.text = problem ? "problem:" : "note:", .tone = problem ? TONE_BAD : TONE_WARM};
    layout_paragraph(page, &caption, strlen(caption.text) + 1, text, TONE_PLAIN);
}
