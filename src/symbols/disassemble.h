/* A profile's instructions as text, through objdump. What cannot be had is noted in the profile. */
#ifndef CPROF_SYMBOLS_DISASSEMBLE_H
#define CPROF_SYMBOLS_DISASSEMBLE_H

#include "view/rows.h"

typedef struct Disassembly Disassembly;

/* Of the instructions of `rows`, or with NULL of every site. It changes only the profile's notes and names.
 */
Disassembly *disassembly_new(Profiler *profiler, const GArray *rows);
void disassembly_free(Disassembly *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Disassembly, disassembly_free)

/* Sets the profile's `selected`, for the sites whose instruction matches. It leaves out the objects that the
 * `other` side of a diff, which may be NULL, could not disassemble. False if it does not have them all, or no
 * instruction is left. */
bool disassembly_select(const Disassembly *all, const Disassembly *other, Pattern *opcode);

/* A new array with the text of each site of `rows`, or with NULL of every site. The profile
 * owns the texts.
 */
const char **disassembly_texts(Disassembly *all, const GArray *rows);

#endif
