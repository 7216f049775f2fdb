/* The comments in which a file from --save has what the callgrind format cannot say. render/save.h defines
 * them. */
#ifndef CPROF_READ_SAVED_H
#define CPROF_READ_SAVED_H

#include "read/raw_body.h"

typedef enum {
    SAVED_NAMES,
    SAVED_FUNCTIONS,
    SAVED_INLINED,
    SAVED_FRAMES,
    SAVED_DATA,
    SAVED_TABLES
} SavedTable;

/* For each row of the file's tables, what stands for it in the profile: an interned name, or a number. */
typedef struct {
    GPtrArray *tables[SAVED_TABLES];
} Saved;

void saved_init(Saved *saved);
void saved_clear(Saved *saved);

/* Forgets the earlier comments, for a file that is several saved files in a row. */
void saved_restart(Saved *saved, RawBody *body);

/* Passes over a comment that is not cprof's. */
bool saved_read_comment(Saved *saved, RawBody *body, const char *line, GError **error);

#endif
