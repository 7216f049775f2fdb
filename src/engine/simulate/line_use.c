#include "engine/simulate/line_use.h"

#include <emmintrin.h>

static size_t way_count(const LineUse *use) {
    return ((size_t)use->cache.shape.set_mask + 1) * use->cache.shape.associativity;
}

static size_t line_size(const LineUse *use) {
    return (size_t)1 << use->cache.shape.line_bits;
}

void line_use_init(LineUse *use, const FirstLevel *cache, const LastLevel *last_level, Allocator *allocate) {
    use->last_level = *last_level;
    use->cache = *cache;
    use->recent_pages = allocate(RECENT_PAGES * sizeof(RecentPage));
    use->bits =
        allocate(WORD_BITS * sizeof(uint64_t) + way_count(use) * (sizeof(Resident) + sizeof(LineOwners)));
    for (size_t i = 0; i < WORD_BITS; i++)
        use->bits[i] = (uint64_t)1 << i;
    use->owners = (LineOwners *)(use->bits + WORD_BITS);
    use->residents = (Resident *)(use->owners + way_count(use));
    use->fetchers = (Access **)allocate(way_count(use) * sizeof(Access *));
    use->more_used = allocate(way_count(use) * line_size(use) / 8);
    line_use_disown(use);
}

static SegmentUse *add_segment(LineUse *use, const Segment *segment) {
    SegmentUse *added = use->allocate(sizeof *added + segment->event_count * sizeof *added->events);
    added->segment = segment;
    added->next = use->segments;
    added->other_runs = 1 - segment->runs;
    for (size_t i = 0; i < segment->event_count; i++) {
        added->data[i] = DATUM_STALE;
        added->events[i].access = added->events[i].earlier = &use->nobody;
    }
    return use->segments = added;
}

static bool has_accesses(const Segment *segment) {
    for (size_t i = 0; i < segment->event_count; i++)
        if (segment->events[i].kind == EVENT_DATA || segment->events[i].kind == EVENT_GUARDED_DATA)
            return true;
    return false;
}

void line_use_begin_run(LineUse *use, Segment *segment, bool is_simulated) {
    if (segment->use)
        segment->use->other_runs -= !is_simulated;
    else if (is_simulated && has_accesses(segment))
        segment->use = add_segment(use, segment);
}

static uint64_t simulated_runs(const SegmentUse *use) {
    return use->other_runs + use->segment->runs;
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
            count_runs(known, event, simulated_runs(known));
}

