/* Gives the program a text of the engine's in place of a file that it has opened. */
#ifndef CPROF_ENGINE_DETERMINISTIC_SUBSTITUTE_H
#define CPROF_ENGINE_DETERMINISTIC_SUBSTITUTE_H

#include "engine/deterministic/system_call.h"

#include <pub_tool_xarray.h>

enum { LONGEST_NAME = 64 };

/* Gets the path that a successful call has opened for reading, unless it is longer than any that matters. */
bool substitute_opened_path(const SystemCall *call, char path[LONGEST_NAME]);

/* The NAME in /proc/self/NAME, however the path names the process; NULL for any other path. */
const char *substitute_own_file(const char *path);

XArray *substitute_new_text(void);
#define substitute_print VG_(xaprintf)

/* Makes a descriptor read the text, which this frees. */
void substitute_file(Word fd, XArray *text);

#endif
