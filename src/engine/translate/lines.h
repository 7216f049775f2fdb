/* Source lines and their costs. A line owns copies of its names and is never freed, so it outlives the
 * library that it came from. */
#ifndef CPROF_ENGINE_TRANSLATE_LINES_H
#define CPROF_ENGINE_TRANSLATE_LINES_H

#include "engine/simulate/costs.h"

#include <pub_tool_basics.h>

/* Equal names of files are the same pointer, and so are equal symbols. */
typedef struct Line {
    struct Line *next_in_table;
    UWord hash;
    const char *file;
    const char *function;
    UInt number;
    struct Line *next; /* every line, with those of one function and file adjacent */
    Costs costs[];     /* by AccessKind */
} Line;

void lines_init(void);

/* The line that the debug information now gives for an instruction. */
Line *lines_find(Addr instruction);

/* Call when the debug information may have changed since the last lines_find. */
void lines_forget_recent(void);

/* How many Costs a line has: without simulation, only fetches. */
UInt lines_kind_count(void);

Line *lines_first(void);
void lines_zero(void);

#endif
