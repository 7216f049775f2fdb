#include "base/pattern.h"

#include "base/error.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

struct Pattern {
    char *text;
    pcre2_code *code;
    pcre2_match_data *match;
    const char *subject;
    unsigned searches;
    bool gave_up;
    Pattern *alternative;
};

/* Compiling to machine code costs as much as this many interpreted searches, or as one of this many bytes. */
enum { SEARCHES_BEFORE_JIT = 32, BYTES_BEFORE_JIT = 4096 };

Pattern *pattern_new(const char *expression, GError **error) {
    int reason;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, 0, &reason, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[160];
        pcre2_get_error_message(reason, message, sizeof message);
        return REFUSE_NULL(error, "'%s' is not a regular expression: %s", expression, (const char *)message);
    }
    Pattern *pattern = g_new0(Pattern, 1);
    pattern->text = g_strdup(expression);
    pattern->code = code;
    pattern->match = pcre2_match_data_create_from_pattern(code, NULL);
    return pattern;
}

Pattern *pattern_fixed(const char *expression) {
    Pattern *pattern = pattern_new(expression, NULL);
    g_assert(pattern);
    return pattern;
}

Pattern *pattern_constant(const char *expression) {
    static GPrivate compiled = G_PRIVATE_INIT((GDestroyNotify)g_hash_table_unref);
    if (!g_private_get(&compiled))
        g_private_set(&compiled, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pattern_free));
    Pattern *pattern = g_hash_table_lookup(g_private_get(&compiled), expression);
    if (!pattern)
        g_hash_table_insert(g_private_get(&compiled), (char *)expression,
                            pattern = pattern_fixed(expression));
    return pattern;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each expression on the command line
void pattern_free(Pattern *pattern) {
    if (!pattern)
        return;
    pattern_free(pattern->alternative);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    g_free(pattern->text);
    g_free(pattern);
}

Pattern *pattern_either(Pattern *first, Pattern *second) {
    if (first) {
        g_autofree char *own = second->text;
        second->text = g_strconcat(first->text, "' or '", own, NULL);
        second->alternative = first;
    }
    return second;
}

const char *pattern_text(const Pattern *pattern) {
    return pattern->text;
}

bool pattern_match_bytes(Pattern *pattern, const char *subject, size_t length) {
    if (++pattern->searches == SEARCHES_BEFORE_JIT || length >= BYTES_BEFORE_JIT)
        pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
    pattern->subject = subject;
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)subject, length, 0, 0, pattern->match, NULL);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result =
            pcre2_match(pattern->code, (PCRE2_SPTR)subject, length, 0, PCRE2_NO_JIT, pattern->match, NULL);
    pattern->gave_up |= result < PCRE2_ERROR_NOMATCH;
    return result >= 0;
}

bool pattern_match(Pattern *pattern, const char *subject) {
    for (Pattern *one = pattern; one && subject; one = one->alternative) {
        bool found = pattern_match_bytes(one, subject, strlen(subject));
        pattern->gave_up |= one->gave_up;
        if (found)
            return true;
    }
    return false;
}

bool pattern_check(const Pattern *pattern, GError **error) {
    return !pattern || !pattern->gave_up ||
           REFUSE(error, "the expression '%s' backtracks too much on these names; simplify it",
                  pattern->text);
}

size_t pattern_start(const Pattern *pattern, size_t group) {
    return pcre2_get_ovector_pointer(pattern->match)[2 * group];
}

size_t pattern_end(const Pattern *pattern, size_t group) {
    return pcre2_get_ovector_pointer(pattern->match)[2 * group + 1];
}

const char *pattern_at(const Pattern *pattern, size_t group) {
    size_t start = pattern_start(pattern, group);
    return start == PCRE2_UNSET ? NULL : pattern->subject + start;
}

char *pattern_dup(const Pattern *pattern, size_t group) {
    return g_strndup(pattern_at(pattern, group), pattern_end(pattern, group) - pattern_start(pattern, group));
}

char *pattern_replace(Pattern *pattern, const char *subject, const char *replacement) {
    size_t length = strlen(subject);
    PCRE2_SIZE size = (length + 1) * (strlen(replacement) + 1);
    char *result = g_malloc(size);
    if (pcre2_substitute(pattern->code, (PCRE2_SPTR)subject, length, 0,
                         PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_LITERAL, pattern->match, NULL,
                         (PCRE2_SPTR)replacement, PCRE2_ZERO_TERMINATED, (PCRE2_UCHAR *)result, &size) < 0)
        memcpy(result, subject, length + 1);
    return result;
}
