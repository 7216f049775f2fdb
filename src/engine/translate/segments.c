#include "engine/translate/segments.h"

#include "engine/count/contexts.h"
#include "engine/options.h"
#include "engine/simulate/compiler.h"
#include "engine/translate/functions.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>

typedef struct {
    Entry entry;
    Segment *first;
} SegmentList;

/* Neighbours share a list, which keeps the table small. */
enum { BYTES_PER_LIST = 32 };

static Table lists = {.arena = &code_arena, .entry_size = sizeof(SegmentList)};

/* Simulation and scopes need each segment. */
static uint32_t lump_of(Function *function) {
    static uint32_t count;
    if (!function->lump && !options.simulates && !options.branch_sim && !options.scoped && function->object &&
        !function->object->needs_places)
        function->lump = ++count;
    return function->lump;
}

Segment *segments_keep(SegmentDraft *draft) {
    size_t size = segment_draft_finish(draft);
    SegmentList *list = table_add(&lists, draft->segment->address / BYTES_PER_LIST, 0, 0);
    for (Segment *known = list->first; known; known = known->next)
        if (known->address == draft->segment->address && segment_equals(known, draft->segment))
            return known;
    Segment *segment = VG_(memcpy)(arena_allocate(&code_arena, size), draft->segment, size);
    segment->code = compiler_no_code;
    segment->context = &no_context;
    segment->lump = lump_of(segment->function);
    segment->next = list->first;
    return list->first = segment;
}

static void settle_list(void *entry) {
    for (Segment *segment = ((SegmentList *)entry)->first; segment; segment = segment->next) {
        segment_settle(segment);
        if (segment->stubs)
            segment_settle(segment->stubs);
    }
}

void segments_settle(void) {
    table_visit(&lists, settle_list);
}
