/* Brings disassembly into a report: the sites that --opcode keeps, and the text of --by instruction. */
#ifndef CPROF_CLI_INSTRUCTIONS_H
#define CPROF_CLI_INSTRUCTIONS_H

#include "symbols/disassemble.h"
#include "view/view.h"

/* It starts out zeroed, and must outlive the view. */
typedef struct {
    Query query; /* the user's, with the sites that --opcode keeps */
    Disassembly *now;
    Disassembly *old;
} Instructions;

void instructions_clear(Instructions *instructions);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Instructions, instructions_clear)

/* Applies the query's --opcode, if it has one. Code that had cost and cannot be seen, on either side, marks
 * `now` as not complete. It fails if a side has no code that can be seen. */
bool instructions_select(Instructions *instructions, const Query *query, Profiler *now, const Profiler *old,
                         GError **error);

/* Gives the rows of --by instruction their text, and the view a note for what is missing. */
void instructions_annotate(Instructions *instructions, View *view);

#endif
