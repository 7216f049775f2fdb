/* Builds libcprof and sample programs as a user would, whatever flags the tests themselves were built with.
 */
#ifndef CPROF_TESTS_REGIONS_LIBRARY_H
#define CPROF_TESTS_REGIONS_LIBRARY_H

#include "read/region_record.h"
#include "support/shell.h"

#include <string.h>

#define PROGRAMS "\"$ROOT\"/tests/regions/programs/"
#define MAKE                                                                                                 \
    "MAKEFLAGS= make -s -j2 -C \"$ROOT\" BUILD=\"$PWD/build\" PREFIX=\"$PWD/prefix\" DESTDIR= CC=cc "        \
    "CFLAGS='-O2 -gdwarf-4' LDFLAGS= "
#define COMPILE "cc -O2 -gdwarf-4 -D_GNU_SOURCE -pthread -Iprefix/include "
#define STATIC_LIBRARY " prefix/lib/libcprof.a"
#define SHARED_LIBRARY " -Lprefix/lib -Wl,-rpath,\"$PWD/prefix/lib\" -lcprof"

/* Installs the library under ./prefix. */
static inline int library_setup(void **state) {
    int status = scratch_setup(state);
    shell_ok(MAKE "install-regions");
    return status;
}

static inline RegionRecord *read_records(RegionSplit split) {
    g_autoptr(GError) error = NULL;
    RegionRecord *record = region_record_read("records", split, &error);
    if (!record)
        fail_msg("%s", error->message);
    return record;
}

/* Runs a command that must exit with `status`, and reads what it left in ./records. */
static inline RegionRecord *record_run(const char *command, int status) {
    shell_expect(status, "rm -rf records; mkdir records; export CPROF_REGIONS_DIR=\"$PWD/records\"; %s",
                 command);
    return read_records(REGION_SPLIT_NONE);
}

static inline const RegionRow *row_at(const RegionRecord *record, unsigned index) {
    assert_true(index < record->rows->len);
    return g_ptr_array_index(record->rows, index);
}

static inline const struct cprof_stats *stats_of(const RegionRecord *record, const char *name) {
    unsigned index = 0;
    while (strcmp(row_at(record, index)->name, name) != 0)
        index++;
    return &row_at(record, index)->stats;
}

#endif
