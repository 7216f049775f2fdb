/* Adds a file of any supported format to a profile. */
#ifndef CPROF_READ_READ_H
#define CPROF_READ_READ_H

#include "base/input.h"
#include "base/pattern.h"
#include "base/text.h"
#include "model/profiler.h"

#include <string.h>

/* What is known of a file beyond its text. All zeros for a user's file. */
typedef struct {
    uint32_t process;
    uint32_t thread; /* in place of the number in a file that has one thread */
    const char *program;
    const char *title;        /* what to call it in notes, in place of its path */
    bool escaped;             /* annotate text whose names are percent-encoded */
    Pattern *inside;          /* keep only the costs that have such a function on their stack */
    const char *dropped_file; /* leave out the code of source files of this name */
    ReadProgress progress;
} Origin;

static inline bool origin_drops(const Origin *origin, const char *file) {
    return origin->dropped_file && file && strcmp(text_file_name(file), origin->dropped_file) == 0;
}

/* Tells the format from the content. After a failure the profile is only fit to be freed. */
bool read_file(Profiler *profiler, const char *path, const Origin *origin, GError **error);

/* The sum of a user's files; NULL on failure. */
Profiler *read_files(char *const *paths, size_t count, unsigned wanted, ReadProgress progress,
                     GError **error);

/* For the readers: the first word of a command line, or NULL for NULL. */
char *read_program_of(const char *command);

/* For the readers: takes the first input's command line as the profile's. */
void read_set_command(Profiler *profiler, const char *command);

/* For the readers: the task of a file's costs, keeping only what the profile wants. */
uint32_t read_task(Profiler *profiler, const char *program, uint32_t process, uint32_t thread);

#endif
