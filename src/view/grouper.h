/* What the two ways of making rows share. */
#ifndef CPROF_VIEW_GROUPER_H
#define CPROF_VIEW_GROUPER_H

#include "view/rows.h"

typedef struct {
    Rows *rows;
    const Profiler *profiler;
    const Query *query;
    const Aliases *aliases;
    GHashTable *searched; /* name to Match: a name is searched once, however many sites have it */
} Grouper;

/* Whether the query's filters let it through. */
bool grouper_keeps_function(Grouper *grouper, const Function *function);
bool grouper_keeps_site(Grouper *grouper, uint32_t number);

/* A row for each whole function, with its neighbours or lines. */
void group_functions(Grouper *grouper);

/* Rows of any other kind. With a `sort` they are ranked. */
void group_sites(Grouper *grouper, const Metric *sort);

#endif
