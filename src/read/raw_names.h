/* Name compression in raw profiles: "(7) name" defines, and "(7)" refers. */
#ifndef CPROF_READ_RAW_NAMES_H
#define CPROF_READ_RAW_NAMES_H

#include "read/context.h"

typedef enum { NAMES_OBJECTS, NAMES_FILES, NAMES_FUNCTIONS, NAMES_COUNT } NameSpace;

/* Ids are sparse and go up to four billion, so they are hashed, not used as indexes. The tables last
 * through all parts of a file, as a later thread reuses an earlier one's ids. */
typedef struct {
    Profiler *profiler;
    Pattern *inside;              /* as in Origin */
    GHashTable *ids[NAMES_COUNT]; /* id to a place in `symbols`, plus one */
    GArray *symbols;
    size_t name_length; /* as in SymbolParser, for the next function */
    bool split;         /* function names carry Callgrind's recursion levels and callers */
    bool stacked;       /* one of them had callers */
    bool too_deep;      /* one of them was, as in Symbol */
} RawNames;

void raw_names_init(RawNames *names, Profiler *profiler);
void raw_names_clear(RawNames *names);

/* Reads what follows the = of a name line, cutting it up. */
bool raw_names_read(RawNames *names, NameSpace space, char *text, Symbol *symbol, GError **error);

#endif
