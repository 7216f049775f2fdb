/* Adds a file of any supported format to a profile. */
#ifndef CPROF_READ_READ_H
#define CPROF_READ_READ_H

#include "base/input.h"
#include "base/pattern.h"
#include "model/profiler.h"

/* The version of the files that --save writes, and so the newest that can be read. */
enum { SAVED_FORMAT = 2 };

/* The `desc:` line that --keep adds to Valgrind's files: none of them repeats the counts of a parent process.
 */
#define FORKS_APART "Forks: counted apart"

typedef struct EngineRun EngineRun;

/* What is known of a file beyond its text. All zeros for a user's file. */
typedef struct {
    uint32_t process;
    uint32_t thread; /* in place of the number in a file that has one thread */
    const char *program;
    const char *title;        /* what to call it in notes, in place of its path */
    bool escaped;             /* annotate text whose names are percent-encoded */
    Pattern *inside;          /* keep only the costs that have such a function on their stack */
    const char *dropped_file; /* leave out the code of source files of this name */
    EngineRun *run;           /* for a dump of the fast engine */
    ReadProgress progress;
} Origin;

/* Add one file of a run. The first tells the format from the content; the second takes what an annotate
 * script prints. After a failure the profile is only fit to be freed. */
bool read_file(Profiler *profiler, const char *path, const Origin *origin, GError **error);
bool read_annotate_text(Profiler *profiler, Input *input, const Origin *origin, GError **error);

/* The sum of a user's files, with its functions' names settled; NULL on failure. */
Profiler *read_files(char *const *paths, size_t count, unsigned wanted, ReadProgress progress,
                     GError **error);

#endif
