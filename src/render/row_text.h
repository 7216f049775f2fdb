/* A view's rows as people read them: the title of each, and a grid of them all. */
#ifndef CPROF_RENDER_ROW_TEXT_H
#define CPROF_RENDER_ROW_TEXT_H

#include "render/grid.h"
#include "view/view.h"

/* Maps each path of the rows shown to its shortest ending that no other has. */
GHashTable *title_short_paths(const View *view);

/* Appends printable text. `short_paths` may be NULL, for whole paths. */
void title_append(GString *out, const View *view, const Row *row, GHashTable *short_paths);

/* The heading of the column of names. */
const char *title_heading(const View *view);

/* Each function has its calls or source lines below it. */
Grid *rows_grid(const View *view, bool with_briefs);

#endif
