#include "base/text.h"

#include <string.h>

void text_append_escaped(GString *out, const char *text, enum cprof_escaping escaping) {
    size_t start = out->len;
    g_string_set_size(out, start + CPROF_ESCAPED_SIZE(strlen(text)));
    g_string_truncate(out, start + cprof_text_escape(out->str + start, text, escaping));
}

void text_append_printable(GString *out, const char *text) {
    const char *rest = text_skip_plain(text, 0, 0);
    text_append_bytes(out, text, (size_t)(rest - text));
    if (*rest)
        text_append_escaped(out, rest, CPROF_ESCAPE_TERMINAL);
}

static char *escaped(const char *text, enum cprof_escaping escaping) {
    char *out = g_malloc(CPROF_ESCAPED_SIZE(strlen(text)));
    return g_realloc(out, cprof_text_escape(out, text, escaping) + 1);
}

char *text_printable(const char *text) {
    return escaped(text, CPROF_ESCAPE_TERMINAL);
}

char *text_valid(const char *text) {
    return escaped(text, CPROF_ESCAPE_INVALID);
}

void text_append_hex(GString *out, uint64_t number) {
    char digits[16];
    char *at = digits + sizeof digits;
    do
        *--at = "0123456789abcdef"[number % 16];
    while (number /= 16);
    text_append_bytes(out, at, (size_t)(digits + sizeof digits - at));
}

static size_t character_width(const char *text) {
    if (!(*text & 0x80))
        return 1;
    gunichar character = g_utf8_get_char(text);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

size_t text_width(const char *text) {
    size_t width = (size_t)(text_skip_plain(text, 0, 0) - text);
    for (text += width; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

const char *text_fitting_start(const char *text, size_t width) {
    for (size_t used = 0; *text; text = g_utf8_next_char(text)) {
        used += character_width(text);
        if (used > width)
            break;
    }
    return text;
}

const char *text_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        slash = strrchr(path, '\\');
    return slash && slash[1] ? slash + 1 : path;
}

const char *text_adopt(GStringChunk *strings, char *text) {
    g_autofree char *owned = text;
    return owned ? g_string_chunk_insert_const(strings, owned) : NULL;
}

char *text_command_line(const char *const *words) {
    GString *line = g_string_new(NULL);
    for (const char *const *word = words; *word; word++) {
        bool plain = **word && !strpbrk(*word, " \t\n\"'`$&|;<>()*?[]{}#~!\\");
        g_autofree char *quoted = plain ? NULL : g_shell_quote(*word);
        g_string_append_printf(line, "%s%s", word == words ? "" : " ", plain ? *word : quoted);
    }
    return g_string_free(line, false);
}

int text_compare_pointed(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}
