/* Follows the program's mappings, objects and stacks for --data, and posts what they hold to data.h. */
#ifndef CPROF_ENGINE_DATA_MAPPINGS_H
#define CPROF_ENGINE_DATA_MAPPINGS_H

#include <pub_tool_basics.h>

/* Asks Valgrind for the first mappings, and for each thread as it starts. */
void mappings_init(void);

void mappings_after_system_call(ThreadId thread, UInt number, const UWord *arguments, SysRes result);

#endif
