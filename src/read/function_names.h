/* Gives a profile's functions the names that people know them by, whichever tool recorded it. */
#ifndef CPROF_READ_FUNCTION_NAMES_H
#define CPROF_READ_FUNCTION_NAMES_H

#include "model/profiler.h"

/* For a profile whose inputs have all been read. It demangles names, makes each piece that the compiler split
 * off (f.cold) part of its function, and names code that has no symbol by its object, as [libz.so.1]. See
 * profiler_rename. */
bool function_names_settle(Profiler *profiler, GError **error);

/* The same for the functions that have no object and are named by an address, as 0x1f2e40: they take their
 * names from the process's JIT map, if it wrote one after `started`, in microseconds since 1970. */
bool function_names_from_jit(Profiler *profiler, uint32_t process, int64_t started, GError **error);

/* The name of the function that this one was split from, for g_free; NULL if it is not such a piece. */
char *function_name_of_whole(const Function *function);

#endif
