/* Events, and the one table of all that cprof knows of an event or a built-in formula by its name. */
#ifndef CPROF_MODEL_EVENT_H
#define CPROF_MODEL_EVENT_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    EVENT_CACHEGRINDS = 1 << 0, /* one of Cachegrind's nine */
    EVENT_SIMULATED = 1 << 1, /* it needs the cache simulation, and each simulator counts it in its own way */
    EVENT_MISS = 1 << 2,      /* it also depends on the sizes of the caches */
    EVENT_BRANCH = 1 << 3,    /* it needs the branch simulation */
    EVENT_INSTRUCTIONS = 1 << 4, /* Callgrind charges a few of them to other functions than Cachegrind does */
    EVENT_HEAP = 1 << 5,         /* it needs --heap */
    EVENT_DATA_ONLY = 1 << 6,    /* only the profile of derive_data has it */
} EventTrait;

typedef struct {
    const char *name;
    const char *meaning;
    const char *formula; /* only for a derived event, which has no column */
    const char *unit;
    const char *caption; /* of its total in a summary, where that is not its name */
    unsigned traits;     /* of EventTrait */
    unsigned priority; /* for room in a table, where 1 comes first; a region's statistic with 0 is left out */
    bool per_row;      /* a figure such as a maximum, whose sum over rows means nothing */
    size_t samples;    /* if not 0, the column that counts its samples; a row with none has no value */
} Event;

/* Ends with a row that has no name. It starts with Cachegrind's nine, in the order of CacheCounts. */
extern const Event known_events[];

/* The event, with what it leaves open filled in from the table. The ending of an unknown name gives its unit,
 * as in wait_ns. */
Event event_describe(Event event);

/* Whether the name, in any case, is that of a known event or formula with EVENT_DATA_ONLY. */
bool event_is_of_data(const char *name);

#endif
