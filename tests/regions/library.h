/* Builds libcprof and sample programs as a user would, whatever flags the tests themselves were built with.
 */
#ifndef CPROF_TESTS_REGIONS_LIBRARY_H
#define CPROF_TESTS_REGIONS_LIBRARY_H

#include "read/regions.h"
#include "regions/cprof.h"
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

static inline Profiler *read_records(unsigned wanted) {
    g_autoptr(GError) error = NULL;
    Profiler *record = regions_read("records", wanted, &error);
    if (!record)
        fail_msg("%s", error->message);
    return record;
}

/* Runs a command that must exit with `status`, and reads what it left in ./records. */
static inline Profiler *record_run(const char *command, int status) {
    shell_expect(status, "rm -rf records; mkdir records; export CPROF_REGIONS_DIR=\"$PWD/records\"; %s",
                 command);
    return read_records(0);
}

static inline const Site *site_at(const Profiler *record, uint32_t row) {
    assert_true(row < record->sites.count);
    return tally_key(&record->sites, row);
}

static inline const char *name_at(const Profiler *record, uint32_t row) {
    return profiler_function(record, site_at(record, row)->function)->name;
}

static inline const Task *task_at(const Profiler *record, uint32_t row) {
    return tally_key(&record->tasks, site_at(record, row)->task);
}

static inline int64_t statistic_at(const Profiler *record, uint32_t row, const char *event) {
    int column = profiler_find_event(record, event);
    assert_true(column >= 0);
    return tally_counts(&record->sites, row)[column];
}

static inline int64_t statistic_of(const Profiler *record, const char *name, const char *event) {
    uint32_t row = 0;
    while (strcmp(name_at(record, row), name) != 0)
        row++;
    return statistic_at(record, row, event);
}

static inline const char *note_at(const Profiler *record, unsigned index) {
    assert_true(index < record->notes->len);
    return g_array_index(record->notes, Note, index).text;
}

#endif
