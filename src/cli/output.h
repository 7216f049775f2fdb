/* Where a report or a saved profile goes. A regular file is replaced in one step, so it is never seen in
 * part. Until then the new file has no name, where the file system allows that, so no kill can leave it
 * behind. */
#ifndef CPROF_CLI_OUTPUT_H
#define CPROF_CLI_OUTPUT_H

#include "process/scratch.h"

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    const char *name;
    char *target; /* the file to replace, past any link; NULL where the stream is the destination itself */
    int file;     /* with a `target`, a descriptor of the new file that outlasts the stream */
    Scratch *temporary; /* the new file's name, once it needs one */
    bool durable;       /* the caller sets this if even a file that replaces none must survive a power cut */
} Output;

/* NULL and "-" are standard output. */
bool output_is_standard(const char *path);

/* Refuses a path that cannot be written, so that no run is wasted on it. */
bool output_check(const char *path, GError **error);

/* Whether both lead to one regular file, or would once it is written. Either may be NULL. */
bool output_collides(const char *path, const char *other);

/* The first of a program's arguments, or other `texts`, that holds a path to the same file; or NULL. The path
 * and any text may be NULL. */
const char *output_named_in(const char *path, const GPtrArray *texts);

/* Whether there is a file that writing would replace. */
bool output_exists(const char *path);

bool output_open(Output *output, const char *path, bool gzip, GError **error);

/* A reader that has closed its pipe is not an error. */
bool output_close(Output *output, GError **error);

#endif
