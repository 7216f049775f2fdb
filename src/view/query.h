/* What a user asks of a profile: the view options, which mean the same in every command. */
#ifndef CPROF_VIEW_QUERY_H
#define CPROF_VIEW_QUERY_H

#include "view/derive.h"

typedef enum {
    BY_PLAIN, /* file:function */
    BY_FUNCTION,
    BY_FILE,
    BY_OBJECT,
    BY_LINE,
    BY_INSTRUCTION,
    BY_THREAD,
    BY_PROCESS,
    BY_REGION,
    BY_DATA,
    BY_COUNT,
} Grouping;

typedef enum { SIDE_NOW, SIDE_OLD, SIDE_COUNT } Side;

/* The parts of a row's label. */
typedef enum {
    PART_FUNCTION = 1 << 0,
    PART_FILE = 1 << 1,
    PART_OBJECT = 1 << 2,
    PART_LINE = 1 << 3,
    PART_ADDRESS = 1 << 4,
    PART_PROCESS = 1 << 5,
    PART_THREAD = 1 << 6,
    PART_REGION = 1 << 7,
    PART_DATA = 1 << 8,
} Part;

typedef struct {
    const char *name; /* after --by */
    const char *heading;
    unsigned key;    /* the Part that tell rows apart */
    unsigned extras; /* the Part that a row has where all its cost agrees on them */
    unsigned detail; /* the Detail that it needs */
} GroupingRule;

extern const GroupingRule groupings[BY_COUNT];

/* It owns nothing. */
typedef struct {
    Grouping by;
    bool inclusive;
    bool inlined;  /* inlined functions are shown as functions */
    bool of_data;  /* only accesses to data are counted; query_settle sets it */
    GArray *folds; /* of Fold; may be NULL */
    bool tree;
    size_t levels;      /* of a tree, its roots among them; 0 for all */
    double least_share; /* a tree leaves out the nodes below this part of its heaviest */
    Pattern *callers;
    Pattern *callees;
    Pattern *source;
    Pattern *focus;
    Pattern *ignore;
    Pattern *data;
    Pattern *opcode;
    const char *sort;      /* NULL for the first event shown */
    const char *heap_sort; /* stands in for a missing `sort`, if it is a heap event that each side has */
    GPtrArray *show;       /* names; NULL for every event and every metric of the user's */
    GPtrArray *metrics;    /* NAME=EXPR; may be NULL */
    size_t rows;           /* 0 for all */
    bool with_lines;       /* the new side keeps the lines of each function, or those that touch each datum */
    bool plain_names;      /* functions lose their compiler suffixes, as they always do in a diff */
    bool pure_callers;     /* functions that only call others get a row too, as they do with `inclusive` */
    bool hides_startup;    /* the functions that only lead to main are left to the remainder */
    bool changes_only;     /* a diff leaves rows that did not change to the remainder */
} Query;

/* Settles what the options imply, and refuses those that contradict each other. */
bool query_settle(Query *query, GError **error);

/* The Detail that a profile must keep to answer it. */
unsigned query_detail(const Query *query);

/* Refuses a profile that lacks any of the `needed` Detail, saying how to record it. */
bool detail_require(const Profiler *profiler, unsigned needed, GError **error);

/* Yields false, once an error that concerns the old profile says so. */
bool side_blame(Side side, GError **error);

#endif
