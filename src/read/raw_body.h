/* The body of a raw profile: name lines, which set the place, and cost lines, which charge it. */
#ifndef CPROF_READ_RAW_BODY_H
#define CPROF_READ_RAW_BODY_H

#include "read/raw_header.h"
#include "read/raw_names.h"
#include "read/read.h"

typedef struct {
    Profiler *profiler;
    const Origin *origin;
    RawHeader *header;
    RawNames names;
    size_t columns[MAX_EVENTS]; /* of the file's events */

    const char *object;
    const char *defining_file; /* the last fl= */
    bool has_defining_file;
    Symbol function;
    Site site; /* its `function` is TALLY_ABSENT until a cost needs it */
    uint64_t position[MAX_POSITIONS + 1];

    Function callee;
    bool callee_reentry;
    bool callee_outside;
    bool has_callee_file;
    bool has_callee_object;
    bool in_call; /* the next cost line is a call's */
    int64_t call_count;
    bool uncounted; /* the next calls= stands for calls=0, as in the files that cprof saves */

    /* Cost lines of one site follow each other, so they are summed here before the site is looked up. */
    int64_t pending[MAX_EVENTS];
    size_t pending_width;        /* the rest are zero: most lines stop after a few events */
    int64_t skipped[MAX_EVENTS]; /* what the origin leaves out, in the file's order, since the last totals */
} RawBody;

void raw_body_init(RawBody *body, Profiler *profiler, const Origin *origin, RawHeader *header);
void raw_body_clear(RawBody *body);

static inline bool raw_is_cost_line(char first) {
    return (first >= '0' && first <= '9') || first == '+' || first == '-' || first == '*';
}

/* Consumes the cost lines that come next among those that the input holds. */
bool raw_body_read_costs(RawBody *body, Input *input, GError **error);

/* Reads a "key=value" line. */
bool raw_body_read_name(RawBody *body, const char *key, size_t key_length, char *value, GError **error);

/* Reads a comment of a file that cprof saved, which has in them what the format cannot say. */
void raw_body_read_remark(RawBody *body, const char *line);

/* Moves the pending costs to the profile. */
bool raw_body_flush(RawBody *body, GError **error);

#endif
