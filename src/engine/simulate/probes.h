/* Finds the fewest tests that show a segment's events to hit in the first-level caches.
 *
 * A probe asks whether one line is present. If so, refreshing that line is all there is to do. If not, the
 * events that the probe stands for are simulated in full. Two probes may stand for the same events, because
 * simulating those a second time changes nothing. No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_PROBES_H
#define CPROF_ENGINE_SIMULATE_PROBES_H

#include "engine/count/segment.h"
#include "engine/simulate/line_use.h"

/* The first levels share a store, so I1 sees fetches mirrored into the kernel's half of the address space,
 * where no data is. The usual addresses of code still fit a signed 32-bit operand there. */
static inline uint64_t mirror_fetch(uint64_t address) {
    return address ^ (uint64_t)INT32_MIN;
}

static inline uint64_t event_address(const Event *event, const uint64_t *record) {
    return event->offset + (event->word == WORD_NONE ? 0 : record[event->word]);
}

typedef struct {
    uint64_t offset; /* from `word`; with WORD_NONE, the room is a whole line */
    uint32_t room;   /* the address must lie in this many first bytes of its line; 0 never passes */
    int16_t word;
    uint8_t first_event;
    uint8_t event_count;

    /* With --data, the bytes from `offset` on that its events use, if it expects their page to hold one
     * datum. It then stands for the line of the last byte too, unless its room keeps them in one. */
    uint64_t bytes;
} Probe;

typedef struct {
    size_t count;
    Probe probes[2 * SEGMENT_MAX_EVENTS];
} Probes;

/* With --data, `use` is not NULL, and the record is that of a typical run. */
void probes_plan(Probes *plan, const uint64_t *record, const FirstLevel *instructions, const FirstLevel *data,
                 LineUse *use);

/* With --data, for one access to any page. It passes only if that lies within one line. */
Probe probe_of_access(const Segment *segment, uint8_t index, const FirstLevel *data);

#endif
