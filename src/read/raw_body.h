/* The body of a raw profile: name lines, which set the place, and cost lines, which charge it. */
#ifndef CPROF_READ_RAW_BODY_H
#define CPROF_READ_RAW_BODY_H

#include "read/raw_names.h"
#include "read/read.h"

/* How one producer uses the format. */
typedef struct {
    const char *mark; /* a regular expression for a line that tells the producer's files from later rows' */
    ProfilerKind kind;
    unsigned detail;           /* what all its files record */
    const char *totals;        /* the key of a line that no whole part lacks; NULL if there is none */
    bool exact_totals;         /* that line ends the part, and is the sum of its costs */
    bool contexts;             /* function names carry Callgrind's recursion levels and callers */
    bool loses_names;          /* it may refer to an id that it never defined */
    bool calls_keep_base;      /* relative positions do not count from the line of a call */
    const char *after_command; /* Valgrind writes this line after "cmd:", whose arguments may hold newlines */
    const char *engine;        /* where the file does not name it */
} Dialect;

enum { MAX_POSITIONS = 3 };

/* The numbers that start a cost line, and which are the address and the line: MAX_POSITIONS if none is. */
typedef struct {
    size_t count;
    size_t address_at;
    size_t line_at;
} Positions;

#define LINES_ONLY ((Positions){.count = 1, .address_at = MAX_POSITIONS, .line_at = 0})

/* The tables in the comments of a file from --save, which render/save.h defines. */
typedef enum {
    SAVED_NAMES,
    SAVED_FUNCTIONS,
    SAVED_INLINED,
    SAVED_FRAMES,
    SAVED_DATA,
    SAVED_TABLES
} SavedTable;

typedef struct {
    Profiler *profiler;
    const FileFacts *facts;
    const Dialect *dialect;
    RawNames names;
    Positions positions;
    size_t columns[MAX_EVENTS]; /* of the file's events */

    const char *object;
    const char *defining_file; /* the last fl= */
    bool has_defining_file;
    Name function;
    Site site; /* its `function` is NO_FUNCTION until a cost needs it */
    uint64_t position[MAX_POSITIONS + 1];

    Name callee;
    const char *callee_file;
    const char *callee_object;
    bool has_callee_file;
    bool has_callee_object;
    bool in_call; /* the next cost line is a call's */
    int64_t call_count;
    bool uncounted; /* the next calls= stands for calls=0, as in the files that cprof saves */
    bool has_calls;
    unsigned signs;   /* the ForkSigns of the functions that have cost */
    bool has_self;    /* the function has had a cost of its own since it was named */
    bool stray_calls; /* some function made calls before it had, so those were made while counting was off */
    int64_t owed; /* what the first event's costs and calls fall short of a summary that came before them */

    /* Cost lines of one site follow each other, so they are summed here before the site is looked up. */
    int64_t pending[MAX_EVENTS];
    size_t pending_width;        /* the rest are zero: most lines stop after a few events */
    int64_t skipped[MAX_EVENTS]; /* left out since the last totals, in the file's order */

    /* For each row of the tables, what stands for it in the profile: an interned name, or a number. */
    GPtrArray *tables[SAVED_TABLES];
} RawBody;

void raw_body_init(RawBody *body, Profiler *profiler, const FileFacts *facts, const Dialect *dialect);
void raw_body_clear(RawBody *body);

static inline bool raw_is_cost_line(char first) {
    return (first >= '0' && first <= '9') || first == '+' || first == '-' || first == '*';
}

/* Consumes the cost lines that come next among those that the input holds. */
bool raw_body_read_costs(RawBody *body, Input *input, GError **error);

/* Reads a "key=value" line. */
bool raw_body_read_name(RawBody *body, const char *key, size_t key_length, char *value, GError **error);

/* The number of the function that the name lines have set. */
uint32_t raw_body_function(RawBody *body);

/* Moves the pending costs to the profile. */
bool raw_body_flush(RawBody *body, GError **error);

/* Forgets the earlier comments, for a file that is several saved files in a row. */
void saved_restart(RawBody *body);

/* Passes over a comment that is not cprof's. */
bool saved_read_comment(RawBody *body, const char *line, GError **error);

#endif
