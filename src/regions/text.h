/* Text about regions: escaping, misuse and the list of statistics. The cprof command uses it too. */
#ifndef CPROF_REGIONS_TEXT_H
#define CPROF_REGIONS_TEXT_H

#include "cprof.h"

#include <stddef.h>

enum cprof_escaping {
    CPROF_ESCAPE_INVALID,  /* bytes that are not UTF-8 become \xNN */
    CPROF_ESCAPE_TERMINAL, /* so do control characters and direction overrides */
    CPROF_ESCAPE_CSV,      /* and the result is a CSV cell that no spreadsheet runs as a formula */
};

#define CPROF_ESCAPED_SIZE(length) ((size_t)4 * (length) + sizeof "\"'\"")
enum { CPROF_SENTENCE_SIZE = CPROF_ESCAPED_SIZE(CPROF_MAX_NAME) + 256 };

/* Returns the result's length. `escaped` must have CPROF_ESCAPED_SIZE(strlen(text)) bytes. */
size_t cprof_text_escape(char *escaped, const char *text, enum cprof_escaping escaping);

/* One sentence, in lower case and with no full stop, ready to follow a prefix such as "warning: ". */
void cprof_text_misuse(char sentence[static CPROF_SENTENCE_SIZE], const char *name, enum cprof_misuse kind,
                       uint64_t count);

/* A field of struct cprof_stats. It is a double if CPROF_UNIT_REAL_NS, and otherwise a 64-bit integer. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads best
struct cprof_field {
    const char *name;
    size_t offset;
    enum { CPROF_UNIT_COUNT, CPROF_UNIT_WHOLE_NS, CPROF_UNIT_REAL_NS, CPROF_UNIT_BYTES } unit;
    const char *title;   /* its heading in cprof_print's table; null if only the CSV has it */
    unsigned event;      /* its place, from 1, among the events of `cprof regions`; 0 if it is not one */
    const char *meaning; /* of the event */
};

/* In the order of cprof_print's columns. The last has no name. */
extern const struct cprof_field cprof_fields[];

#endif
