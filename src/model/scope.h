/* The part of a run that a profile counts: which functions a name after --only means, and the words by which
 * two profiles are known to have counted the same. */
#ifndef CPROF_MODEL_SCOPE_H
#define CPROF_MODEL_SCOPE_H

#include "base/pattern.h"

/* The clauses that may follow what is counted. Saved files hold these words. */
#define SCOPE_NO_CHILDREN ", without children"
#define SCOPE_SKIPPED ", except child programs named "
#define SCOPE_OPTION ", with "
#define SCOPE_DURING ", during the load"
#define SCOPE_WITHIN ", within "

/* Matches the names of the functions that any of these literal names means. A name without a signature covers
 * every overload and instance, and every name covers the copies that the compiler made. */
Pattern *scope_pattern(const char *const *functions, size_t count);

/* Whether the scope is that of some functions or regions, and whether it is that of regions. */
bool scope_has_names(const char *scope);
bool scope_is_of_regions(const char *scope);

/* The scope_pattern of the functions that the scope names; NULL if it names none. */
Pattern *scope_functions(const char *scope);

/* Sorts a list of names, and drops repeats. */
void scope_sort_names(GPtrArray *names);

/* "function parse", "region a and region b" or SCOPE_WHOLE, from two sorted lists that may be empty or NULL.
 */
GString *scope_describe(const GPtrArray *functions, const GPtrArray *regions);

/* The same scope with its clauses in a fixed order, and in today's words if an earlier release saved it. */
char *scope_normalize(const char *scope);

#endif
