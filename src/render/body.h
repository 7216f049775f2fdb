/* A view's rows as a grid, with each function's calls or source lines below it. */
#ifndef CPROF_RENDER_BODY_H
#define CPROF_RENDER_BODY_H

#include "render/grid.h"
#include "view/view.h"

Grid *body_grid(const View *view, bool with_briefs);

#endif
