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

/* The key is an address that a call returns to, and the object that holds it. */
static Table return_addresses = {.arena = &code_arena, .entry_size = sizeof(Entry)};

/* Generated code is left out, as other code may take its place. */
static void match_calls(Segment *segment) {
    uintptr_t object = (uintptr_t)segment->function->object;
    if (!object || !options.follows_calls)
        return;
    segment->follows_call = !segment->is_entry && table_find(&return_addresses, segment->address, object, 0);
    if (segment->ending == ENDING_CALL)
        table_add(&return_addresses, segment->end, object, 0);
}

static void join_lump(Segment *segment) {
    static uint32_t count;
    Function *function = segment->function;
    if (!options.lumps || !function->object)
        return;
    if (function->object->needs_places) {
        if (!function->is_short || function->slot_count == UINT16_MAX)
            return;
        segment->slot = (uint16_t)++function->slot_count;
        segment->earlier_with_slot = function->last_with_slot;
        function->last_with_slot = segment;
    }
    segment->lump = function->lump ? function->lump : (function->lump = ++count);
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
    join_lump(segment);
    match_calls(segment);
    segment->next = list->first;
    return list->first = segment;
}

static void settle_list(void *entry) {
    for (Segment *segment = ((SegmentList *)entry)->first; segment; segment = segment->next) {
        segment_move(segment, segment->context);
        if (segment->stubs)
            segment_move(segment->stubs, segment->stubs->context);
    }
}

void segments_settle(void) {
    table_visit(&lists, settle_list);
}
