/* Groups one profile's costs into the rows that a query asks for. */
#ifndef CPROF_VIEW_ROWS_H
#define CPROF_VIEW_ROWS_H

#include "model/graph.h"
#include "model/metric.h"
#include "view/query.h"

/* What a row is about. Parts that are unknown, or that the grouping lacks, are zero. */
typedef struct {
    const char *function;
    const char *file;
    const char *object;
    const char *program;
    uint64_t address;
    uint32_t line;
    uint32_t process;
    uint32_t thread;
    uint32_t role; /* a Role */
} Label;

typedef enum { ROLE_MAIN, ROLE_CALLER, ROLE_CALLEE, ROLE_LINE, ROLE_REST, ROLE_TOTAL } Role;

/* One profile's figures for a row; all zero where the profile lacks the row. */
typedef struct {
    const int64_t *self;      /* NULL for a call */
    const int64_t *inclusive; /* NULL for a recursive call, whose cost is counted further out */
    const int64_t *calls;
    uint32_t node; /* in the side's graph, for the row of a whole function */
} Figures;

typedef enum { SIDE_NOW, SIDE_OLD, SIDE_COUNT } Side;

typedef struct {
    Label label;
    Figures sides[SIDE_COUNT];
    GArray *children;        /* of Row: its callers and callees, or its lines; may be NULL */
    const char *text;        /* a line of source, or an instruction */
    const GArray *histogram; /* of Bucket, for a region */
    uint32_t files;          /* how many files a function that is joined by name covers */
    uint32_t site;           /* its first, unless it is a whole function */
} Row;

/* The rows, with their figures in SIDE_NOW, and the storage that they point into. */
typedef struct {
    GArray *rows; /* of Row, in no particular order */
    Graph graph;  /* filled for BY_FUNCTION, as is `kept` */
    bool *kept;   /* for each node, whether it passes the query's filters */
    Tally sums;   /* by the number of a row or a node */
    Tally lines;
    GPtrArray *lists; /* every array of children */
} Rows;

void rows_init(Rows *rows, const Profiler *profiler, const Query *query, const Aliases *aliases);
void rows_clear(Rows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

/* An empty array of Row that lives as long as `rows`. */
GArray *rows_new_list(Rows *rows);

static inline Row *row_at(const GArray *rows, size_t index) {
    return &g_array_index(rows, Row, index);
}

static inline bool row_is_in(const Row *row, Side side) {
    return row->sides[side].self || row->sides[side].calls;
}

/* For a row of a diff: "new", "vanished", or NULL if both sides have it. */
static inline const char *row_presence(const Row *row) {
    if (row_is_in(row, SIDE_NOW) == row_is_in(row, SIDE_OLD))
        return NULL;
    return row_is_in(row, SIDE_NOW) ? "new" : "vanished";
}

/* Orders by function, file, object and the rest, so that equal costs always list alike. */
int label_compare(const Label *one, const Label *other);

#endif
