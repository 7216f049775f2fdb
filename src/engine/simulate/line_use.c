#include "engine/simulate/line_use.h"

static size_t way_count(const LineUse *use) {
    return ((size_t)use->cache->shape.set_mask + 1) * use->cache->shape.associativity;
}

static size_t line_size(const LineUse *use) {
    return (size_t)1 << use->cache->shape.line_bits;
}

void line_use_init(LineUse *use, const FirstLevel *cache, Allocator *allocate) {
    use->cache = cache;
    use->used_words =
        line_size(use) > 8 * sizeof(Way) ? line_size(use) / WORD_BITS : sizeof(Way) / sizeof(uint64_t);
    use->bits = allocate(WORD_BITS * sizeof(uint64_t) +
                         way_count(use) * (sizeof(Resident) + use->used_words * sizeof(uint64_t)));
    for (size_t i = 0; i < WORD_BITS; i++)
        use->bits[i] = (uint64_t)1 << i;
    use->residents = (Resident *)(use->bits + WORD_BITS);
    use->used = (uint64_t *)(use->residents + way_count(use));
    line_use_disown(use);
}

static SegmentUse *add_segment(LineUse *use, const Segment *segment) {
    SegmentUse *added = use->allocate(sizeof *added + segment->event_count * sizeof *added->events);
    added->segment = segment;
    added->next = use->segments;
    for (size_t i = 0; i < segment->event_count; i++)
        added->events[i].access = added->events[i].earlier = &use->nobody;
    return use->segments = added;
}

static bool has_accesses(const Segment *segment) {
    for (size_t i = 0; i < segment->event_count; i++)
        if (segment->events[i].kind == EVENT_DATA || segment->events[i].kind == EVENT_GUARDED_DATA)
            return true;
    return false;
}

void line_use_begin_run(LineUse *use, Segment *segment) {
    if (!segment->use && !has_accesses(segment))
        return;
    if (!segment->use)
        segment->use = add_segment(use, segment);
    for (size_t i = 0; segment->use->context != segment->context && i < segment->event_count; i++)
        segment->use->data[i] = DATUM_STALE;
    segment->use->context = segment->context;
    segment->use->runs++;
}

/* A guarded access may not happen, so it counts itself. */
static void count_runs(SegmentUse *use, size_t event, uint64_t runs) {
    if (use->segment->events[event].kind != EVENT_DATA || use->events[event].counted_runs == runs)
        return;
    use->events[event].access->counts[ACCESS_COUNT] += runs - use->events[event].counted_runs;
    use->events[event].counted_runs = runs;
}

void line_use_count_runs(const LineUse *use) {
    for (SegmentUse *known = use->segments; known; known = known->next)
        for (size_t event = 0; event < known->segment->event_count; event++)
            count_runs(known, event, known->runs);
}

