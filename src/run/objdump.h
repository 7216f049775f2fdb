/* Runs objdump, several at a time, while the caller prepares more. */
#ifndef CPROF_RUN_OBJDUMP_H
#define CPROF_RUN_OBJDUMP_H

#include "read/input.h"

#include <sys/types.h>

typedef struct {
    /* Gets all that the run printed, from within a later objdump_start or objdump_finish. A run that cannot
     * start is not read. */
    void (*read)(void *context, Input *text);
    void *context;
} ObjdumpReader;

enum { MOST_OBJDUMPS = 12 };

/* It starts out zeroed. */
typedef struct {
    struct ObjdumpRun {
        pid_t pid;
        int text;
        ObjdumpReader reader;
    } runs[MOST_OBJDUMPS];
    size_t started;
    size_t finished;
    GError *failure; /* why a run could not start; the caller frees it */
} Objdump;

/* `options` ends with NULL. */
void objdump_start(Objdump *objdump, const char *const *options, const char *path, ObjdumpReader reader);
/* The same for bytes that are in no file. */
void objdump_start_on(Objdump *objdump, const char *const *options, const GByteArray *bytes,
                      ObjdumpReader reader);

/* Reads the runs that are under way. More can be started afterwards. */
void objdump_finish(Objdump *objdump);

/* The next instruction of a listing, with single spaces between its words. NULL at the end. */
char *objdump_instruction(Input *text, uint64_t *address);

#endif
