/* Runs cprof and reads its JSON. What these give lives until the test program ends. */
#ifndef CPROF_TESTS_PROFILE_H
#define CPROF_TESTS_PROFILE_H

#include "support/shell.h"

#include <jansson.h>

/* Fails the test unless the text is JSON. */
json_t *parse_json(const char *text);

/* Runs a line that prints JSON, as shell_expect does. */
#define shell_json(status, ...) parse_json(shell_expect(status, __VA_ARGS__)->out)

/* The member at a path such as "totals.delta.Ir" or "functions.0.file". A missing one fails the test. */
json_t *member(const json_t *root, const char *path);
int64_t count_at(const json_t *root, const char *path);
/* NULL for null. */
const char *text_at(const json_t *root, const char *path);

/* The first row whose `key` is `text`, or NULL; and the same for a function that must be there. */
json_t *find_row(const json_t *report, const char *key, const char *text);
json_t *function_row(const json_t *report, const char *function);

/* A function's self cost, over all its rows; 0 if it has none. */
int64_t cost_of(const json_t *report, const char *function, const char *event);

/* Fails the test unless the rows and the rest add up to the totals in every event that is a count. */
void assert_adds_up(const json_t *report);

/* Fails the test unless both have the same costs for each function, file and line, whatever their objects. */
void assert_same_costs(const json_t *one, const json_t *other);

/* Builds fixtures/programs/subject.c as ./subject, with these further flags. Its spin(n) runs SPIN(n)
 * instructions. */
void build_subject(const char *flags);
#define SPIN(n) (2 * (int64_t)(n) + 1)

/* A group setup: scratch_setup, then ./subject. */
int subject_setup(void **state);

#endif
