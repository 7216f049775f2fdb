/* For --data: charges each access to the datum that holds its first byte, and notes which bytes of each line
 * in D1 are used.
 *
 * A line belongs to the access that fetched it. That one is charged with all its bytes, and with all that any
 * access uses before the line is evicted. No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_LINE_USE_H
#define CPROF_ENGINE_SIMULATE_LINE_USE_H

#include "engine/simulate/first_level.h"
#include "engine/simulate/last_level.h"

/* Stands for a global, a heap site, a stack or a mapping. 0 is memory of which nothing is known. */
typedef uint32_t DatumId;

enum { PAGE_BITS = 12, PAGE_BYTES = 1 << PAGE_BITS, WORDS_PER_PAGE = PAGE_BYTES / sizeof(uint64_t) };

/* No datum has these. */
#define DATUM_STALE UINT32_MAX
#define DATUM_SEVERAL (UINT32_MAX - 1)

/* Which data lie in one page of the program's memory. */
typedef struct {
    DatumId *ids;   /* for each of its equal parts */
    uint32_t parts; /* one, or one for each word or byte */
} PageOwners;

static inline DatumId page_owner(const PageOwners *page, uint64_t address) {
    return page->ids[address % PAGE_BYTES * page->parts >> PAGE_BITS];
}

typedef void AccessHandler(void *context, Event *event, uint64_t address, uint64_t now, Segment *segment);

/* What one event has done to one datum in one context. */
typedef struct Access {
    void *link;
    const Event *event;
    struct Context *context;
    uint64_t datum; /* a DatumId */
    uint64_t counts[ACCESS_COLUMN_COUNT];
    Segment *segment;
} Access;

/* Which Access each event of a segment is counting for. An event runs whenever its segment does, so it is
 * counted only when its Access changes, by the runs since. */
typedef struct SegmentUse {
    uint64_t other_runs;              /* its simulated runs, less those in Segment.runs */
    DatumId data[SEGMENT_MAX_EVENTS]; /* DATUM_STALE after a change of context */
    const Segment *segment;
    struct SegmentUse *next;
    struct {
        Access *access, *earlier;
        uint64_t counted_runs;
    } events[];
} SegmentUse;

/* Call as the segment leaves its context, while it still has its runs. */
static inline void line_use_leave_context(const Segment *segment) {
    if (!segment->use)
        return;
    segment->use->other_runs += segment->runs;
    for (size_t i = 0; i < segment->event_count; i++)
        segment->use->data[i] = DATUM_STALE;
}

/* What is known of the line in a way of D1. It is as large as a Way, so that one offset finds both. */
typedef struct {
    uint64_t used; /* a bit for each of its first bytes */
    DatumId owner; /* of its whole page, or DATUM_SEVERAL */
} Resident;

/* Compiled code needs lines of at most this many bytes. */
enum { WORD_BITS = 64 };

/* For compiled code: the datum of every four bytes of a way's line, or DATUM_SEVERAL. */
typedef struct {
    DatumId ids[WORD_BITS / sizeof(DatumId)];
} LineOwners;

typedef struct {
    uint32_t tag;
    DatumId owner; /* as in Resident */
    const PageOwners *owners;
} RecentPage;

enum { RECENT_PAGES = 4096 };

typedef struct {
    /* What these give never moves. The last gives zeroed memory. */
    const PageOwners *(*find_page)(uint64_t address);
    Access *(*find_access)(Segment *segment, const Event *event, DatumId datum);
    void *(*allocate)(size_t size);

    FirstLevel cache; /* these two are copies, which saves a step on each miss */
    LastLevel last_level;
    uint64_t *bits;      /* for compiled code: each bit by itself. The next two follow it in memory. */
    Resident *residents; /* by way, as are the next three */
    LineOwners *owners;
    Access **fetchers;
    uint64_t *more_used; /* the further words of `used`, for longer lines */
    RecentPage *recent_pages;
    SegmentUse *segments; /* the first of a list */
    Access nobody;        /* is charged with what does not count */
} LineUse;

/* The caller has set the functions. The caches must pass geometry_suits_data. */
void line_use_init(LineUse *use, const FirstLevel *cache, const LastLevel *last_level, Allocator *allocate);

/* Whether the whole page of the address holds one datum, as those of stacks and large blocks do. */
bool line_use_has_one_owner(LineUse *use, uint64_t address);

/* Call before the accesses of a run that is not compiled, once the segment has counted it. */
void line_use_begin_run(LineUse *use, Segment *segment, bool is_simulated);

/* These pass an access through the caches, at `now` and the tick after, and count it. The first argument is
 * the LineUse. The second function is quicker, and needs the usual caches and an access that is not guarded.
 */
AccessHandler line_use_access, line_use_access_usually;

/* Call once the addresses in [start, end) have other data. */
void line_use_change_owners(LineUse *use, uint64_t start, uint64_t end);

/* Brings the number of accesses up to date in every Access. */
void line_use_count_runs(const LineUse *use);

/* Charges the bytes that the lines still in D1 have had used so far. With a `sign` of -1 it takes them back,
 * which a dump does after zeroing the counts, so that the eviction adds only what is new. */
void line_use_settle(const LineUse *use, int sign);

/* The lines in D1 now count for nobody. */
void line_use_disown(LineUse *use);

#endif
