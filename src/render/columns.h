/* The one description of a view's columns, from which every tabular format is written. */
#ifndef CPROF_RENDER_COLUMNS_H
#define CPROF_RENDER_COLUMNS_H

#include "render/figure.h"
#include "view/view.h"

typedef struct {
    Value value;
    const char *text; /* for STYLE_TEXT: raw, or NULL; valid until the next cell is read */
} Cell;

typedef struct Columns Columns;
typedef struct Column Column;

enum { PATH_DEPTH = 3 };

struct Column {
    const char *heading;
    const char *path[PATH_DEPTH]; /* its keys in JSON, outermost first */
    Cell (*get)(Columns *columns, const Column *column, const Row *row);
    Style style;
    unsigned drop; /* a narrow terminal drops the column with the highest first, and never one with 0 */
    const Measure *measure;
    Aspect aspect;
    bool inclusive;
    bool or_call; /* in a column of self costs, a call shows its inclusive cost */
    size_t field; /* an offset in Row, for a column that just copies one */
};

struct Columns {
    const View *view;
    GArray *list;  /* of Column */
    Value running; /* a cumulative column counts on its rows being read once, in order */
    GString *text;
    GStringChunk *headings;
};

/* Shares and other aids to reading. The row's name is left to the caller; see row_text.h. */
Columns *columns_for_people(const View *view);
/* Each part of the label, and exact figures. */
Columns *columns_for_machines(const View *view);
void columns_free(Columns *columns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Columns, columns_free)

static inline const Column *columns_at(const Columns *columns, size_t index) {
    return &g_array_index(columns->list, Column, index);
}

/* By Role. */
extern const char *const role_names[];

#endif
