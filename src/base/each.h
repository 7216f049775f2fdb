/* Orders for sorting, and loops for a body that needs no index and does not add or remove elements. */
#ifndef CPROF_BASE_EACH_H
#define CPROF_BASE_EACH_H

#include <glib.h>

/* As strcmp, for two numbers of any type. */
#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name

/* `item` points to each element of a GArray of `Type` in turn. */
#define FOR_EACH(Type, item, array)                                                                          \
    for (Type *item = (void *)(array)->data, *item##_end = (array)->len ? item + (array)->len : item;        \
         item != item##_end; item++)

/* `item` is each pointer of a GPtrArray in turn. */
#define FOR_EACH_POINTER(Type, item, array)                                                                  \
    for (Type **item##_at = (void *)(array)->pdata,                                                          \
              **item##_end = (array)->len ? item##_at + (array)->len : item##_at, *item;                     \
         item##_at != item##_end && (item = *item##_at, TRUE); item##_at++)

/* `item` points to each key of a Tally in turn. */
#define FOR_EACH_KEY(Type, item, tally)                                                                      \
    for (Type *item = (void *)(tally)->keys, *item##_end = (tally)->count ? item + (tally)->count : item;    \
         item != item##_end; item++)

// NOLINTEND(bugprone-macro-parentheses)

#endif
