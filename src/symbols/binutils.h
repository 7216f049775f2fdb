/* Runs objdump and c++filt, several at a time, while the caller prepares more. */
#ifndef CPROF_SYMBOLS_BINUTILS_H
#define CPROF_SYMBOLS_BINUTILS_H

#include "base/input.h"

#include <sys/types.h>

typedef struct {
    /* Gets all that the run printed, from within a later binutils_start or binutils_finish. A run that cannot
     * start is not read. */
    void (*read)(void *context, Input *text);
    void *context;
} RunReader;

enum { MOST_BINUTILS = 12 };

/* It starts out zeroed. */
typedef struct {
    struct BinutilsRun {
        pid_t pid;
        int text;
        RunReader reader;
    } runs[MOST_BINUTILS];
    size_t started;
    size_t finished;
    GError *failure; /* why a run could not start; the caller frees it */
} Binutils;

/* `input` becomes a file on its standard input; it may be NULL. */
void binutils_start(Binutils *binutils, const char *const *argv, const GString *input, RunReader reader);

/* Reads the runs that are under way. More can be started afterwards. */
void binutils_finish(Binutils *binutils);

/* The options for a listing, and its next instruction, with single spaces between its words. NULL at the end.
 */
#define OBJDUMP_LISTING "objdump", "--demangle", "--no-show-raw-insn", "--disassemble-zeroes"
char *objdump_instruction(Input *text, uint64_t *address);

#endif
