#include "simulator.h"

static const Segment end_segment = {.code = compiler_no_code};

static uint64_t address_of(const Event *event, const uint64_t *record) {
    return event->offset + (event->word == WORD_NONE ? 0 : record[event->word]);
}

static __attribute__((noinline)) void simulate_last_level(const Simulator *simulator, const Event *event,
                                                          uint64_t address, uint64_t now) {
    if (cache_access(&simulator->caches[LEVEL_LL], address, event->size, now))
        event->costs->last_level_misses++;
}

static void simulate_event(const Simulator *simulator, const Event *event, uint64_t address, uint64_t now) {
    if (event->kind == EVENT_GUARDED_DATA) {
        if (address == ADDRESS_SKIPPED)
            return;
        event->costs->accesses++;
    }
    bool missed = event->kind == EVENT_FETCH
                      ? cache_access(&simulator->caches[LEVEL_I1], mirror_fetch(address), event->size, now)
                      : cache_access(&simulator->caches[LEVEL_D1], address, event->size, now);
    if (missed) {
        event->costs->first_level_misses++;
        simulate_last_level(simulator, event, address, now);
    }
}

static __attribute__((noinline)) void simulate_events(const Simulator *simulator, const Event *events,
                                                      size_t count, const uint64_t *record, uint64_t now) {
    for (size_t i = 0; i < count; i++)
        simulate_event(simulator, &events[i], address_of(&events[i], record), now + i * CACHE_ACCESS_TICKS);
}

/* Most probes fail for one plain access that misses D1 and hits the last level, which has a short path. */
static void simulate_probe(void *context, const Event *events, size_t count, const uint64_t *record,
                           uint64_t now) {
    const Simulator *simulator = context;
    const Cache *data = &simulator->caches[LEVEL_D1];
    const Cache *last_level = &simulator->caches[LEVEL_LL];
    uint64_t address = address_of(events, record);
    uint64_t changed_bits = address ^ (address + events->size - 1);
    if (count != 1 || events->kind != EVENT_DATA || data->associativity != CACHE_USUAL_FIRST_WAYS ||
        (changed_bits & (data->line_mask | last_level->line_mask)) != 0) {
        simulate_events(simulator, events, count, record, now);
    } else if (cache_search(data, CACHE_USUAL_FIRST_WAYS, address, now)) {
        events->costs->first_level_misses++;
        if (!cache_try_hit(last_level, address, now))
            simulate_last_level(simulator, events, address, now);
    }
}

void simulator_init(Simulator *simulator, const CacheGeometry geometries[LEVEL_COUNT], size_t code_size,
                    CacheAllocator *allocate) {
    cache_init(simulator->caches, geometries, LEVEL_LL, allocate);
    cache_init(&simulator->caches[LEVEL_LL], &geometries[LEVEL_LL], 1, allocate);
    simulator->clock = 1;
    simulator->compiler = (Compiler){
        .instructions = &simulator->caches[LEVEL_I1],
        .data = &simulator->caches[LEVEL_D1],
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
