/* Makes one library of the copies of libcprof in a process, as when a program links the archive and its
 * plug-in the shared library.
 *
 * The copy that was loaded first is the host and keeps all the state. The others are guests, which forward
 * to it. A guest's thread-local variables mirror the host's, so its quick paths need no forwarding. */
#ifndef CPROF_REGIONS_COPIES_H
#define CPROF_REGIONS_COPIES_H

#include "cprof.h"

enum cprof_mark { CPROF_MARK_BEGIN, CPROF_MARK_BEGIN_HEAP, CPROF_MARK_END, CPROF_MARK_KINDS };

struct cprof_guest;

/* What a host offers to its guests. */
struct cprof_host {
    void (*marks[CPROF_MARK_KINDS])(struct cprof_site *site);
    bool (*read)(const char *name, struct cprof_stats *stats);
    bool (*read_thread)(const char *name, struct cprof_stats *stats);
    void (*reset)(const char *name);
    void (*reset_all)(void);
    bool (*visit)(unsigned flags, cprof_visitor *visitor, void *data);
    void (*update)(const struct cprof_guest *guest);
    void (*set_listed)(struct cprof_guest *guest, bool listed);
};

/* Null if this copy is the host. */
const struct cprof_host *cprof_copies_host(void);

/* In a guest, has the host make the mark. In the host, does nothing and returns false. */
bool cprof_copies_forward(enum cprof_mark mark, struct cprof_site *site);

/* The host calls this when it has changed cprof_thread_current or cprof_toggle_. */
void cprof_copies_update(void);

#endif
