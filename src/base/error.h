/* The one error domain. A message is one sentence that names the cause, and the fix where there is one. */
#ifndef CPROF_BASE_ERROR_H
#define CPROF_BASE_ERROR_H

#include <glib.h>
#include <stdbool.h>

#define CPROF_ERROR (g_quark_from_static_string("cprof-error"))

/* Each code is the exit status that the error leads to. */
typedef enum {
    CPROF_ERROR_USAGE = 2,       /* wrong usage, or a file that cannot be read or written */
    CPROF_ERROR_PROGRAM = 3,     /* the program was stopped before anything was measured */
    CPROF_ERROR_MEASUREMENT = 4, /* no trustworthy measurement */
} CprofError;

/* Sets `error` and yields false, so that a failure is one return statement. */
#define FAIL(error, code, ...) (g_set_error(error, CPROF_ERROR, code, __VA_ARGS__), false)
#define REFUSE(error, ...) FAIL(error, CPROF_ERROR_USAGE, __VA_ARGS__)

/* The same for a function that returns a pointer, and for one that returns an exit status. */
#define FAIL_NULL(error, code, ...) (g_set_error(error, CPROF_ERROR, code, __VA_ARGS__), NULL)
#define REFUSE_NULL(error, ...) FAIL_NULL(error, CPROF_ERROR_USAGE, __VA_ARGS__)
#define REFUSE_STATUS(error, ...) ((void)REFUSE(error, __VA_ARGS__), CPROF_ERROR_USAGE)

/* Says where an error that is already set arose, and yields false. */
#define PREFIX_ERROR(error, ...) (g_prefix_error(error, __VA_ARGS__), false)

#endif
