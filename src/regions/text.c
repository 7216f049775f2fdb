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

#define FIELD(field, unit) #field, offsetof(struct cprof_stats, field), CPROF_UNIT_##unit
#define MISUSE(name, kind) name, offsetof(struct cprof_stats, misuse[kind]), CPROF_UNIT_COUNT, NULL, 0, NULL

const struct cprof_field cprof_fields[] = {
    {FIELD(calls, COUNT), "Calls", 3, "times that it ended"},
    {FIELD(total_ns, WHOLE_NS), "Total", 1, "time inside the region"},
    {FIELD(self_ns, WHOLE_NS), "Self", 2, "time inside it and outside any nested region"},
    {FIELD(last_ns, WHOLE_NS), NULL, 11, "latest call"},
    {FIELD(mean_ns, REAL_NS), "Mean", 4, "mean time of a call"},
    {FIELD(stddev_ns, REAL_NS), "Stddev", 5, "standard deviation of a call's time"},
    {FIELD(min_ns, WHOLE_NS), "Min", 6, "shortest call"},
    {FIELD(median_ns, REAL_NS), "Median", 7, "median call, from the histogram"},
    {FIELD(p90_ns, REAL_NS), NULL, 8, "90th percentile, from the histogram"},
    {FIELD(p99_ns, REAL_NS), "p99", 9, "99th percentile, from the histogram"},
    {FIELD(max_ns, WHOLE_NS), "Max", 10, "longest call"},
    {FIELD(outliers, COUNT), NULL, 14, "calls over 1.5 interquartile ranges outside the quartiles"},
    {FIELD(trimmed_mean_ns, REAL_NS), NULL, 12, "mean without the outliers"},
    {FIELD(trimmed_stddev_ns, REAL_NS), NULL, 13, "standard deviation without the outliers"},
    {FIELD(heap_calls, COUNT), NULL, 18, "calls that recorded heap growth"},
    {FIELD(heap_total_bytes, BYTES), "Heap", 15, "heap growth over all calls"},
    {FIELD(heap_min_bytes, BYTES), NULL, 16, "least heap growth in a call"},
    {FIELD(heap_max_bytes, BYTES), NULL, 17, "most heap growth in a call"},
    {MISUSE("unmatched", CPROF_UNMATCHED)},
    {MISUSE("crossed", CPROF_CROSSED)},
    {MISUSE("left_open", CPROF_LEFT_OPEN)},
    {MISUSE("too_deep", CPROF_TOO_DEEP)},
    {MISUSE("bad_name", CPROF_BAD_NAME)},
    {0},
};

/* The length of the character that starts the text, or 0 if its first byte must be escaped. */
static size_t plain_length(const unsigned char *text, bool controls_too) {
    if (text[0] < 0x80)
        return !controls_too || (text[0] >= ' ' && text[0] != 0x7f);
    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;

    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fu);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool invalid = code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff);
    bool control = code < 0xa0 || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return invalid || (control && controls_too) ? 0 : length;
}

size_t cprof_text_escape(char *escaped, const char *text, enum cprof_escaping escaping) {
    char *out = escaped;
    bool quoted = escaping == CPROF_ESCAPE_CSV && strpbrk(text, "\",;");
    if (quoted)
        *out++ = '"';
    if (escaping == CPROF_ESCAPE_CSV && strspn(text + strspn(text, " "), "=+-@") > 0)
        *out++ = '\'';
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        size_t length = plain_length(next, escaping != CPROF_ESCAPE_INVALID);
        if (length == 0)
            out += snprintf(out, sizeof "\\xNN", "\\x%02x", *next++);
        else if (quoted && *next == '"')
            *out++ = '"';
        while (length--)
            *out++ = (char)*next++;
    }
    if (quoted)
        *out++ = '"';
    *out = '\0';
    return (size_t)(out - escaped);
}

void cprof_text_misuse(char sentence[static CPROF_SENTENCE_SIZE], const char *name, enum cprof_misuse kind,
                       uint64_t count) {
    char escaped[CPROF_ESCAPED_SIZE(CPROF_MAX_NAME)];
    cprof_text_escape(escaped, name, CPROF_ESCAPE_TERMINAL);
    snprintf(sentence, CPROF_SENTENCE_SIZE, "region \"%s\" %s (%" PRIu64 " time%s); %s", escaped,
             MISUSES[kind].event, count, count == 1 ? "" : "s", MISUSES[kind].outcome);
}
