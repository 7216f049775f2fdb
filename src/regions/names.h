/* Gives each region's name a small number, its id, for the life of the process and of its forked children.
 * Looking up takes no lock. The table is whole after every store, so a fork may come at any moment. */
#ifndef CPROF_REGIONS_NAMES_H
#define CPROF_REGIONS_NAMES_H

#include "cprof.h"

enum {
    CPROF_ID_NONE,  /* not known, or not looked up yet */
    CPROF_ID_OTHER, /* shared by all names that cannot be used */
    CPROF_ID_FIRST,
    CPROF_ID_LIMIT = CPROF_ID_FIRST + CPROF_MAX_REGIONS
};

/* CPROF_ID_NONE for a name that could be added. The name may be null. */
uint16_t cprof_names_find(const char *name);

/* Finds the name or copies it in. The caller holds the process's lock. */
uint16_t cprof_names_add(const char *name);

const char *cprof_names_text(uint16_t id);

/* One more than the highest id so far. */
uint16_t cprof_names_end(void);

#endif
