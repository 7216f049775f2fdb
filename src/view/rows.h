/* Groups one profile's costs into the rows that a query asks for. */
#ifndef CPROF_VIEW_ROWS_H
#define CPROF_VIEW_ROWS_H

#include "model/graph.h"
#include "model/metric.h"
#include "view/entry_path.h"
#include "view/moved_lines.h"
#include "view/query.h"

/* What a row is about. Parts that are unknown, or that the grouping lacks, are zero. */
typedef struct {
    const char *function;
    const char *file;
    const char *object;
    const char *program;
    union {
        const char *region;
        const char *data; /* the name of a datum that no code is known to have allocated */
    };
    uint64_t address;
    uint32_t line;
    uint32_t process;
    uint32_t thread;
    uint8_t role;     /* a Role */
    uint8_t form;     /* the function's FunctionForm */
    uint8_t kind;     /* a DatumKind */
    uint8_t old_line; /* whether `line` is a number in the old source, which other code may have now */
} Label;

typedef enum { ROLE_MAIN, ROLE_CALLER, ROLE_CALLEE, ROLE_LINE, ROLE_REST, ROLE_TOTAL } Role;

/* One profile's figures for a row; all zero where the profile lacks the row. */
typedef struct {
    const int64_t *self;      /* NULL for a call; for a datum, its size follows */
    const int64_t *inclusive; /* NULL for a recursive call, whose cost is counted further out */
    const int64_t *calls;
    uint32_t node; /* in the side's graph, for the row of a whole function */
} Figures;

typedef struct {
    Label label;
    Figures sides[SIDE_COUNT];
    /* Of Row: a function's callers and callees or its lines, or a line's calls. May be NULL. */
    GArray *children;
    /* Source, an instruction, a datum's name, or the costliest of the functions that share a line. */
    const char *text;
    const GArray *histogram; /* of Bucket, for a region */
    uint32_t files;          /* how many files a function that is joined by name covers */
    uint32_t site;           /* its first, or for a line its costliest, unless it is a whole function */
    /* For a node of a tree. */
    uint32_t depth;  /* 0 for a root */
    uint32_t hidden; /* how many nodes a remainder stands for */
    bool is_last;    /* among its parent's children */
} Row;

typedef struct {
    /* What to group. The caller sets these, and they are borrowed. */
    const Profiler *profiler;
    const Query *query;
    const Aliases *aliases;
    const Tally *moved;          /* for the old side of a diff by line, and otherwise NULL */
    const char *const *matching; /* with --opcode, for each site: its instruction if that matches, or NULL */
    unsigned detail;             /* the Detail that lines may show */
    bool with_lines;             /* as in Query */
    GStringChunk *names;         /* takes new names */
    const Metric *sort;
    size_t most; /* unless it is 0, rows that are not among so many of the largest may be only counted */

    /* The rows, with their figures in SIDE_NOW, and the storage that they point into. */
    size_t left_out;
    GArray *rows;           /* of Row, in no particular order */
    Graph graph;            /* filled for BY_FUNCTION, as is `kept` */
    bool *kept;             /* for each node, whether it passes the query's filters */
    EntryPath *entry_paths; /* for each node of the graph */
    Tally sums;             /* by the number of a row or a node */
    Tally lines;            /* LineKey */
    Tally members; /* for BY_REGION, a set of the regions that each task is in; `sums` is then by task */
    Tally regions;
    GPtrArray *lists;     /* every array of children */
    GHashTable *searched; /* from a name to what --focus and --ignore make of it, while rows are filled */
} Rows;

/* A line of one function or that touches one datum, or one of the functions that the line calls or inlines.
 */
typedef struct {
    Label label;
    uint32_t node; /* of the line's function or the callee; TALLY_ABSENT for an inlined callee */
    uint32_t line; /* for a callee, the number of its line's key, which is lower; else TALLY_ABSENT */
} LineKey;

void rows_fill(Rows *rows);
void rows_clear(Rows *rows);

/* The row of one of the `lines` of functions. */
Row rows_line(const Rows *rows, uint32_t number);

/* Subtracts from `costs` those that lie in the region of any row of `shown`. Nested regions count once. */
void rows_subtract_regions(const Rows *rows, const GArray *shown, int64_t *costs);

/* An empty array of Row that lives as long as `rows`. */
GArray *rows_new_list(Rows *rows);

static inline Row *row_at(const GArray *rows, size_t index) {
    return &g_array_index(rows, Row, index);
}

static inline bool row_is_call(const Row *row) {
    return row->label.role == ROLE_CALLER || row->label.role == ROLE_CALLEE;
}

static inline bool row_is_in(const Row *row, Side side) {
    return row->sides[side].self || row->sides[side].calls;
}

static inline bool row_is_own(const Row *row) {
    return function_is_own(&(Function){row->label.function, row->label.file, row->label.object, FORM_REAL});
}

/* The name of the row's function or datum. */
static inline const char *row_name(const Row *row) {
    return row->label.kind ? row->text : row->label.function;
}

/* For the row of a datum: its new size, or its old one if it has vanished. */
static inline const int64_t *row_size(const Row *row) {
    return row->sides[row_is_in(row, SIDE_NOW) ? SIDE_NOW : SIDE_OLD].self + DATA_COLUMNS;
}

/* For a row of a diff: "new", "vanished", or NULL if both sides have it. */
static inline const char *row_presence(const Row *row) {
    if (row_is_in(row, SIDE_NOW) == row_is_in(row, SIDE_OLD))
        return NULL;
    return row_is_in(row, SIDE_NOW) ? "new" : "vanished";
}

/* Orders by function, file, object and the rest, so that equal costs always list alike. */
int label_compare(const Label *one, const Label *other);

/* Tells which rows may be among the `most` largest, which spares keeping a million to show twenty. */
typedef struct {
    size_t most;    /* 0 for all */
    GArray *sizes;  /* of uint64_t: the largest so far */
    uint64_t least; /* `most` rows are at least this large */
} Cutoff;

bool cutoff_admits(Cutoff *cutoff, uint64_t size);

#endif
