/* Turns the probes of a busy segment into x86-64 code that replays one of its records and jumps straight to
 * the code for the next. With offsets and fixed addresses as operands, and a branch of its own for each
 * probe, that takes about half the time of a loop over probes. No library is needed. */
#ifndef CPROF_ENGINE_SIMULATE_COMPILER_H
#define CPROF_ENGINE_SIMULATE_COMPILER_H

#include "engine/simulate/line_use.h"
#include "engine/simulate/probes.h"

/* Simulates in full the events of a failed probe, from the time `now` on. */
typedef void ProbeHandler(void *context, Event *events, size_t count, const uint64_t *record, uint64_t now);

/* The same for one fetch or access, whose address is known. */
typedef struct {
    AccessHandler *function;
    void *context;
} EventHandler;

/* An event takes a tick for each of its lines. No handler may use more time than a whole segment could. */
enum { TICKS_PER_EVENT = 2, COMPILER_HANDLER_TICKS = SEGMENT_MAX_EVENTS * TICKS_PER_EVENT };

/* How replay keeps track of the context that segments run in; see segment.h. */
typedef struct {
    Running *running;
    SegmentEntry *(*choose_entry)(const Segment *segment); /* see calls.h */
    void (*before_command)(void);
    bool keeps_totals; /* of instructions, reads and writes too */
} Tracking;

typedef struct {
    const FirstLevel *instructions;
    const FirstLevel *data;
    ProbeHandler *handler;
    void *context;
    EventHandler by_kind[EVENT_GUARDED_DATA + 1];
    Tracking tracking;
    LineUse *line_use; /* NULL without --data */
    uint8_t *code;
    size_t code_size, code_used;
    Segment **owners; /* of the code */
    uint32_t owner_count;
} Compiler;

typedef struct {
    const uint64_t *record;
    uint64_t now;
} ReplayPosition;

/* The code of a segment that is not compiled. */
extern const uint8_t compiler_no_code[];

enum { COMPILER_MIN_CODE_SIZE = 7168 };

/* The caller has set the fields up to `tracking`. When the code
 * outgrows `code_size`, all of it is dropped, and segments that are still busy are compiled again. */
void compiler_init(Compiler *compiler, size_t code_size, Allocator *allocate);

/* Notes a record whose segment has no code, and compiles that once it has had enough. */
void compiler_warm(Compiler *compiler, const uint64_t *record);

/* Replays records, counting their runs, up to the first whose segment has no code. */
ReplayPosition compiler_run(const Compiler *compiler, ReplayPosition position);

#endif
