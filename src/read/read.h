/* Adds a file of any supported format to a profile. */
#ifndef CPROF_READ_READ_H
#define CPROF_READ_READ_H

#include "base/input.h"
#include "base/pattern.h"
#include "base/text.h"
#include "read/description.h"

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
} FileFacts;

/* Add one file of a run. The first tells the format from the content; the second takes what an annotate
 * script prints. After a failure the profile is only fit to be freed. */
bool read_file(Profiler *profiler, const char *path, const FileFacts *facts, GError **error);
bool read_annotate_text(Profiler *profiler, Input *input, const FileFacts *facts, GError **error);

/* The sum of a user's files, with its functions' names settled; NULL on failure. */
Profiler *read_files(char *const *paths, size_t count, unsigned wanted, ReadProgress progress,
                     GError **error);

/* The rest is what the readers of the formats have in common. */

/* Adds the input's costs to the profile, and fills in the description, which starts out zeroed. */
typedef bool FormatReader(Profiler *profiler, Input *input, const FileFacts *facts, Description *description,
                          GError **error);

FormatReader raw_read, annotate_read, perf_read;

/* The kind of profile that a raw file makes, from the lines that the input holds. */
ProfilerKind raw_kind(const Input *input);

/* The first line of a sample of `perf script`: thread name, process or thread, thread, the `timing`, event,
 * modifiers, and the rest. The name may be empty, or hold anything.
 * "my app 41/42 [001] 10.000300:  500 cycles:u:  55a0 zip+0x1 (/bin/gzip)" */
#define PERF_SAMPLE(timing)                                                                                  \
    "^\\h*+(.{0,64}?)\\h*+(?<!\\S)(-?\\d++)(?:/(-?\\d++))?\\h++(?:\\[\\d++\\]\\h++)?" timing                 \
    "(\\S+?)(?::([ukhIGHpPSDWeb]++))?:(?:\\s++(.*))?$"
#define PERF_TIMED_SAMPLE PERF_SAMPLE("\\d++\\.\\d++:\\h++(?:(\\d++)\\h++)?")

static inline bool facts_drop_file(const FileFacts *facts, const char *file) {
    return facts->dropped_file && file && strcmp(text_file_name(file), facts->dropped_file) == 0;
}

#endif
