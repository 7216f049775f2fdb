/* The `desc:` lines of a profile, which annotate text repeats: Valgrind's cache sizes, and the set-up that
 * --save records. */
#ifndef CPROF_READ_DESCRIPTION_H
#define CPROF_READ_DESCRIPTION_H

#include "model/profiler.h"

typedef struct {
    Setup setup;
    Ending ending;
    const char *profiler; /* the kind of profile that cprof saved; NULL if another program wrote the file */
    unsigned lacks;       /* the Detail that the saved profile did not have */
    bool blind_recursion;
} Description;

/* Reads one "Title: value", and passes over a title that it does not know. Notes go to the profile. */
void description_read(Description *description, Profiler *profiler, const char *text);

/* Takes the version and the engine from a creator such as "callgrind-3.19.0". True if the file is Callgrind's
 * or cprof's, so that its names carry recursion levels and it ends with its totals. */
bool description_read_creator(Description *description, Profiler *profiler, const char *creator);

/* Splits at white space, and stops one word past the most events that a profile may have. */
char **description_words(const char *text);

#endif
