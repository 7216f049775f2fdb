/* The processes that a run started. cprof adopts orphans, so even a daemon stays among them. */
#ifndef CPROF_PROCESS_DESCENDANTS_H
#define CPROF_PROCESS_DESCENDANTS_H

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    pid_t parent;
    pid_t group;
    uint64_t ticks; /* of processor time */
} Process;

/* Every live process of the machine: an array of Process. */
GArray *processes_list(void);

/* The number that the kernel gave out last, or 0 if it does not say. */
pid_t processes_newest_pid(void);

typedef struct {
    GHashTable *foreign; /* children that cprof had before, such as the tee of a shell's >(tee log) */
} Descendants;

void descendants_init(Descendants *descendants, pid_t guard);
void descendants_clear(Descendants *descendants);

/* The live descendants: an array of Process. */
GArray *descendants_list(const Descendants *descendants);

/* Signals them all, except those in the process group `spared`, which may be 0. */
void descendants_signal(const Descendants *descendants, int number, pid_t spared);

#endif
