/* What one file says of itself, mostly in `desc:` lines, which annotate text repeats: Valgrind's cache sizes,
 * and the set-up that --save records. */
#ifndef CPROF_READ_DESCRIPTION_H
#define CPROF_READ_DESCRIPTION_H

#include "model/profiler.h"

/* The version of the files that --save writes, and so the newest that can be read. */
enum { SAVED_FORMAT = 2 };

/* The `desc:` line that --keep adds to Valgrind's files: none of them repeats the counts of a parent process.
 */
#define FORKS_APART "Forks: counted apart"

/* Callgrind counts calls even where it counts nothing else. So its numbers of calls in a saved part of a run
 * hold only if the first of these `desc:` lines says so. */
#define CALLS_COUNTED "Calls: counted"
#define CALLS_UNCOUNTED "Calls: not counted"

/* What the functions that ran tell of whether a process may have forked. */
typedef enum {
    SIGN_STOCK = 1 << 0, /* the file is Cachegrind's or Callgrind's; without this, there are no others */
    SIGN_NAMED = 1 << 1, /* some function has a name to tell by */
    SIGN_FORK = 1 << 2,
    SIGN_CLONE = 1 << 3,
    SIGN_SYSCALL = 1 << 4, /* syscall(2) */
    SIGN_WAIT = 1 << 5,
    SIGN_THREAD = 1 << 6,
} ForkSign;

typedef struct EngineRun EngineRun;

typedef struct {
    Setup setup;
    Ending ending;
    const char *command; /* interned; in a saved file, the name that stands for it */
    uint32_t process;
    unsigned detail; /* the Detail that its format can hold */
    unsigned lacks;  /* the Detail that it says it does not hold */
    unsigned format; /* the version of a file that cprof saved; 0 if another program wrote it */

    unsigned signs;     /* ForkSign */
    bool later_dump;    /* its counts do not go back to the program's start */
    bool has_data;      /* files from before there was any do not say that they lack it */
    bool forks_apart;   /* cprof kept the file, and knows that it has no copy of a parent's counts */
    bool vouches_calls; /* it has the line CALLS_COUNTED */
} Description;

/* Reads one "Title: value", and passes over a title that it does not know. Notes go to the profile. */
void description_read(Description *description, Profiler *profiler, const char *text);

/* Takes the version and the engine from a creator such as "callgrind-3.19.0". True if the file is Callgrind's
 * or cprof's, so that its names carry recursion levels and it ends with its totals. */
bool description_read_creator(Description *description, Profiler *profiler, const char *creator);

/* The command without its arguments, or NULL. The caller frees it. */
char *description_program(const Description *description);

/* Splits at white space, and stops one word past the most events that a profile may have. */
char **description_words(const char *text);

#endif
