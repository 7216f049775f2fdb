/* What people see as a row's name. */
#ifndef CPROF_RENDER_TITLE_H
#define CPROF_RENDER_TITLE_H

#include "view/view.h"

/* Maps each path of the rows shown to its shortest ending that no other has. */
GHashTable *title_short_paths(const View *view);

/* Appends printable text. `short_paths` may be NULL, for whole paths. */
void title_append(GString *out, const View *view, const Row *row, GHashTable *short_paths);

/* The heading of the column of names. */
const char *title_heading(const View *view);

#endif
