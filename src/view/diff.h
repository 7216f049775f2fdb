/* Matches the functions, paths and rows of an old profile with those of a new one. */
#ifndef CPROF_VIEW_DIFF_H
#define CPROF_VIEW_DIFF_H

#include "view/rows.h"

/* Function names lose compiler suffixes and Rust hashes, and are interned in `names`. An old path becomes
 * the new profile's path with the longest common ending. `old` may be NULL. */
void aliases_init(Aliases *of_old, Aliases *of_now, const Profiler *old, const Profiler *now,
                  GStringChunk *names);
void aliases_clear(Aliases *aliases);

/* Gives each row of `now` its old figures, and appends the rows that vanished. `key` has the Part that
 * tell rows apart. Rows left over on both sides match if they alone have their function's name, which
 * follows a function through a renamed file or program. */
void diff_join(Rows *now, const Rows *old, unsigned key);

/* Drops the rows that `side` lacks, for a side on which absent does not mean zero. */
void diff_keep_present(Rows *joined, Side side);

#endif
