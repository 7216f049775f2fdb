/* Obeys the client requests of Callgrind, Cachegrind and libcprof. */
#ifndef CPROF_ENGINE_CONTROL_REQUESTS_H
#define CPROF_ENGINE_CONTROL_REQUESTS_H

#include <pub_tool_basics.h>

/* Valgrind's handler: false for a request of another tool's. */
Bool requests_handle(ThreadId thread, UWord *request, UWord *reply);

#endif
