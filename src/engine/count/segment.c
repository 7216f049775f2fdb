#include "engine/count/segment.h"

uint32_t segment_count(const Segment *segment, DumpColumn column) {
    if (column == COLUMN_INSTRUCTIONS)
        return (uint32_t)segment->instruction_count - segment->continues;
    uint32_t count = 0;
    for (const Event *event = segment->events; event < segment->events + segment->event_count; event++)
        count += event->column == column && event->kind != EVENT_GUARDED_DATA;
    return count;
}

void segment_draft_init(SegmentDraft *draft, Segment *room, uint32_t fetch_line_size) {
    *room = (Segment){0};
    draft->segment = room;
    draft->fetch_line_size = fetch_line_size;
    draft->last_fetched_line = UINT64_MAX;
}

void segment_draft_restart(SegmentDraft *draft) {
    Segment *segment = draft->segment;
    segment->instruction_count = segment->event_count = 0;
    segment->is_entry = segment->continues = false;
    segment->loads_stack &= segment->ending == ENDING_NONE;
    segment->ending = ENDING_NONE;
    segment->stack_word = WORD_NONE;
}

static void add_address(SegmentDraft *draft, uint64_t address) {
    Segment *segment = draft->segment;
    if (segment->instruction_count == 0)
        segment->address = address;
    draft->offsets[segment->instruction_count++] = (int32_t)(address - segment->address);
    draft->last_address = address;
}

void segment_draft_add_instruction(SegmentDraft *draft, uint64_t address, uint16_t size) {
    add_address(draft, address);
    draft->segment->end = address + size;
    uint64_t line_mask = ~(uint64_t)(draft->fetch_line_size - 1);
    uint64_t last_line = (address + size - 1) & line_mask;
    if (draft->fetch_line_size == 0 ||
        ((address & line_mask) == draft->last_fetched_line && last_line == draft->last_fetched_line))
        return;
    draft->last_fetched_line = last_line;
    segment_draft_add_event(
        draft, (Event){.offset = address, .size = size, .kind = EVENT_FETCH, .column = COLUMN_INSTRUCTIONS});
}

void segment_draft_continue(SegmentDraft *draft) {
    if (draft->segment->instruction_count > 0)
        return;
    add_address(draft, draft->last_address);
    draft->segment->continues = true;
}

void segment_draft_add_event(SegmentDraft *draft, Event event) {
    Segment *segment = draft->segment;
    segment_draft_continue(draft);
    event.instruction = (uint8_t)(segment->instruction_count - 1);
    segment->events[segment->event_count++] = event;
}

size_t segment_draft_finish(SegmentDraft *draft) {
    Segment *segment = draft->segment;
    for (size_t i = 0; i < segment->instruction_count; i++)
        segment_offsets(segment)[i] = draft->offsets[i];
    return segment_size(segment->event_count, segment->instruction_count);
}

static bool event_equals(const Event *one, const Event *other) {
    return one->offset == other->offset && one->word == other->word && one->size == other->size &&
           one->kind == other->kind && one->column == other->column && one->instruction == other->instruction;
}

bool segment_equals(const Segment *one, const Segment *other) {
    bool equal = one->function == other->function && one->address == other->address &&
                 one->end == other->end && one->opens == other->opens && one->ending == other->ending &&
                 one->is_entry == other->is_entry && one->continues == other->continues &&
                 one->instruction_count == other->instruction_count &&
                 one->event_count == other->event_count && one->record_words == other->record_words &&
                 one->stack_word == other->stack_word;
    for (size_t i = 0; equal && i < one->instruction_count; i++)
        equal = segment_offsets(one)[i] == segment_offsets(other)[i];
    for (size_t i = 0; equal && i < one->event_count; i++)
        equal = event_equals(&one->events[i], &other->events[i]);
    return equal;
}
