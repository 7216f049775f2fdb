/* What Valgrind's messages say about one process and program. */
#ifndef CPROF_RUN_LOG_H
#define CPROF_RUN_LOG_H

#include "base/input.h"

/* What a message is about. Those that are sentences also give the fix. */
typedef enum {
    LOG_VERSION,
    LOG_PARENT,      /* the parent's process number */
    LOG_SIGNAL,      /* the number of the signal that killed the process */
    LOG_SETUID,      /* a program that Valgrind would not run */
    LOG_FAILURE,     /* a sentence: why Valgrind gave up */
    LOG_UNSUPPORTED, /* a sentence: an instruction that Valgrind cannot run */
    LOG_LIMIT,       /* a sentence: a limit of Valgrind's that the process met, and may have survived */
    LOG_HINT,        /* a sentence: a likely reason for missing names */
    LOG_ENTERED,     /* the place of a name among those of --only or --region */
    LOG_OBJECT,      /* the path of a loaded object; this and the next two need -v */
    LOG_DUMPED,      /* Callgrind wrote a dump */
    LOG_ZEROED,      /* Callgrind zeroed its counts */
} LogTopic;

typedef struct {
    LogTopic topic;
    const char *text;
} LogMessage;

/* An array of the LogMessages of an input, which may be NULL. `texts` keeps their texts. */
GArray *log_read(Input *input, GStringChunk *texts);

/* The text of the first message on the topic, or NULL. */
const char *log_find(const GArray *log, LogTopic topic);

#endif
