/* Finds the fewest tests that show a segment's events to hit in the first-level caches.
 *
 * A probe asks whether one line is present. If so, refreshing that line is all there is to do. If not, the
 * events that the probe stands for are simulated in full. Two probes may stand for the same events, because
 * simulating those a second time changes nothing. No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_PROBES_H
#define CPROF_ENGINE_SIMULATE_PROBES_H

#include "engine/count/segment.h"
#include "engine/simulate/first_level.h"

/* The first levels share a store, so I1 sees fetches mirrored into the kernel's half of the address space,
 * where no data is. The usual addresses of code still fit a signed 32-bit operand there. */
static inline uint64_t mirror_fetch(uint64_t address) {
    return address ^ (uint64_t)INT32_MIN;
}

typedef struct {
    uint64_t offset; /* from `word`; with WORD_NONE, the room is a whole line */
    uint32_t room;   /* the address must lie in this many first bytes of its line; 0 never passes */
    int16_t word;
    uint8_t first_event;
    uint8_t event_count;
} Probe;

typedef struct {
    size_t count;
    Probe probes[2 * SEGMENT_MAX_EVENTS];
} Probes;

/* The largest access that has a probe when every one needs its own. */
enum { PROBE_LARGEST_ACCESS = 32 };

/* With `each_access`, an access has one probe to itself, which passes only if it lies within one line. */
void probes_plan(Probes *plan, const Segment *segment, const FirstLevel *instructions, const FirstLevel *data,
                 bool each_access);

#endif
