/* A table of printable text, and its layout in aligned columns within a terminal's width. Markdown and HTML
 * lay the same table out in their own ways. */
#ifndef CPROF_RENDER_GRID_H
#define CPROF_RENDER_GRID_H

#include "render/figure.h"
#include "render/shorten.h"

#include <stdio.h>

typedef enum { TONE_PLAIN, TONE_STRONG, TONE_FAINT, TONE_GOOD, TONE_BAD, TONE_WARM } Tone;

typedef enum {
    GRID_NUMBERS,
    GRID_TIMES, /* numbers that read best in their brief form */
    GRID_WORDS, /* cprof's own */
    GRID_CODE,  /* users' text, to be cut at its end */
    GRID_NAMES, /* users' names, to be shortened from within */
} GridKind;

/* The `drop` of a column that only gives another one's figure as a share, and so is the first to go. */
enum { DROP_FIRST = 9 };

typedef struct {
    GridKind kind;
    unsigned drop; /* as in Column */
} GridColumn;

typedef struct {
    const char *text;
    const char *brief; /* a count in three digits, or a name with a short path */
    Tone tone;
    uint16_t indent; /* how many bytes before a name are never shortened */
    bool verbatim;   /* in a column of names, text that is not one */
    bool is_name;    /* in a column of other text, a name */
} GridCell;

/* The first row holds the headings. */
typedef struct {
    GArray *columns; /* of GridColumn */
    GridCell *cells; /* row by row */
    size_t cell_count;
    size_t capacity;
    bool with_briefs;
    size_t least_text; /* the room that its users' text needs, if more than names do */
    GStringChunk *strings;
    GString *scratch;
} Grid;

Grid *grid_new(bool with_briefs);
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

/* All columns come before the first cell. */
void grid_add_column(Grid *grid, const char *heading, GridKind kind, unsigned drop);

/* These add the next cell, and give it until another is added. `text` is raw, and may be NULL. */
GridCell *grid_add_text(Grid *grid, const char *text, Tone tone);
/* The same for text that is printable already, which it empties. */
GridCell *grid_add_printable(Grid *grid, GString *text, Tone tone);
GridCell *grid_add_figure(Grid *grid, Value value, Style style, bool is_change);
/* Adds the cells of the old and new figures, the change and its percentage; outside a diff, just `now`. */
void grid_add_change(Grid *grid, bool is_diff, Value old, Value now, Value change, Style style);

static inline size_t grid_rows(const Grid *grid) {
    return grid->cell_count / grid->columns->len;
}

static inline GridCell *grid_cell(const Grid *grid, size_t row, size_t column) {
    return &grid->cells[row * grid->columns->len + column];
}

static inline const GridColumn *grid_column(const Grid *grid, size_t column) {
    return &g_array_index(grid->columns, GridColumn, column);
}

typedef struct {
    FILE *out;
    size_t width; /* 0 shortens nothing */
    bool color;
} Page;

/* To fit, it shortens names, then counts, and then leaves out columns and says so. */
void layout_grid(const Page *page, const Grid *grid);

/* A copy of a cell's `text` or `brief` of at most `width` columns. */
char *grid_shorten(const GridCell *cell, GridKind kind, const char *text, size_t width);

/* A caption in a margin, and raw text beside it that wraps at words. */
void layout_paragraph(const Page *page, const GridCell *caption, size_t margin, const char *raw, Tone tone);
void layout_note(const Page *page, bool problem, const char *text);

#endif
