#include "engine/simulate/line_use.h"

#include <emmintrin.h>

static size_t way_count(const LineUse *use) {
    return ((size_t)use->cache->shape.set_mask + 1) * use->cache->shape.associativity;
}

static size_t line_size(const LineUse *use) {
    return (size_t)1 << use->cache->shape.line_bits;
}

void line_use_init(LineUse *use, const FirstLevel *cache, Allocator *allocate) {
    use->cache = cache;
    use->residents = allocate(way_count(use) * (sizeof(Resident) + line_size(use)));
    use->used = (uint8_t *)(use->residents + way_count(use));
    line_use_disown(use);
}

static SegmentUse *add_segment(LineUse *use, const Segment *segment) {
    SegmentUse *added = use->allocate(sizeof *added + segment->event_count * sizeof *added->events);
    added->residents = (const char *)((uintptr_t)use->residents - first_level_offset(use->cache));
    added->segment = segment;
    added->next = use->segments;
    for (size_t i = 0; i < segment->event_count; i++)
        added->events[i].access = &use->nobody;
    return use->segments = added;
}

void line_use_begin_run(LineUse *use, Segment *segment) {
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

ALWAYS_INLINE uint64_t count_used(const LineUse *use, size_t line_bytes, size_t way, bool clears) {
    __m128i *bytes = (__m128i *)(void *)&use->used[way * line_bytes];
    __m128i counts = _mm_setzero_si128();
    __m128i sums = counts;
#pragma GCC unroll 4
    for (size_t i = 0; i < line_bytes / sizeof *bytes; i++) {
        counts = _mm_sub_epi8(counts, bytes[i]);
        if (clears)
            bytes[i] = _mm_setzero_si128();
        if (i % 4 == 3 || i + 1 == line_bytes / sizeof *bytes) {
            sums = _mm_add_epi64(sums, _mm_sad_epu8(counts, _mm_setzero_si128()));
            counts = _mm_setzero_si128();
        }
    }
    return (uint64_t)_mm_cvtsi128_si64(_mm_add_epi64(sums, _mm_unpackhi_epi64(sums, sums)));
}

ALWAYS_INLINE void mark_used(uint8_t *used, size_t size) {
    if (size == sizeof(uint64_t)) {
        __builtin_memset(used, UINT8_MAX, sizeof(uint64_t));
    } else if (size == sizeof(uint32_t)) {
        __builtin_memset(used, UINT8_MAX, sizeof(uint32_t));
    } else {
        for (; size >= sizeof(uint64_t); size -= sizeof(uint64_t))
            __builtin_memset(used + size - sizeof(uint64_t), UINT8_MAX, sizeof(uint64_t));
        while (size-- > 0)
            used[size] = UINT8_MAX;
    }
}

/* Gives the way in which the line is afterwards. A fetched line has no fetcher yet. Constants for the
 * geometry unroll the loops. */
ALWAYS_INLINE size_t touch(const LineUse *use, size_t line_bytes, size_t associativity, uint64_t address,
                           size_t size, uint64_t now) {
    const FirstLevel *cache = use->cache;
    Way *found = first_level_guess(cache, address);
    bool missed = false;
    if (found->line == address - address % line_bytes) {
        found->last_use = now;
    } else {
        missed = first_level_search(cache, associativity, address, now);
        found = first_level_guess(cache, address);
    }
    size_t way = (size_t)(found - cache->sets);
    if (missed) {
        use->residents[way].fetcher->counts[ACCESS_USED] += count_used(use, line_bytes, way, true);
        use->residents[way] = (Resident){use->find_page(address), NULL};
    }
    mark_used(&use->used[way * line_bytes + address % line_bytes], size);
    return way;
}

static __attribute__((noinline)) size_t touch_any(const LineUse *use, uint64_t address, size_t size,
                                                  uint64_t now) {
    return touch(use, line_size(use), use->cache->shape.associativity, address, size, now);
}

ALWAYS_INLINE bool claim_if_fetched(const LineUse *use, size_t way, Access *access) {
    if (use->residents[way].fetcher)
        return false;
    use->residents[way].fetcher = access;
    access->counts[ACCESS_FETCHED] += line_size(use);
    return true;
}

static __attribute__((noinline)) void change_datum(const LineUse *use, Segment *segment, size_t event,
                                                   DatumId datum) {
    count_runs(segment->use, event, segment->use->runs - 1);
    segment->use->data[event] = datum;
    segment->use->events[event].access = use->find_access(segment, &segment->events[event], datum);
}

Access *line_use_access(LineUse *use, Segment *segment, const Event *event, uint64_t address, uint64_t now) {
    enum { USUAL_LINE = 64 };
    size_t room = line_size(use) - (address & ~use->cache->shape.line_mask);
    size_t size = event->size < room ? event->size : room;
    size_t way = line_size(use) == USUAL_LINE && use->cache->shape.associativity == USUAL_ASSOCIATIVITY
                     ? touch(use, USUAL_LINE, USUAL_ASSOCIATIVITY, address, size, now)
                     : touch_any(use, address, size, now);
    DatumId datum = page_owner(use->residents[way].page, address);
    size_t place = (size_t)(event - segment->events);
    if (segment->use->data[place] != datum)
        change_datum(use, segment, place, datum);
    Access *access = segment->use->events[place].access;
    bool missed = claim_if_fetched(use, way, access);
    if (event->size > room)
        missed |= claim_if_fetched(use, touch_any(use, address + room, event->size - room, now + 1), access);
    if (event->kind == EVENT_GUARDED_DATA)
        access->counts[ACCESS_COUNT]++;
    if (!missed)
        return NULL;
    access->counts[ACCESS_MISSES]++;
    return access;
}

void line_use_settle(const LineUse *use, int sign) {
    for (size_t way = 0; way < way_count(use); way++)
        use->residents[way].fetcher->counts[ACCESS_USED] +=
            (uint64_t)sign * count_used(use, line_size(use), way, false);
}

void line_use_disown(LineUse *use) {
    for (size_t way = 0; way < way_count(use); way++)
        use->residents[way].fetcher = &use->nobody;
}
