#include "engine/simulate/probes.h"

/* Up to this size an access seldom spans two lines, so one probe that fails if it does is cheapest. */
enum { SINGLE_PROBE_SIZE = 8 };

/* The largest access whose bytes compiled code can mark by itself. */
enum { LARGEST_ACCESS = 32 };

/* Consecutive events that stay within a line's length of one base, such as the pushes that open a function.
 * They touch the lines of their lowest and highest byte and no other. Those are in different sets, so when
 * both hit, the order of the touches leaves no mark. */
typedef struct {
    uint8_t first_event;
    uint8_t event_count;
    int16_t word;
    uint64_t start;
    uint64_t size;
} Group;

static uint32_t line_size(const FirstLevel *cache) {
    return (uint32_t)1 << cache->shape.line_bits;
}

static void add_probe(Probes *plan, const Group *group, uint64_t offset, uint32_t room) {
    plan->probes[plan->count++] = (Probe){
        .offset = offset,
        .room = room,
        .word = group->word,
        .first_event = group->first_event,
        .event_count = group->event_count,
    };
}

/* Returns the last line. `known_line` needs no probe. */
static uint64_t probe_fixed(Probes *plan, const Group *group, const FirstLevel *cache, uint64_t known_line) {
    uint64_t last_byte = group->start + group->size - 1;
    uint64_t first_line = group->start & cache->shape.line_mask;
    uint64_t last_line = last_byte & cache->shape.line_mask;
    if (first_line != known_line)
        add_probe(plan, group, group->start, line_size(cache));
    if (last_line != first_line)
        add_probe(plan, group, last_byte, line_size(cache));
    return last_line;
}

static void probe_data(Probes *plan, const Group *group, const FirstLevel *cache) {
    if (group->word == WORD_NONE) {
        probe_fixed(plan, group, cache, UINT64_MAX);
    } else if (group->size <= SINGLE_PROBE_SIZE) {
        add_probe(plan, group, group->start, line_size(cache) - (uint32_t)group->size + 1);
    } else {
        add_probe(plan, group, group->start, line_size(cache));
        add_probe(plan, group, group->start + group->size - 1, line_size(cache));
    }
}

static bool join(Group *group, const Segment *segment, uint8_t index, const FirstLevel *cache) {
    const Event *event = &segment->events[index];
    int64_t limit = line_size(cache);
    int64_t distance = (int64_t)(event->offset - group->start);
    if (event->kind != EVENT_DATA || event->word != group->word || distance < -limit || distance > limit)
        return false;
    int64_t low = distance < 0 ? distance : 0;
    int64_t high =
        distance + event->size > (int64_t)group->size ? distance + event->size : (int64_t)group->size;
    if (high - low > limit)
        return false;
    /* An event that adds no bytes must hit, so at the group's end it need not be simulated at all. */
    if ((uint64_t)(high - low) != group->size)
        group->event_count = (uint8_t)(index - group->first_event + 1);
    group->start += (uint64_t)low;
    group->size = (uint64_t)(high - low);
    return true;
}

Probe probe_of_access(const Segment *segment, uint8_t index, const FirstLevel *data) {
    const Event *event = &segment->events[index];
    bool fits =
        event->size <= LARGEST_ACCESS && event->size <= line_size(data) && line_size(data) <= WORD_BITS;
    return (Probe){event->offset, fits ? line_size(data) - event->size + 1 : 0, event->word, index, 1, 0};
}

/* Here every event counts, also one that adds no bytes. */
static Probe probe_of_group(const Segment *segment, const Group *group, uint8_t end) {
    bool is_one_line = group->size <= SINGLE_PROBE_SIZE || end == group->first_event + 1;
    Probe probe = {group->start,
                   WORD_BITS + 1 - (is_one_line ? (uint32_t)group->size : 1),
                   group->word,
                   group->first_event,
                   (uint8_t)(end - group->first_event),
                   0};
    for (const Event *event = &segment->events[group->first_event]; event < &segment->events[end]; event++)
        probe.bytes |= UINT64_MAX >> (WORD_BITS - event->size) << (event->offset - group->start);
    return probe;
}

void probes_plan(Probes *plan, const uint64_t *record, const FirstLevel *instructions, const FirstLevel *data,
                 LineUse *use) {
    const Segment *segment = (const Segment *)(uintptr_t)*record;
    plan->count = 0;
    bool has_several_sets = data->shape.set_mask != 0;
    uint64_t last_fetched_line = UINT64_MAX;
    for (uint8_t next = 0; next < segment->event_count;) {
        const Event *event = &segment->events[next];
        Group group = {next++, 1, event->word, event->offset, event->size};
        switch (event->kind) {
        case EVENT_FETCH:
            group.start = mirror_fetch(group.start);
            last_fetched_line = probe_fixed(plan, &group, instructions, last_fetched_line);
            break;
        case EVENT_DATA:
            if (use && (line_size(data) != WORD_BITS || event->size > WORD_BITS ||
                        !line_use_has_one_owner(use, event_address(event, record)))) {
                plan->probes[plan->count++] = probe_of_access(segment, group.first_event, data);
                break;
            }
            while (has_several_sets && next < segment->event_count && join(&group, segment, next, data))
                next++;
            if (use)
                plan->probes[plan->count++] = probe_of_group(segment, &group, next);
            else
                probe_data(plan, &group, data);
            break;
        default:
            add_probe(plan, &group, 0, 0);
            break;
        }
    }
}
