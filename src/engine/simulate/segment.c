#include "engine/simulate/segment.h"

#include "engine/simulate/compiler.h"

static Stretch *stretches_of(Segment *segment) {
    return (Stretch *)(segment->events + segment->event_count);
}

void segment_draft_init(SegmentDraft *draft, uint32_t fetch_line_size) {
    draft->fetch_line_size = fetch_line_size;
    draft->last_fetched_line = UINT64_MAX;
    draft->event_count = draft->stretch_count = 0;
}

static void add_fetch(SegmentDraft *draft, uint64_t address, uint16_t size, Costs *costs) {
    uint64_t line_mask = ~(uint64_t)(draft->fetch_line_size - 1);
    uint64_t last_line = (address + size - 1) & line_mask;
    if ((address & line_mask) == draft->last_fetched_line && last_line == draft->last_fetched_line)
        return;
    draft->last_fetched_line = last_line;
    draft->events[draft->event_count++] =
        (Event){.offset = address, .costs = costs, .word = WORD_NONE, .size = size, .kind = EVENT_FETCH};
}

void segment_draft_add_instruction(SegmentDraft *draft, uint64_t address, uint16_t size, Costs *costs) {
    if (draft->stretch_count == 0 || draft->stretches[draft->stretch_count - 1].costs != costs)
        draft->stretches[draft->stretch_count++] = (Stretch){.costs = costs};
    draft->stretches[draft->stretch_count - 1].instructions++;
    if (draft->fetch_line_size != 0)
        add_fetch(draft, address, size, costs);
}

void segment_draft_add_data(SegmentDraft *draft, Event event) {
    draft->events[draft->event_count++] = event;
}

size_t segment_draft_size(const SegmentDraft *draft) {
    return sizeof(Segment) + draft->event_count * sizeof(Event) + draft->stretch_count * sizeof(Stretch);
}

void segment_draft_finish(SegmentDraft *draft, Segment *segment, uint8_t record_words) {
    *segment = (Segment){
        .code = compiler_no_code,
        .record_words = record_words,
        .event_count = draft->event_count,
        .stretch_count = draft->stretch_count,
    };
    for (size_t i = 0; i < draft->event_count; i++)
        segment->events[i] = draft->events[i];
    for (size_t i = 0; i < draft->stretch_count; i++)
        stretches_of(segment)[i] = draft->stretches[i];
    draft->event_count = draft->stretch_count = 0;
}

void segment_settle(Segment *segment) {
    if (segment->runs == 0)
        return;
    const Stretch *stretches = stretches_of(segment);
    for (size_t i = 0; i < segment->stretch_count; i++)
        stretches[i].costs->accesses += segment->runs * stretches[i].instructions;
    for (size_t i = 0; i < segment->event_count; i++)
        if (segment->events[i].kind == EVENT_DATA)
            segment->events[i].costs->accesses += segment->runs;
    segment->runs = 0;
}
