/* A segment is a run of instructions that is counted as a whole or not at all, with everything about it that
 * is known before it runs.
 *
 * Without simulation, the translated code counts a segment's runs itself. With it, each run leaves one record
 * in the trace: the segment's address, then a word for each base address that is new in its block. Words are
 * numbered from the record's first, so those of the block's earlier records are negative.
 *
 * No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_SEGMENT_H
#define CPROF_ENGINE_SIMULATE_SEGMENT_H

#include "engine/simulate/costs.h"

#include <stddef.h>

typedef enum {
    EVENT_FETCH,
    EVENT_DATA,
    EVENT_GUARDED_DATA, /* its word holds ADDRESS_SKIPPED when the access did not happen */
} EventKind;

enum { WORD_NONE = 0 };
#define ADDRESS_SKIPPED UINT64_MAX

/* A use of memory at `offset` from the value of a word, or from zero with WORD_NONE. */
typedef struct {
    uint64_t offset;
    Costs *costs;
    int16_t word;
    uint16_t size;
    EventKind kind;
} Event;

/* Consecutive instructions of one source line. */
typedef struct {
    Costs *costs;
    uint32_t instructions;
} Stretch;

/* In one allocation with its events, then its stretches. */
typedef struct Segment {
    const void *code; /* with the next three, the business of compiler.h */
    uint64_t runs;
    uint32_t code_slot;
    uint8_t heat;
    uint8_t record_words, event_count, stretch_count;
    struct Segment *next; /* for its owner */
    Event events[];
} Segment;

enum { SEGMENT_MAX_EVENTS = 17 };

typedef struct {
    uint32_t fetch_line_size;
    uint64_t last_fetched_line;
    uint8_t event_count, stretch_count;
    Event events[SEGMENT_MAX_EVENTS];
    Stretch stretches[SEGMENT_MAX_EVENTS];
} SegmentDraft;

/* Starts the first segment of a block. A fetch that stays in the line fetched last must hit, and makes no
 * event. With a line size of 0, no fetch does. */
void segment_draft_init(SegmentDraft *draft, uint32_t fetch_line_size);
void segment_draft_add_instruction(SegmentDraft *draft, uint64_t address, uint16_t size, Costs *costs);
void segment_draft_add_data(SegmentDraft *draft, Event event);

/* Moves the draft into segment_draft_size bytes of memory, and starts the block's next segment. */
size_t segment_draft_size(const SegmentDraft *draft);
void segment_draft_finish(SegmentDraft *draft, Segment *segment, uint8_t record_words);

/* Adds the instructions and unguarded accesses of the runs so far to their Costs, and forgets those runs. */
void segment_settle(Segment *segment);

#endif
