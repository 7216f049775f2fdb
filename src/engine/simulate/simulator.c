#include "engine/simulate/simulator.h"

static const Segment end_segment = {.code = compiler_no_code};
static const Segment command_segment = {.code = compiler_no_code};

/* `seen` is the address as the first level sees it. */
ALWAYS_INLINE void pass(const FirstLevel *cache, const LastLevel *last_level, Event *event, uint64_t address,
                        uint64_t seen, uint64_t now) {
    Way *way;
    uint64_t more_bytes = event->size - 1U;
    bool missed = first_level_touch(cache, seen, now, &way);
    if (__builtin_expect((seen ^ (seen + more_bytes)) >> cache->hint_bits != 0, false))
        missed |= first_level_touch(cache, seen + more_bytes, now + 1, &way);
    if (missed)
        last_level_pass(last_level, event, address, address + more_bytes);
}

ALWAYS_INLINE void pass_usually(const Simulator *simulator, Level level, Event *event, uint64_t address,
                                uint64_t now) {
    FirstLevel cache = first_level_as_usual(&simulator->first_levels[level]);
    LastLevel last_level = last_level_as_usual(&simulator->last_level);
    pass(&cache, &last_level, event, address, level == LEVEL_I1 ? mirror_fetch(address) : address, now);
}

static void fetch_usually(void *simulator, Event *event, uint64_t address, uint64_t now, Segment *segment) {
    (void)segment;
    pass_usually(simulator, LEVEL_I1, event, address, now);
}

static void access_usually(void *simulator, Event *event, uint64_t address, uint64_t now, Segment *segment) {
    (void)segment;
    pass_usually(simulator, LEVEL_D1, event, address, now);
}

static void pass_anyhow(void *context, Event *event, uint64_t address, uint64_t now, Segment *segment) {
    (void)segment;
    const Simulator *simulator = context;
    bool is_fetch = event->kind == EVENT_FETCH;
    pass(&simulator->first_levels[is_fetch ? LEVEL_I1 : LEVEL_D1], &simulator->last_level, event, address,
         is_fetch ? mirror_fetch(address) : address, now);
}

static void simulate_branch(Simulator *simulator, Event *event, uint64_t outcome) {
    uint64_t *totals = &simulator->compiler.tracking.running->totals[event->column];
    totals[0]++;
    if (event->kind == EVENT_BRANCH ? mispredicts_branch(&simulator->predictor, event->offset, outcome)
                                    : mispredicts_target(&simulator->predictor, event->offset, outcome)) {
        event->misses[0]++;
        totals[1]++;
    }
}

static void simulate_event(Simulator *simulator, Event *event, const uint64_t *record, uint64_t now) {
    if (event->kind >= EVENT_BRANCH) {
        simulate_branch(simulator, event, record[event->word]);
        return;
    }
    Segment *segment = (Segment *)(uintptr_t)*record;
    uint64_t address = event_address(event, record);
    if (event->kind == EVENT_GUARDED_DATA) {
        if (address == ADDRESS_SKIPPED)
            return;
        segment->guarded_runs++;
        simulator->compiler.tracking.running->totals[event->column]++;
    }
    const EventHandler *handler = &simulator->compiler.by_kind[event->kind];
    handler->function(handler->context, event, address, now, segment);
}

static void simulate_events(void *simulator, Event *events, size_t count, const uint64_t *record,
                            uint64_t now) {
    for (size_t i = 0; i < count; i++)
        simulate_event(simulator, &events[i], record, now + i * TICKS_PER_EVENT);
}

static bool has_usual_caches(const Simulator *simulator) {
    return first_level_is_usual(&simulator->first_levels[LEVEL_I1]) &&
           first_level_is_usual(&simulator->first_levels[LEVEL_D1]) &&
           simulator->last_level.shape.line_bits == USUAL_LINE_BITS;
}

void simulator_init(Simulator *simulator, const CacheGeometry geometries[LEVEL_COUNT], Tracking tracking,
                    size_t code_size, Allocator *allocate) {
    first_level_init(simulator->first_levels, geometries, allocate);
    simulator->last_level = (LastLevel){
        .lines = allocate(last_level_size(geometry_shape(geometries[LEVEL_LL]))),
        .shape = geometry_shape(geometries[LEVEL_LL]),
        .totals = tracking.running->totals,
    };
    bool is_usual = has_usual_caches(simulator);
    simulator->clock = 1;
    simulator->compiler = (Compiler){
        .instructions = &simulator->first_levels[LEVEL_I1],
        .data = &simulator->first_levels[LEVEL_D1],
        .handler = simulate_events,
        .by_kind = {[EVENT_FETCH] = {is_usual ? fetch_usually : pass_anyhow, simulator},
                    [EVENT_DATA] = {is_usual ? access_usually : pass_anyhow, simulator},
                    [EVENT_GUARDED_DATA] = {pass_anyhow, simulator}},
        .context = simulator,
        .tracking = tracking,
    };
    compiler_init(&simulator->compiler, code_size, allocate);
}

void simulator_track_data(Simulator *simulator, LineUse *line_use, Allocator *allocate) {
    line_use_init(line_use, &simulator->first_levels[LEVEL_D1], &simulator->last_level, allocate);
    simulator->compiler.line_use = line_use;
    simulator->compiler.by_kind[EVENT_DATA] =
        (EventHandler){has_usual_caches(simulator) ? line_use_access_usually : line_use_access, line_use};
    simulator->compiler.by_kind[EVENT_GUARDED_DATA] = (EventHandler){line_use_access, line_use};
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
    if (simulator->compiler.line_use)
        line_use_begin_run(simulator->compiler.line_use, segment, !simulator->paused);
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
