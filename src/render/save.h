/* --save: a whole profile as one part in the callgrind format. Users store these files, so every later
 * release must read what this writes. */
#ifndef CPROF_RENDER_SAVE_H
#define CPROF_RENDER_SAVE_H

#include "model/profiler.h"

#include <stdio.h>

/* The Detail that a saved file keeps. */
#define SAVED_DETAIL (DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_CALLS)

/* `label` stands for the command, and may be NULL. */
void save_write(FILE *out, const Profiler *profiler, const char *label);

#endif
