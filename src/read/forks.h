/* Under Valgrind's own tools a forked child starts with a copy of its parent's counts, and its file does not
 * say so. This tells when a sum of the user's files may hold both. */
#ifndef CPROF_READ_FORKS_H
#define CPROF_READ_FORKS_H

#include "read/description.h"

/* The ForkSigns that it gives if a function of this name has cost. The name may be NULL. */
unsigned forks_signs_of(const char *function);

/* One of the user's files. */
typedef struct {
    const char *path;
    Description description;
    int64_t total; /* of its first event */
} Summand;

/* Marks the sum as not complete if two of its Summands may be a parent and its child. */
void forks_check_sum(Profiler *sum, const GArray *summands);

#endif