static uint64_t count_bits(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

ALWAYS_INLINE uint64_t *used_word(const LineUse *use, size_t line_bytes, size_t way, size_t byte) {
    return byte < WORD_BITS ? &use->residents[way].used
                            : &use->more_used[(way * line_bytes + byte) / WORD_BITS];
}

ALWAYS_INLINE uint64_t count_used(const LineUse *use, size_t line_bytes, size_t way, bool clears) {
    uint64_t count = 0;
    for (size_t byte = 0; byte < line_bytes; byte += WORD_BITS) {
        uint64_t *word = used_word(use, line_bytes, way, byte);
        count += count_bits(*word);
        if (clears)
            *word = 0;
    }
    return count;
}

ALWAYS_INLINE void mark_used(const LineUse *use, size_t line_bytes, size_t way, size_t start, size_t size) {
    if (line_bytes <= WORD_BITS)
        use->residents[way].used |= UINT64_MAX >> (WORD_BITS - size) << start;
    for (size_t byte = start; line_bytes > WORD_BITS && byte < start + size; byte++)
        *used_word(use, line_bytes, way, byte) |= (uint64_t)1 << byte % WORD_BITS;
}

static __attribute__((noinline)) void copy_any_owners(LineOwners *to, const PageOwners *page, uint64_t line,
                                                      size_t line_bytes) {
    for (size_t byte = 0; byte < line_bytes && byte < WORD_BITS; byte += sizeof(DatumId)) {
        const DatumId *id = &page->ids[(line + byte) % PAGE_BYTES * page->parts >> PAGE_BITS];
        bool has_several = page->parts == PAGE_BYTES && (id[0] ^ id[1]) | (id[0] ^ id[2]) | (id[0] ^ id[3]);
        to->ids[byte / sizeof(DatumId)] = has_several ? DATUM_SEVERAL : *id;
    }
}

ALWAYS_INLINE void copy_owners(const LineUse *use, size_t way, const RecentPage *recent, uint64_t line,
                               size_t line_bytes) {
    LineOwners *to = &use->owners[way];
    __m128i *vectors = (__m128i *)(void *)to;
    const PageOwners *page = recent->owners;
    use->residents[way].owner = recent->owner;
    if (recent->owner != DATUM_SEVERAL) {
        vectors[0] = vectors[1] = vectors[2] = vectors[3] = _mm_set1_epi32((int)recent->owner);
    } else if (page->parts == WORDS_PER_PAGE && line_bytes == WORD_BITS) {
        const __m128i *words = (const void *)&page->ids[line % PAGE_BYTES / sizeof(uint64_t)];
        for (size_t i = 0; i < 2; i++) {
            __m128i four = _mm_loadu_si128(&words[i]);
            vectors[2 * i] = _mm_unpacklo_epi32(four, four);
            vectors[2 * i + 1] = _mm_unpackhi_epi32(four, four);
        }
    } else {
        copy_any_owners(to, page, line, line_bytes);
    }
}

ALWAYS_INLINE RecentPage *recent_page(LineUse *use, uint64_t address) {
    return &use->recent_pages[address / PAGE_BYTES % RECENT_PAGES];
}

/* The rest of the page's number. It is not 0, and the program's addresses have at most 47 bits. */
ALWAYS_INLINE uint32_t page_tag(uint64_t address) {
    return ~(uint32_t)(address / PAGE_BYTES / RECENT_PAGES);
}

static DatumId whole_owner(const PageOwners *page) {
    return page->parts == 1 ? page->ids[0] : DATUM_SEVERAL;
}

static __attribute__((noinline)) void load_page(LineUse *use, uint64_t address) {
    const PageOwners *owners = use->find_page(address);
    *recent_page(use, address) = (RecentPage){page_tag(address), whole_owner(owners), owners};
}

ALWAYS_INLINE const RecentPage *find_page(LineUse *use, uint64_t address) {
    if (recent_page(use, address)->tag != page_tag(address))
        load_page(use, address);
    return recent_page(use, address);
}

ALWAYS_INLINE DatumId owner_at(const RecentPage *page, uint64_t address) {
    return page->owner != DATUM_SEVERAL ? page->owner : page_owner(page->owners, address);
}

bool line_use_has_one_owner(LineUse *use, uint64_t address) {
    return find_page(use, address)->owner != DATUM_SEVERAL;
}

/* For the part of an access that lies in one line. Says whether it had to fetch that. */
ALWAYS_INLINE bool touch(LineUse *use, const FirstLevel *cache, const RecentPage *page, Access *access,
                         uint64_t address, size_t size, uint64_t now) {
    size_t line_bytes = (size_t)1 << cache->shape.line_bits;
    Way *found;
    bool missed = first_level_touch(cache, address, now, &found);
    size_t way = (size_t)(found - cache->sets);
    if (missed) {
        use->fetchers[way]->counts[ACCESS_USED] += count_used(use, line_bytes, way, true);
        use->fetchers[way] = access;
        access->counts[ACCESS_FETCHED] += line_bytes;
        copy_owners(use, way, page, address & -line_bytes, line_bytes);
    }
    mark_used(use, line_bytes, way, address & (line_bytes - 1), size);
    return missed;
}

static __attribute__((noinline)) void change_datum(const LineUse *use, Segment *segment, size_t event,
                                                   DatumId datum) {
    SegmentUse *known = segment->use;
    count_runs(known, event, simulated_runs(known) - 1);
    known->data[event] = datum;
    Access *earlier = known->events[event].earlier;
    known->events[event].earlier = known->events[event].access;
    known->events[event].access = earlier->datum == datum && earlier->context == segment->context
                                      ? earlier
                                      : use->find_access(segment, &segment->events[event], datum);
}

ALWAYS_INLINE Access *find_access(const LineUse *use, Segment *segment, const Event *event, DatumId datum) {
    size_t place = (size_t)(event - segment->events);
    if (segment->use->data[place] != datum)
        change_datum(use, segment, place, datum);
    return segment->use->events[place].access;
}

ALWAYS_INLINE void count_miss(const LastLevel *last_level, Access *access, Event *event, uint64_t address,
                              uint64_t last_byte) {
    access->counts[ACCESS_MISSES]++;
    if (last_level_pass(last_level, event, address, last_byte))
        access->counts[ACCESS_LAST_LEVEL_MISSES]++;
}

ALWAYS_INLINE void pass_lines(LineUse *use, const FirstLevel *cache, Event *event, uint64_t address,
                              uint64_t now, Segment *segment) {
    size_t line_bytes = (size_t)1 << cache->shape.line_bits;
    Access *access = find_access(use, segment, event, owner_at(find_page(use, address), address));
    size_t room = line_bytes - (address & (line_bytes - 1));
    bool missed = false;
    for (size_t done = 0, part = room; done < event->size; done += part, part = line_bytes) {
        size_t size = event->size - done < part ? event->size - done : part;
        missed |= touch(use, cache, find_page(use, address + done), access, address + done, size, now++);
    }
    if (event->kind == EVENT_GUARDED_DATA)
        access->counts[ACCESS_COUNT]++;
    if (missed)
        count_miss(&use->last_level, access, event, address, address + event->size - 1);
}

void line_use_access(void *context, Event *event, uint64_t address, uint64_t now, Segment *segment) {
    LineUse *use = context;
    pass_lines(use, &use->cache, event, address, now, segment);
}

static __attribute__((noinline)) void access_any_lines(LineUse *use, Event *event, uint64_t address,
                                                       uint64_t now, Segment *segment) {
    FirstLevel cache = first_level_as_usual(&use->cache);
    pass_lines(use, &cache, event, address, now, segment);
}

ALWAYS_INLINE void pass_usually(LineUse *use, const RecentPage *page, Access *access, Event *event,
                                uint64_t address, uint64_t now) {
    FirstLevel cache = first_level_as_usual(&use->cache);
    LastLevel last_level = last_level_as_usual(&use->last_level);
    __builtin_prefetch(last_level_ways(&last_level, address));
    if (touch(use, &cache, page, access, address, event->size, now))
        count_miss(&last_level, access, event, address, address);
}

static __attribute__((noinline)) void access_any_datum(LineUse *use, Event *event, uint64_t address,
                                                       uint64_t now, Segment *segment) {
    const RecentPage *page = recent_page(use, address);
    pass_usually(use, page, find_access(use, segment, event, owner_at(page, address)), event, address, now);
}

/* Its usual case calls no function, and so has few registers to save. */
void line_use_access_usually(void *context, Event *event, uint64_t address, uint64_t now, Segment *segment) {
    LineUse *use = context;
    RecentPage page = *recent_page(use, address);
    size_t place = (size_t)(event - segment->events);
    if (address % USUAL_LINE + event->size > USUAL_LINE || page.tag != page_tag(address))
        access_any_lines(use, event, address, now, segment);
    else if (page.owner == DATUM_SEVERAL || page.owner != segment->use->data[place])
        access_any_datum(use, event, address, now, segment);
    else
        pass_usually(use, &page, segment->use->events[place].access, event, address, now);
}

static void renew_owners(LineUse *use, const Way *ways, size_t count, uint64_t first_line, uint64_t end) {
    for (const Way *way = ways; way < ways + count; way++)
        if (way->line - first_line < end - first_line)
            copy_owners(use, (size_t)(way - use->cache.sets), find_page(use, way->line), way->line,
                        line_size(use));
}

/* The range's lines lie in as many sets as it has lines. */
void line_use_change_owners(LineUse *use, uint64_t start, uint64_t end) {
    for (uint64_t i = 0; i <= (end - 1) / PAGE_BYTES - start / PAGE_BYTES && i < RECENT_PAGES; i++) {
        RecentPage *page = recent_page(use, start + i * PAGE_BYTES);
        if (page->owners)
            page->owner = whole_owner(page->owners);
    }
    const FirstLevel *cache = &use->cache;
    const CacheShape *shape = &cache->shape;
    uint64_t first_line = start & shape->line_mask;
    uint64_t line = first_line;
    for (size_t sets = 0; line < end && sets <= shape->set_mask; sets++, line += line_size(use)) {
        const Way *guess = first_level_guess(cache, line);
        bool is_alone = guess->line == line && end - line <= shape->set_mask * line_size(use);
        renew_owners(use, is_alone ? guess : &cache->sets[shape_set(shape, line) * shape->associativity],
                     is_alone ? 1 : shape->associativity, first_line, end);
    }
}

void line_use_settle(const LineUse *use, int sign) {
    for (size_t way = 0; way < way_count(use); way++)
        use->fetchers[way]->counts[ACCESS_USED] +=
            (uint64_t)sign * count_used(use, line_size(use), way, false);
}

void line_use_disown(LineUse *use) {
    for (size_t way = 0; way < way_count(use); way++)
        use->fetchers[way] = &use->nobody;
}
