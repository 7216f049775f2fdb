/* --save: a whole profile as one part in the callgrind format. Users store these files, so every later
 * release must read what this writes.
 *
 * What the format cannot say is in comments, which other programs pass over. Five tables come first. Their
 * rows are numbered from 1 in order, a row refers only to earlier ones, and 0 stands for none:
 *
 *     #: name "TEXT"                                     with %XX for a control character or a %
 *     #: function NAME FILE OBJECT                       three names
 *     #: inlined NAME FILE CALL_FILE CALL_LINE OUTER     as in Inlined
 *     #: frame PARENT FUNCTION INLINED NAME              the name only where the function is unknown
 *     #: datum KIND NAME FUNCTION FILE OBJECT LINE BYTES BLOCKS     five names, and the rest as in Datum
 *
 * These apply to the lines after them:
 *
 *     #: at FRAME INLINED REGION     the stack, inlined copy and region of costs and calls, until the next
 *     # name length N                the next function's name is N bytes long, whatever apostrophes it holds
 *     # uncounted                    the next calls= stands for calls=0
 *
 * With the line "desc: Data: yes", the reads and writes are listed once more, divided by datum:
 *
 *     #: access DATUM ADDRESS LINE COUNT...     each DataColumn, in the function and file of a cost line here
 *
 * Format 1 had only "name length" and "uncounted", and spelled a stack out in the function's name, as
 * Callgrind does. */
#ifndef CPROF_RENDER_SAVE_H
#define CPROF_RENDER_SAVE_H

#include "model/profiler.h"

#include <stdio.h>

/* The Detail that a saved file keeps. */
#define SAVED_DETAIL (DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_CALLS | DETAIL_INLINED)

/* `label` stands for the command, and may be NULL. */
void save_write(FILE *out, const Profiler *profiler, const char *label);

#endif
