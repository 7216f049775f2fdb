/* Words about regions that are safe to show on a terminal, whatever bytes a name holds. */
#ifndef CPROF_REGIONS_TEXT_H
#define CPROF_REGIONS_TEXT_H

#include "cprof.h"

enum { CPROF_ESCAPED_SIZE = 4 * CPROF_MAX_NAME + 1, CPROF_SENTENCE_SIZE = CPROF_ESCAPED_SIZE + 256 };

/* Writes control characters, and bytes that are not UTF-8, as \xNN. The name is within CPROF_MAX_NAME. */
void cprof_text_escape(char escaped[static CPROF_ESCAPED_SIZE], const char *name);

/* One sentence, in lower case and with no full stop, ready to follow a prefix such as "warning: ". */
void cprof_text_misuse(char sentence[static CPROF_SENTENCE_SIZE], const char *name, enum cprof_misuse kind,
                       uint64_t count);

#endif
