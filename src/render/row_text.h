/* A view's rows as people read them: the title of each, and a grid of them all. */
#ifndef CPROF_RENDER_ROW_TEXT_H
#define CPROF_RENDER_ROW_TEXT_H

#include "render/grid.h"
#include "view/view.h"

/* Appends printable text. `short_paths` maps paths to the endings to show; NULL shows them whole. */
void title_append(GString *out, const View *view, const Row *row, GHashTable *short_paths);

/* Each function has its calls or source lines below it. */
Grid *rows_grid(const View *view, bool with_briefs);

#endif
