/* Makes a call that reads or writes fail with EAGAIN where it would wait.
 *
 * O_NONBLOCK belongs to all who share the open file, and a process outside the run, such as a skipped child,
 * would take an EAGAIN for an error and lose its output. So that flag is only the last resort. */
#ifndef CPROF_ENGINE_DETERMINISTIC_NONBLOCKING_H
#define CPROF_ENGINE_DETERMINISTIC_NONBLOCKING_H

#include "engine/deterministic/system_call.h"

/* The index of the argument with the MSG_ flags, or 0 for a call that has none. */
int message_flags_argument(Word number);

/* The call's first argument is a descriptor, which has this file mode and these flags. */
Word nonblocking_perform(SystemCall call, unsigned mode, Word flags);

#endif
