/* What libcprof, the cprof command and the fast engine agree on. It holds constants only. */
#ifndef CPROF_REGIONS_REQUESTS_H
#define CPROF_REGIONS_REQUESTS_H

/* The client requests that the fast engine answers.
 *
 * While CPROF_REGION is set, the library asks once whether the engine is there. If it is, the library never
 * uses Callgrind's toggle: it reports every region, whatever its name, and the engine chooses what to count.
 *
 * The caller makes a flip before and after each call into the library. A thread's first call may lack the
 * flip before it, so a begin or an end also means that the thread is now inside the library. Their argument
 * is the region's name: a string of 1 to CPROF_MAX_NAME bytes that lasts only for the request. */
enum {
    CPROF_REQUEST_IS_ENGINE = 'C' << 24 | 'P' << 16, /* the engine answers 1 */
    CPROF_REQUEST_FLIP,                              /* the thread enters the library, or leaves it */
    CPROF_REQUEST_BEGIN,
    CPROF_REQUEST_END,
};

/* Joins the names in CPROF_REGION. Alone, it names no region and still has the engine told of them all. */
#define CPROF_REGION_SEPARATOR '\x1f'

/* Starts the line that a process prints to Valgrind's log when it first enters a region in CPROF_REGION. The
 * name's place in that list follows, counted from 0, as in "**4711** cprof: entered region 1". */
#define CPROF_REGION_ENTERED "cprof: entered region "

/* A process that has lost CPROF_REGIONS_DIR, or its right to write there, asks cprof for its files.
 *
 * The way to cprof is the soft limit on file locks, which Linux ignores and which outlasts exec, a cleared
 * environment and a change of user. Such a limit has the tag in its top 16 bits and cprof's user in its
 * low 32, and is the number in the name of a socket. A process that has reset the limit finds it in an
 * ancestor. The name is both abstract, which outlasts a change of root, and a path, which outlasts a change
 * of network namespace. cprof answers each connection from one of its descendants with the descriptor of a
 * new file. */
#define CPROF_SOCKET_TAG 0x6370u
#define CPROF_SOCKET_TAG_SHIFT 48
#define CPROF_SOCKET_FORMAT "cprof-regions-%llx"
#define CPROF_SOCKET_PATH_FORMAT "/tmp/." CPROF_SOCKET_FORMAT

#endif
