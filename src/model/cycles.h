/* Finds the groups of functions that call one another. */
#ifndef CPROF_MODEL_CYCLES_H
#define CPROF_MODEL_CYCLES_H

#include "model/graph.h"

/* For each node, a node that stands for its strongly connected component. The caller frees the array. */
uint32_t *cycles_find(const Graph *graph);

#endif
