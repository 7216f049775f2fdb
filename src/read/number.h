/* The numbers of a raw profile. Numbers are most of its bytes, so these functions are inline. They need no
 * length, since every line ends in a newline or a zero. */
#ifndef CPROF_READ_NUMBER_H
#define CPROF_READ_NUMBER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Unlike g_str_has_prefix, it does not look for the end of `text`. */
static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

static inline const char *skip_blanks(const char *at) {
    while (is_blank(*at))
        at++;
    return at;
}

static inline bool is_line_end(char c) {
    return c == '\n' || c == '\0';
}

static inline unsigned digit_at(const char *at) {
    return (unsigned)(unsigned char)*at - '0';
}

/* Decimal or 0x, with a check for overflow on every digit. */
const char *number_scan_checked(const char *at, uint64_t *value);

/* Gives the end of the number, or NULL if there is none or it does not fit 64 bits. */
static inline const char *number_scan(const char *at, uint64_t *value) {
    enum { SAFE_DIGITS = 18 };
    const char *start = at;
    uint64_t sum = 0;
    for (unsigned digit; (digit = digit_at(at)) <= 9; at++)
        sum = sum * 10 + digit;
    if (G_UNLIKELY((size_t)(at - start) - 1 >= SAFE_DIGITS || *at == 'x'))
        return number_scan_checked(start, value);
    *value = sum;
    return at;
}

/* A cost: a number with an optional sign, or a dot for zero. NULL as above. */
static inline const char *number_scan_cost(const char *at, int64_t *cost) {
    if (G_UNLIKELY(*at == '.')) {
        *cost = 0;
        return at + 1;
    }
    bool negative = *at == '-';
    uint64_t size = 0;
    at = number_scan(at + negative, &size);
    *cost = (int64_t)(negative ? 0 - size : size);
    return size <= (uint64_t)INT64_MAX + negative ? at : NULL;
}

/* Explains why the word at `at` is not a `what`, and yields false. */
bool number_refuse(const char *at, const char *what, GError **error);

#endif
