/* Streams the rows of a format for machines. There can be millions, so long lists are written on several
 * cores.
 */
#ifndef CPROF_RENDER_RECORDS_H
#define CPROF_RENDER_RECORDS_H

#include "render/columns.h"

#include <stdio.h>

typedef struct Recorder Recorder;

/* Its functions run in several threads at once, and change nothing but their output. */
typedef struct {
    Columns *columns; /* for machines */
    char **leads; /* for each column, the text between the value before and its own; then the text after the
                     last */
    const char *address_quote;
    void (*append_text)(GString *out, const char *text); /* NULL stands for any unknown value */
    void (*append_row)(Recorder *recorder, const Row *row);
} RecordFormat;

struct Recorder {
    const RecordFormat *format;
    GString *out;
    struct RecordedColumn *recorded;
};

/* For append_row: the row's values, with the leads around them. */
void recorder_append_cells(Recorder *recorder, const Row *row);

/* Writes all the rows of the columns's view, in order. */
void records_write(FILE *out, const RecordFormat *format);

#endif
