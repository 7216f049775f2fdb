/* Reads what the processes of a run left in CPROF_REGIONS_DIR. */
#ifndef CPROF_READ_REGION_RECORD_H
#define CPROF_READ_REGION_RECORD_H

#include "regions/cprof.h"

#include <glib.h>

typedef enum { REGION_SPLIT_NONE, REGION_SPLIT_PROCESS, REGION_SPLIT_THREAD } RegionSplit;

typedef struct {
    char *name;      /* the program's own bytes: not escaped, and not always UTF-8 */
    int pid;         /* 0 where processes are combined */
    unsigned thread; /* from 1 in each process; 0 where threads are combined, or beyond CPROF_MAX_THREADS */
    struct cprof_stats stats; /* cprof_bucket_min_ns and cprof_bucket_max_ns give the histogram's bounds */
} RegionRow;

typedef struct {
    GPtrArray *rows;    /* of RegionRow, each with at least one call, sorted by name, pid and thread */
    GPtrArray *misuses; /* sentences that are safe for a terminal, in lower case and with no full stop */
    bool lost;          /* a process could not record all that it ran */
} RegionRecord;

/* A program that used no region gives no rows, no misuses and no loss. Null if a file is damaged, or comes
 * from a libcprof that writes another format. */
RegionRecord *region_record_read(const char *folder, RegionSplit split, GError **error);

void region_record_free(RegionRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RegionRecord, region_record_free)

#endif
