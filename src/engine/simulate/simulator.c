#include "engine/simulate/simulator.h"

static const Segment end_segment = {.code = compiler_no_code};
static const Segment command_segment = {.code = compiler_no_code};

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

static inline void count_miss(const Simulator *simulator, Event *event, size_t level) {
    event->misses[level]++;
    simulator->compiler.tracking.running->totals[event->column + 1 + level]++;
}

/* Says whether it missed there too. */
static inline bool pass_to_last_level(const Simulator *simulator, Event *event, uint64_t address) {
    count_miss(simulator, event, 0);
    if (!misses_last_level(&simulator->last_level, address, event->size))
        return false;
    count_miss(simulator, event, 1);
    return true;
}

static void simulate_with_data(const Simulator *simulator, Event *event, const uint64_t *record,
                               uint64_t address, uint64_t now) {
    Segment *segment = (Segment *)(uintptr_t)*record;
    Access *missed = line_use_access(simulator->compiler.line_use, segment, event, address, now);
    if (missed)
        missed->counts[ACCESS_LAST_LEVEL_MISSES] += pass_to_last_level(simulator, event, address);
}

static void simulate_branch(Simulator *simulator, Event *event, uint64_t outcome) {
    simulator->compiler.tracking.running->totals[event->column]++;
    if (event->kind == EVENT_BRANCH ? mispredicts_branch(&simulator->predictor, event->offset, outcome)
                                    : mispredicts_target(&simulator->predictor, event->offset, outcome))
        count_miss(simulator, event, 0);
}

static void simulate_event(Simulator *simulator, Event *event, const uint64_t *record, uint64_t now) {
    if (event->kind >= EVENT_BRANCH) {
        simulate_branch(simulator, event, record[event->word]);
        return;
    }
    uint64_t address = address_of(event, record);
    if (event->kind == EVENT_GUARDED_DATA) {
        if (address == ADDRESS_SKIPPED)
            return;
        ((Segment *)(uintptr_t)*record)->guarded_runs++;
        simulator->compiler.tracking.running->totals[event->column]++;
    }
    bool is_fetch = event->kind == EVENT_FETCH;
    const FirstLevel *cache = &simulator->first_levels[is_fetch ? LEVEL_I1 : LEVEL_D1];
    if (!is_fetch && simulator->compiler.line_use)
        simulate_with_data(simulator, event, record, address, now);
    else if (misses_first_level(cache, is_fetch ? mirror_fetch(address) : address, event->size, now))
        pass_to_last_level(simulator, event, address);
}

static __attribute__((noinline)) void simulate_events(Simulator *simulator, Event *events, size_t count,
                                                      const uint64_t *record, uint64_t now) {
    for (size_t i = 0; i < count; i++)
        simulate_event(simulator, &events[i], record, now + i * TICKS_PER_EVENT);
}

/* Most probes fail for one plain access within a line, which has a short path. */
static void simulate_probe(void *context, Event *events, size_t count, const uint64_t *record, uint64_t now) {
    Simulator *simulator = context;
    const FirstLevel *data = &simulator->first_levels[LEVEL_D1];
    uint64_t address = address_of(events, record);
    if (count != 1 || events->kind != EVENT_DATA || data->shape.associativity != USUAL_ASSOCIATIVITY ||
        (address ^ (address + events->size - 1)) >> data->hint_bits != 0)
        simulate_events(simulator, events, count, record, now);
    else if (first_level_search(data, USUAL_ASSOCIATIVITY, address, now, &(Way *){NULL}))
        pass_to_last_level(simulator, events, address);
}

static void simulate_probe_with_data(void *context, Event *events, size_t count, const uint64_t *record,
                                     uint64_t now) {
    if (events->kind == EVENT_DATA)
        simulate_with_data(context, events, record, address_of(events, record), now);
    else
        simulate_events(context, events, count, record, now);
}

void simulator_init(Simulator *simulator, const CacheGeometry geometries[LEVEL_COUNT], Tracking tracking,
                    size_t code_size, Allocator *allocate) {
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
        .tracking = tracking,
    };
    compiler_init(&simulator->compiler, code_size, allocate);
}

void simulator_track_data(Simulator *simulator, LineUse *line_use, Allocator *allocate) {
    line_use_init(line_use, &simulator->first_levels[LEVEL_D1], allocate);
    simulator->compiler.line_use = line_use;
    simulator->compiler.handler = simulate_probe_with_data;
}

uint64_t simulator_end_mark(void) {
    return (uintptr_t)&end_segment;
}

uint64_t simulator_command_mark(void) {
    return (uintptr_t)&command_segment;
}

/* Does what compiled code would. */
static void interpret(Simulator *simulator, Segment *segment, ReplayPosition at) {
    const Tracking *tracking = &simulator->compiler.tracking;
    Running *state = tracking->running;
    if (!state->context || state->context != segment->context)
        tracking->choose_entry(segment)(segment);
    segment->runs++;
    for (DumpColumn column = 0; tracking->keeps_totals && column < COLUMN_BRANCHES; column += COLUMN_READS)
        state->totals[column] += segment_count(segment, column);
    if (simulator->compiler.line_use && !simulator->paused)
        line_use_begin_run(simulator->compiler.line_use, segment);
    if (!simulator->paused)
        simulate_events(simulator, segment->events, segment->event_count, at.record, at.now);
    if (segment->ending != ENDING_NONE)
        state->from = segment;
    if (segment->ending >= ENDING_INDIRECT_JUMP)
        state->stack_pointer = at.record[segment->stack_word];
    if (segment->ending >= ENDING_CALL)
        state->context = NULL;
}

const uint64_t *simulator_replay(Simulator *simulator, const uint64_t *records) {
    ReplayPosition at = {.record = records, .now = simulator->clock};
    while (*at.record != simulator_end_mark()) {
        Segment *segment = (Segment *)(uintptr_t)*at.record;
        if (segment == &command_segment) {
            simulator->compiler.tracking.before_command();
            ((void (*)(uint64_t, uint64_t))(uintptr_t)at.record[1])(at.record[2], at.record[3]);
            at.record += COMMAND_WORDS;
        } else if (segment->code != compiler_no_code && !simulator->paused) {
            at = compiler_run(&simulator->compiler, at);
        } else {
            if (!simulator->paused)
                compiler_warm(&simulator->compiler, at.record);
            interpret(simulator, segment, at);
            at.record += segment->record_words;
            at.now += COMPILER_HANDLER_TICKS;
        }
    }
    simulator->clock = at.now;
    return at.record;
}