static uint64_t count_bits(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

ALWAYS_INLINE uint64_t count_used(uint64_t *used, size_t line_bytes, bool clears) {
    uint64_t count = 0;
    for (size_t i = 0; i * WORD_BITS < line_bytes; i++) {
        count += count_bits(used[i]);
        if (clears)
            used[i] = 0;
    }
    return count;
}

ALWAYS_INLINE void mark_used(uint64_t *used, size_t line_bytes, size_t start, size_t size) {
    if (line_bytes <= WORD_BITS)
        *used |= UINT64_MAX >> (WORD_BITS - size) << start;
    for (size_t i = start; line_bytes > WORD_BITS && i < start + size; i++)
        used[i / WORD_BITS] |= (uint64_t)1 << i % WORD_BITS;
}

ALWAYS_INLINE const PageOwners *find_page(LineUse *use, uint64_t address) {
    uint64_t number = address / PAGE_BYTES + 1;
    size_t slot = number % RECENT_PAGES;
    if (__builtin_expect(use->recent_pages[slot].number != number, false)) {
        use->recent_pages[slot].number = number;
        use->recent_pages[slot].owners = use->find_page(address);
    }
    return use->recent_pages[slot].owners;
}

/* The geometry of D1. Constants for it unroll the loops. */
typedef struct {
    size_t line_bytes, associativity, used_words;
} Layout;

/* Gives what is known of the line afterwards. A fetched line has no fetcher yet. */
ALWAYS_INLINE Resident *touch(LineUse *use, Layout layout, uint64_t address, size_t size, uint64_t now) {
    const FirstLevel *cache = use->cache;
    Way *found = first_level_guess(cache, address);
    bool missed = false;
    if (found->line == (address & -layout.line_bytes))
        found->last_use = now;
    else
        missed = first_level_search(cache, layout.associativity, address, now, &found);
    size_t way = (size_t)(found - cache->sets);
    Resident *resident = &use->residents[way];
    uint64_t *used = &use->used[way * layout.used_words];
    if (missed) {
        resident->fetcher->counts[ACCESS_USED] += count_used(used, layout.line_bytes, true);
        *resident = (Resident){find_page(use, address), NULL};
    }
    mark_used(used, layout.line_bytes, (address & (layout.line_bytes - 1)), size);
    return resident;
}

static __attribute__((noinline)) void change_datum(const LineUse *use, Segment *segment, size_t event,
                                                   DatumId datum) {
    SegmentUse *known = segment->use;
    count_runs(known, event, known->runs - 1);
    known->data[event] = datum;
    Access *earlier = known->events[event].earlier;
    known->events[event].earlier = known->events[event].access;
    known->events[event].access = earlier->datum == datum && earlier->context == segment->context
                                      ? earlier
                                      : use->find_access(segment, &segment->events[event], datum);
}

ALWAYS_INLINE bool claim_if_fetched(Resident *resident, Access *access, size_t line_bytes) {
    if (resident->fetcher)
        return false;
    resident->fetcher = access;
    access->counts[ACCESS_FETCHED] += line_bytes;
    return true;
}

ALWAYS_INLINE Access *pass(LineUse *use, Layout layout, Segment *segment, const Event *event,
                           uint64_t address, uint64_t now, bool is_plain) {
    size_t room = layout.line_bytes - (address & (layout.line_bytes - 1));
    Resident *resident =
        touch(use, layout, address, is_plain || event->size < room ? event->size : room, now);
    size_t place = (size_t)(event - segment->events);
    DatumId datum = resident->page->sole;
    if (datum == DATUM_SEVERAL) {
        datum = page_owner(resident->page, address);
        segment->use->in_shared_pages |= 1U << place;
    }
    if (segment->use->data[place] != datum)
        change_datum(use, segment, place, datum);
    Access *access = segment->use->events[place].access;
    bool missed = claim_if_fetched(resident, access, layout.line_bytes);
    if (!is_plain && event->size > room)
        missed |= claim_if_fetched(touch(use, layout, address + room, event->size - room, now + 1), access,
                                   layout.line_bytes);
    if (!is_plain && event->kind == EVENT_GUARDED_DATA)
        access->counts[ACCESS_COUNT]++;
    if (!missed)
        return NULL;
    access->counts[ACCESS_MISSES]++;
    return access;
}

static __attribute__((noinline)) Access *pass_any(LineUse *use, Segment *segment, const Event *event,
                                                  uint64_t address, uint64_t now) {
    Layout layout = {line_size(use), use->cache->shape.associativity, use->used_words};
    return pass(use, layout, segment, event, address, now, false);
}

Access *line_use_access(LineUse *use, Segment *segment, const Event *event, uint64_t address, uint64_t now) {
    const Layout usual = {64, USUAL_ASSOCIATIVITY, sizeof(Way) / sizeof(uint64_t)};
    bool is_plain = line_size(use) == usual.line_bytes &&
                    use->cache->shape.associativity == usual.associativity && event->kind == EVENT_DATA &&
                    address % usual.line_bytes + event->size <= usual.line_bytes;
    return is_plain ? pass(use, usual, segment, event, address, now, true)
                    : pass_any(use, segment, event, address, now);
}

void line_use_settle(const LineUse *use, int sign) {
    for (size_t way = 0; way < way_count(use); way++)
        use->residents[way].fetcher->counts[ACCESS_USED] +=
            (uint64_t)sign * count_used(&use->used[way * use->used_words], line_size(use), false);
}

void line_use_disown(LineUse *use) {
    for (size_t way = 0; way < way_count(use); way++)
        use->residents[way].fetcher = &use->nobody;
}
