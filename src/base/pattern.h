/* Regular expressions, over PCRE2. They match bytes, because names need not be UTF-8. */
#ifndef CPROF_BASE_PATTERN_H
#define CPROF_BASE_PATTERN_H

#include <glib.h>
#include <stdbool.h>

typedef struct Pattern Pattern;

/* For a user's expression. */
Pattern *pattern_new(const char *expression, GError **error);
/* For one of cprof's own, where a mistake is a bug. */
Pattern *pattern_fixed(const char *expression);
/* The same for a string constant. It is compiled when a thread first asks for it, and that thread keeps it.
 */
Pattern *pattern_constant(const char *expression);
void pattern_free(Pattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pattern, pattern_free)

/* A pattern that matches where either does, each with its own flags and groups. It takes over both; `first`
 * may be NULL. Its groups are not kept. */
Pattern *pattern_either(Pattern *first, Pattern *second);

const char *pattern_text(const Pattern *pattern);

/* Searches `subject`, and keeps the groups until the next search. With NULL for either there is no match. */
bool pattern_match(Pattern *pattern, const char *subject);
bool pattern_match_bytes(Pattern *pattern, const char *subject, size_t length);

/* Fails if any search so far was given up as too costly, and so wrongly counted as no match. */
bool pattern_check(const Pattern *pattern, GError **error);

/* Offsets of a group of the last match, a pointer to its start, and a copy. Unset groups give NULL. */
size_t pattern_start(const Pattern *pattern, size_t group);
size_t pattern_end(const Pattern *pattern, size_t group);
const char *pattern_at(const Pattern *pattern, size_t group);
char *pattern_dup(const Pattern *pattern, size_t group);

/* A copy of `subject` with every match replaced. */
char *pattern_replace(Pattern *pattern, const char *subject, const char *replacement);

#endif
