/* The places that allocate, and what each has allocated. Like all counts, they belong to the thread that
 * replays the trace, where there is one. */
#ifndef CPROF_ENGINE_HEAP_SITES_H
#define CPROF_ENGINE_HEAP_SITES_H

#include "engine/count/stack.h"

/* The calls that lead to a function, from the innermost outward. Recursion that starts no new function is
 * cut out, which keeps chains few and changes no inclusive cost. */
typedef struct Chain {
    Entry *link;
    struct Chain *outer; /* NULL in the outermost function */
    Segment *site;       /* in the outer function; its last instruction made the call */
    Function *function;
    Arc *arc;        /* NULL where calls are not recorded */
    uint32_t number; /* of the chain that stands for it: its own, unless it closes a cycle */
    bool reenters;   /* the function is in `outer` too */
    uint64_t inclusive[HEAP_COLUMN_COUNT]; /* zeros, except while sites_settle runs */
} Chain;

/* A call to an allocator, reached in one way and in one context. */
typedef struct HeapSite {
    Entry *link;
    Chain *chain;
    Context *context;
    Segment *segment;                   /* in the chain's function; its last instruction made the call */
    uint64_t counts[HEAP_COLUMN_COUNT]; /* since the last dump; the peak is set by sites_settle */
    uint64_t live;                      /* bytes */
    uint64_t at_peak;                   /* if `peak_number` is the latest; otherwise `live` is */
    uint64_t peak_number;
    uint64_t dumped_peak;
    uint64_t generation; /* see sites_restart */
    struct Datum *datum; /* with --data */
} HeapSite;

extern Arena heap_arena;
extern Table all_heap_sites;

/* The site of the allocator's call that is on top of the current stack. */
HeapSite *sites_find_current(void);

/* A block of the site begins, or ends. */
void site_add(HeapSite *site, uint64_t size);
void site_remove(HeapSite *site, uint64_t size);

/* Before a dump: completes the sites' counts, and adds them to the arcs of their chains. With `has_peak`, the
 * counts get what the peak has changed by since the last such dump. */
void sites_settle(bool has_peak);

/* After a dump. */
void sites_zero(void);

/* Starts again with nothing live, as a forked child does. Older sites stay valid, but count no more. */
void sites_restart(void);

#endif
