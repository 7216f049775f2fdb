/* A view's rows as a grid, with each function's calls or source lines below it. */
#ifndef CPROF_RENDER_BODY_H
#define CPROF_RENDER_BODY_H

#include "model/view.h"
#include "render/grid.h"

Grid *body_grid(const View *view, bool with_briefs);

#endif
