/* What --hermetic and --deterministic need of the engine. This is the only header of the folder that the rest
 * of the engine uses. Every function does nothing unless its option was given. */
#ifndef CPROF_ENGINE_DETERMINISTIC_DETERMINISTIC_H
#define CPROF_ENGINE_DETERMINISTIC_DETERMINISTIC_H

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

/* Call once the command line is read. */
void deterministic_start(void);

/* Adds the instruction clock to a block that is otherwise finished, and still has its instruction marks. */
IRSB *deterministic_instrument(IRSB *block);

void deterministic_after_system_call(ThreadId thread, UInt number, const UWord *arguments, SysRes result);

/* Call last, when the process ends. */
void deterministic_finish(void);

#endif
