/* Names in the callgrind format. "(7) name" defines an id, and "(7)" refers to it. Callgrind adds a context
 * to a function's name: f'2 once f is already running, and f'caller'grandcaller. */
#ifndef CPROF_READ_RAW_NAMES_H
#define CPROF_READ_RAW_NAMES_H

#include "base/pattern.h"
#include "model/profiler.h"

typedef enum { NAMES_OBJECTS, NAMES_FILES, NAMES_FUNCTIONS, NAMES_COUNT } NameSpace;

typedef struct {
    const char *text; /* interned, and without its context */
    uint32_t stack;   /* its caller's Frame, if the profile wants stacks; else NO_STACK */
    bool reentry;
    bool outside;  /* neither the function nor any of its callers matches `inside` */
    uint8_t signs; /* the ForkSigns that the function gives */
} Name;

/* The tables last through all parts of a file, as a later thread reuses an earlier one's ids. */
typedef struct {
    Profiler *profiler;
    Pattern *inside; /* as in FileFacts */
    bool contexts;   /* function names have them */
    bool tolerant;   /* an id that was never defined is an unknown name, and no error */
    size_t length;   /* if not 0, the next function's name is this long, whatever apostrophes it holds */

    /* Ids are sparse and go up to four billion, so they are hashed to a place in `defined`, plus one. */
    GHashTable *ids[NAMES_COUNT];
    GArray *defined; /* of Name */

    bool has_callers; /* some context had callers */
    bool lost;        /* the id of some file or function was never defined */
    bool too_deep;    /* some function counted as outside, though its outermost callers were not recorded */
} RawNames;

void raw_names_init(RawNames *names, Profiler *profiler, Pattern *inside, bool contexts);
void raw_names_clear(RawNames *names);

/* Reads what follows the = of a name line. Both cut `text` up. */
bool raw_names_read(RawNames *names, NameSpace space, char *text, Name *name, GError **error);
/* Reads a function's name that has no id before it. */
Name raw_names_read_function(RawNames *names, char *text);

#endif
