/* --tree: the recorded stacks as a call tree, from the top or from the functions of --callers upward. */
#ifndef CPROF_VIEW_TREE_H
#define CPROF_VIEW_TREE_H

#include "view/view.h"

/* Replaces the rows of a view whose query asks for a tree with the tree's nodes, each followed by its
 * children. Refuses an upward tree of too many nodes. */
bool tree_fill(View *view, GError **error);

#endif
