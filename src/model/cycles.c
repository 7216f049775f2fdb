/* Tarjan's algorithm with explicit stacks, since call chains can be deeper than the C stack. */
#include "model/cycles.h"

#define NONE UINT32_MAX

typedef struct {
    uint32_t edge;   /* the next of its edges to follow */
    uint32_t order;  /* when it was reached, from 1 */
    uint32_t lowest; /* the earliest open node that it reaches */
    uint32_t parent;
    uint32_t below; /* on the stack of open nodes */
} Visit;

typedef struct {
    const Graph *graph;
    Visit *visits;
    uint32_t *next_edge; /* of the same caller */
    uint32_t *component;
    uint32_t open;
    uint32_t reached;
} Search;

static void enter(Search *search, uint32_t node, uint32_t parent) {
    Visit *visit = &search->visits[node];
    visit->order = visit->lowest = ++search->reached;
    visit->parent = parent;
    visit->below = search->open;
    search->open = node;
}

static void leave(Search *search, uint32_t node) {
    const Visit *visit = &search->visits[node];
    while (visit->lowest == visit->order && search->component[node] == NONE) {
        search->component[search->open] = node;
        search->open = search->visits[search->open].below;
    }
    if (visit->parent != NONE)
        search->visits[visit->parent].lowest = MIN(search->visits[visit->parent].lowest, visit->lowest);
}

static void search_from(Search *search, uint32_t node) {
    enter(search, node, NONE);
    while (node != NONE) {
        Visit *visit = &search->visits[node];
        if (visit->edge == NONE) {
            leave(search, node);
            node = visit->parent;
            continue;
        }
        uint32_t callee = ((const Edge *)tally_key(&search->graph->edges, visit->edge))->callee;
        visit->edge = search->next_edge[visit->edge];
        if (!search->visits[callee].order) {
            enter(search, callee, node);
            node = callee;
        } else if (search->component[callee] == NONE) {
            visit->lowest = MIN(visit->lowest, search->visits[callee].order);
        }
    }
}

uint32_t *cycles_find(const Graph *graph) {
    uint32_t count = graph->nodes.count;
    g_autofree Visit *visits = g_new0(Visit, count);
    g_autofree uint32_t *next_edge = g_new(uint32_t, graph->edges.count);
    Search search = {graph, visits, next_edge, g_new(uint32_t, count), NONE, 0};
    for (uint32_t node = 0; node < count; node++)
        visits[node].edge = search.component[node] = NONE;
    for (uint32_t edge = 0; edge < graph->edges.count; edge++) {
        Visit *caller = &visits[((const Edge *)tally_key(&graph->edges, edge))->caller];
        next_edge[edge] = caller->edge;
        caller->edge = edge;
    }
    for (uint32_t node = 0; node < count; node++)
        if (!visits[node].order)
            search_from(&search, node);
    return search.component;
}
