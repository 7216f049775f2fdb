#include "engine/simulate/simulator.h"

static const Segment end_segment = {.code = compiler_no_code};

static uint64_t address_of(const Event *event, const uint64_t *record) {
    return event->offset + (event->word == WORD_NONE ? 0 : record[event->word]);
}

/* An access touches the lines of its first and its last byte, and misses at most once. */
static bool misses_first_level(const FirstLevel *cache, uint64_t address, uint16_t size, uint64_t now) {
    uint64_t last_byte = address + size - 1;
    bool missed = first_level_touch(cache, address, now);
    if ((address ^ last_byte) >> cache->hint_bits != 0)
        missed |= first_level_touch(cache, last_byte, now + 1);
    return missed;
}

static inline bool misses_last_level(const LastLevel *cache, uint64_t address, uint16_t size) {
    uint64_t last_byte = address + size - 1;
    bool missed = last_level_touch(cache, address);
    if (((address ^ last_byte) & cache->shape.line_mask) != 0)
        missed |= last_level_touch(cache, last_byte);
    return missed;
}

static inline void pass_to_last_level(const Simulator *simulator, const Event *event, uint64_t address) {
    event->costs->first_level_misses++;
    if (misses_last_level(&simulator->last_level, address, event->size))
        event->costs->last_level_misses++;
}

static void simulate_event(const Simulator *simulator, const Event *event, uint64_t address, uint64_t now) {
    if (event->kind == EVENT_GUARDED_DATA) {
        if (address == ADDRESS_SKIPPED)
            return;
        event->costs->accesses++;
    }
    bool is_fetch = event->kind == EVENT_FETCH;
    const FirstLevel *cache = &simulator->first_levels[is_fetch ? LEVEL_I1 : LEVEL_D1];
    if (misses_first_level(cache, is_fetch ? mirror_fetch(address) : address, event->size, now))
        pass_to_last_level(simulator, event, address);
}

static __attribute__((noinline)) void simulate_events(const Simulator *simulator, const Event *events,
                                                      size_t count, const uint64_t *record, uint64_t now) {
    for (size_t i = 0; i < count; i++)
        simulate_event(simulator, &events[i], address_of(&events[i], record), now + i * TICKS_PER_EVENT);
}

/* Most probes fail for one plain access within a line, which has a short path. */
static void simulate_probe(void *context, const Event *events, size_t count, const uint64_t *record,
                           uint64_t now) {
    const Simulator *simulator = context;
    const FirstLevel *data = &simulator->first_levels[LEVEL_D1];
    uint64_t address = address_of(events, record);
    if (count != 1 || events->kind != EVENT_DATA || data->shape.associativity != USUAL_ASSOCIATIVITY ||
        (address ^ (address + events->size - 1)) >> data->hint_bits != 0)
        simulate_events(simulator, events, count, record, now);
    else if (first_level_search(data, USUAL_ASSOCIATIVITY, address, now))
        pass_to_last_level(simulator, events, address);
}

void simulator_init(Simulator *simulator, const CacheGeometry geometries[LEVEL_COUNT], size_t code_size,
                    Allocator *allocate) {
    first_level_init(simulator->first_levels, geometries, allocate);
    simulator->last_level = (LastLevel){
        .lines = allocate(geometry_line_count(geometries[LEVEL_LL]) * sizeof(uint64_t)),
        .shape = geometry_shape(geometries[LEVEL_LL]),
    };
    simulator->clock = 1;
    simulator->compiler = (Compiler){
        .instructions = &simulator->first_levels[LEVEL_I1],
        .data = &simulator->first_levels[LEVEL_D1],
        .handler = simulate_probe,
        .context = simulator,
    };
    compiler_init(&simulator->compiler, code_size, allocate);
}

uint64_t simulator_end_mark(void) {
    return (uintptr_t)&end_segment;
}

const uint64_t *simulator_replay(Simulator *simulator, const uint64_t *records) {
    ReplayPosition at = {.record = records, .now = simulator->clock};
    while (*at.record != simulator_end_mark()) {
        Segment *segment = (Segment *)(uintptr_t)*at.record;
        if (segment->code != compiler_no_code) {
            at = compiler_run(&simulator->compiler, at);
            continue;
        }
        segment->runs++;
        simulate_events(simulator, segment->events, segment->event_count, at.record, at.now);
        compiler_warm(&simulator->compiler, segment);
        at.record += segment->record_words;
        at.now += COMPILER_HANDLER_TICKS;
    }
    simulator->clock = at.now;
    return at.record;
}
