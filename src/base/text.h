/* Names as text: they come from programs and files, and may hold any byte. */
#ifndef CPROF_BASE_TEXT_H
#define CPROF_BASE_TEXT_H

#include "regions/text.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* g_string_append_len without the call, which would take most of the time of a long report. */
static inline void text_append_bytes(GString *out, const char *bytes, size_t length) {
    if (G_UNLIKELY(out->len + length >= out->allocated_len)) {
        g_string_append_len(out, bytes, (gssize)length);
        return;
    }
    memcpy(out->str + out->len, bytes, length);
    out->len += length;
    out->str[out->len] = '\0';
}

static inline void text_append(GString *out, const char *text) {
    text_append_bytes(out, text, strlen(text));
}

/* The first character that is not printable ASCII, or is `one` or `other`. */
static inline const char *text_skip_plain(const char *text, char one, char other) {
    while (*text >= ' ' && *text <= '~' && *text != one && *text != other)
        text++;
    return text;
}

void text_append_escaped(GString *out, const char *text, enum cprof_escaping escaping);

/* Appends `text` as valid UTF-8 that cannot steer a terminal: control characters, direction overrides and
 * bytes that are not UTF-8 become \xNN, so nothing is lost. */
void text_append_printable(GString *out, const char *text);
char *text_printable(const char *text);

/* A copy that is valid UTF-8, for formats that escape control characters in their own way. */
char *text_valid(const char *text);

/* Without 0x. It is for millions of addresses, where printf would take most of the time. */
void text_append_hex(GString *out, uint64_t number);

/* The terminal columns that printable text takes. */
size_t text_width(const char *text);
/* The end of the longest start of it that fits. */
const char *text_fitting_start(const char *text, size_t width);

/* Orders a GPtrArray of strings. */
int text_compare_pointed(const void *left, const void *right);

/* What follows the last slash or backslash. */
const char *text_file_name(const char *path);

/* Moves a string from g_malloc, or NULL, into `strings`. The second formats one there. */
const char *text_adopt(GStringChunk *strings, char *text);
#define text_keep(strings, ...) text_adopt(strings, g_strdup_printf(__VA_ARGS__))

/* The words as one line that a shell would read back. */
char *text_command_line(const char *const *words);

#endif
