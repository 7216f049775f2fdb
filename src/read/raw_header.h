/* The "key: value" lines of a raw profile, other than its events and totals. */
#ifndef CPROF_READ_RAW_HEADER_H
#define CPROF_READ_RAW_HEADER_H

#include "read/description.h"

enum { MAX_POSITIONS = 3 };

typedef struct {
    Description description;
    const char *command;
    uint32_t process;
    uint32_t thread;
    bool by_callgrind; /* or by cprof */
    bool foreign;      /* it has something that Cachegrind never writes */

    /* Which of a cost line's leading numbers are the address and the line; MAX_POSITIONS where it has none.
     */
    size_t positions;
    size_t address_at;
    size_t line_at;

    GArray *meanings; /* of Event: long names, which may come before their events */
} RawHeader;

void raw_header_init(RawHeader *header);
void raw_header_clear(RawHeader *header);

/* Cachegrind does not sign its files, which have a command and nothing that it never writes. */
static inline bool raw_header_is_cachegrinds(const RawHeader *header) {
    return !header->foreign && header->command;
}

/* Passes over a key that it does not know. */
bool raw_header_read(RawHeader *header, Profiler *profiler, const char *key, char *value, GError **error);

/* Gives the profile's events their long names. */
void raw_header_name_events(const RawHeader *header, Profiler *profiler);

#endif
