#include "text.h"

#include <inttypes.h>
#include <string.h>

#define QUOTED(text) #text
#define DIGITS(macro) QUOTED(macro)

static const struct {
    const char *event;
    const char *outcome;
} MISUSES[CPROF_MISUSE_KINDS] = {
    [CPROF_UNMATCHED] = {"ended without a begin", "such an end is ignored"},
    [CPROF_CROSSED] = {"was still open when a region around it ended", "such a call is not counted"},
    [CPROF_LEFT_OPEN] = {"was still open when its thread or process ended", "such a call is not counted"},
    [CPROF_TOO_DEEP] = {"was nested more than " DIGITS(CPROF_MAX_DEPTH) " deep",
                        "such a call is not counted"},
    [CPROF_BAD_NAME] = {"stood in for a name that could not be used",
                        "a process may have " DIGITS(CPROF_MAX_REGIONS) " names of 1 to " DIGITS(
                            CPROF_MAX_NAME) " bytes"},
};

/* The length of the character that starts the text, or 0 if it is malformed or a control. */
static size_t printable_length(const unsigned char *text) {
    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7f;
    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;

    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fu);
    }
    /* Below these lie the C1 controls, and forms longer than their character needs. */
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < least[length] || code > 0x10ffff || surrogate || reorders_text ? 0 : length;
}

void cprof_text_escape(char escaped[static CPROF_ESCAPED_SIZE], const char *name) {
    const unsigned char *next = (const unsigned char *)name;
    while (*next) {
        size_t length = printable_length(next);
        if (length == 0) {
            escaped += snprintf(escaped, sizeof "\\xNN", "\\x%02x", *next++);
            continue;
        }
        memcpy(escaped, next, length);
        escaped += length;
        next += length;
    }
    *escaped = '\0';
}

void cprof_text_misuse(char sentence[static CPROF_SENTENCE_SIZE], const char *name, enum cprof_misuse kind,
                       uint64_t count) {
    char escaped[CPROF_ESCAPED_SIZE];
    cprof_text_escape(escaped, name);
    snprintf(sentence, CPROF_SENTENCE_SIZE, "region \"%s\" %s (%" PRIu64 " time%s); %s", escaped,
             MISUSES[kind].event, count, count == 1 ? "" : "s", MISUSES[kind].outcome);
}
