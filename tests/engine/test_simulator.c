/* The simulator, from drafts of segments to compiled code, against the plainest cache that could work. */
#include "support/shell.h"

#ifdef __x86_64__
#include "engine/simulate/simulator.h"

#include <string.h>
#include <sys/mman.h>

enum { SEEDS = 150, BLOCKS = 12, RUNS = 3000, MAX_STEPS = 40, BASES = 3, SEGMENT_STEPS = 16 };

/* Each set lists its lines, the most recently used first. */
typedef struct {
    CacheGeometry geometry;
    uint64_t *lines;
} PlainCache;

typedef struct {
    uint64_t accesses, first_level_misses, last_level_misses;
} Costs;

/* An instruction or a data access. Each is checked by itself, so that no two errors can cancel. */
typedef struct {
    EventKind kind;
    int base; /* -1 for a fixed address */
    uint64_t offset;
    uint16_t size;
    int event; /* its place in its segment; -1 for a fetch that needs none */
    Costs expected;
} Step;

/* Its first record holds all the bases, then one word for each guarded step. Later ones look back to them. */
typedef struct {
    int step_count, segment_count;
    Step steps[MAX_STEPS];
    Segment *segments[MAX_STEPS];
    int segment_ends[MAX_STEPS];
} Block;

enum { FIRST_RECORD_WORDS = 1 + BASES + MAX_STEPS };

/* For --data. The pages' owners repeat through memory, and each datum has one Access for all its events. */
enum { DATA = 4, KINDS_OF_PAGE = 5, LONGEST_LINE = 128 };

/* A line, since it was last fetched. */
typedef struct {
    uint64_t number;
    DatumId fetcher;
    bool used[LONGEST_LINE];
} Visit;

static struct {
    LineUse use;
    PageOwners pages[KINDS_OF_PAGE];
    DatumId ids[KINDS_OF_PAGE][PAGE_BYTES];
    Access accesses[DATA + 1];
    uint64_t expected[DATA + 1][ACCESS_COLUMN_COUNT];
    GHashTable *visits; /* NULL in a trial without --data */
} data;

typedef struct {
    GRand *random;
    uint64_t data_start;
    int data_range;
    PlainCache plain[LEVEL_COUNT];
    Running running;
    uint64_t expected_totals[COLUMN_COUNT];
    Simulator simulator;
    Block blocks[BLOCKS];
} Trial;

static uint8_t *arena;
static size_t arena_used;
enum { ARENA_SIZE = 16 << 20, PAGE_SIZE = 4096 };

static void *allocate(size_t size) {
    void *memory = arena + arena_used;
    arena_used += (size + PAGE_SIZE - 1) / PAGE_SIZE * PAGE_SIZE;
    assert_true(arena_used <= ARENA_SIZE);
    return memset(memory, 0, size);
}

static bool plain_touch(const PlainCache *cache, uint64_t line) {
    size_t ways = cache->geometry.associativity;
    size_t sets = cache->geometry.size / cache->geometry.line_size / ways;
    uint64_t *set = &cache->lines[line % sets * ways];
    size_t way = 0;
    while (way < ways - 1 && set[way] != line)
        way++;
    bool missed = set[way] != line;
    memmove(set + 1, set, way * sizeof *set);
    set[0] = line;
    return missed;
}

static bool plain_access(const PlainCache *cache, uint64_t address, uint16_t size) {
    bool missed = false;
    uint32_t line_size = cache->geometry.line_size;
    for (uint64_t line = address / line_size; line <= (address + size - 1) / line_size; line++)
        missed |= plain_touch(cache, line);
    return missed;
}

static DumpColumn column_of(const Step *step) {
    return step->kind == EVENT_FETCH ? COLUMN_INSTRUCTIONS : step->size % 8 ? COLUMN_READS : COLUMN_WRITES;
}

static const PageOwners *find_page(uint64_t address) {
    return &data.pages[address / PAGE_BYTES % KINDS_OF_PAGE];
}

static Access *find_access(Segment *segment, const Event *event, DatumId datum) {
    (void)segment, (void)event;
    data.accesses[datum].datum = datum;
    return &data.accesses[datum];
}

static void end_visit(void *ended) {
    const Visit *visit = ended;
    for (size_t i = 0; i < LONGEST_LINE; i++)
        data.expected[visit->fetcher][ACCESS_USED] += visit->used[i];
    g_free(ended);
}

/* Passes an access through D1 byte by byte, and says whether it missed. */
static bool expect_bytes(const PlainCache *cache, DatumId datum, uint64_t address, uint16_t size) {
    uint32_t line_size = cache->geometry.line_size;
    bool missed = false;
    for (uint64_t byte = address; byte < address + size; byte++) {
        uint64_t line = byte / line_size;
        if (plain_touch(cache, line)) {
            Visit *fetched = g_memdup2(&(Visit){.number = line, .fetcher = datum}, sizeof *fetched);
            g_hash_table_add(data.visits, fetched);
            data.expected[datum][ACCESS_FETCHED] += line_size;
            missed = true;
        }
        ((Visit *)g_hash_table_lookup(data.visits, &line))->used[byte % line_size] = true;
    }
    return missed;
}

static void expect_step(Trial *trial, Step *step, uint64_t address) {
    const PlainCache *first = &trial->plain[step->kind == EVENT_FETCH ? LEVEL_I1 : LEVEL_D1];
    DatumId datum = data.visits && step->kind != EVENT_FETCH ? page_owner(find_page(address), address) : 0;
    bool misses =
        datum ? expect_bytes(first, datum, address, step->size) : plain_access(first, address, step->size);
    bool misses_again = misses && plain_access(&trial->plain[LEVEL_LL], address, step->size);
    step->expected.accesses++;
    step->expected.first_level_misses += misses;
    step->expected.last_level_misses += misses_again;
    uint64_t *totals = &trial->expected_totals[column_of(step)];
    totals[0]++;
    totals[1] += misses;
    totals[2] += misses_again;
    data.expected[datum][ACCESS_COUNT]++;
    data.expected[datum][ACCESS_MISSES] += misses;
    data.expected[datum][ACCESS_LAST_LEVEL_MISSES] += misses_again;
}

static int draw(const Trial *trial, int count) {
    return g_rand_int_range(trial->random, 0, count);
}

static CacheGeometry draw_geometry(const Trial *trial, int most_set_bits, bool is_usual) {
    static const uint32_t ways[] = {1, 2, 3, 4, 8, 8, 8, 12, 16};
    CacheGeometry geometry = {.associativity = ways[draw(trial, G_N_ELEMENTS(ways))]};
    geometry.line_size = 32U << draw(trial, 3);
    if (is_usual)
        geometry = (CacheGeometry){.associativity = USUAL_ASSOCIATIVITY, .line_size = USUAL_LINE};
    geometry.size = (geometry.associativity * geometry.line_size) << draw(trial, most_set_bits + 1);
    geometry.size *= geometry.size == geometry.line_size ? 2 : 1;
    assert_null(geometry_problem(geometry));
    return geometry;
}

/* Some addresses are a whole table of hints apart, so that they share a hint. */
static uint64_t draw_address(const Trial *trial) {
    uint64_t far = draw(trial, 8) == 0 ? (uint64_t)HINT_COUNT * 128 : 0;
    return trial->data_start + far + (uint64_t)draw(trial, trial->data_range);
}

static Step draw_data_step(const Trial *trial, const Step *previous) {
    Step step = {.kind = EVENT_DATA, .base = draw(trial, BASES + 1) - 1, .size = 1 << draw(trial, 6)};
    if (draw(trial, 12) == 0) {
        step.kind = EVENT_GUARDED_DATA;
    } else if (previous->kind == EVENT_DATA && draw(trial, 2) == 0) {
        step.base = previous->base;
        step.offset = previous->offset + (uint64_t)(draw(trial, 81) - 40);
    } else if (step.base < 0) {
        step.offset = draw_address(trial);
    } else {
        step.offset = draw(trial, 20) == 0 ? (uint64_t)1 << 33 : (uint64_t)(draw(trial, 600) - 300);
    }
    return step;
}

/* Code lies among the data, which the last level must see as the same lines and the first levels must not. */
static void draw_steps(const Trial *trial, Block *block) {
    uint64_t next_instruction = draw_address(trial);
    block->step_count = 1 + draw(trial, MAX_STEPS);
    for (int i = 0; i < block->step_count; i++) {
        if (i > 0 && draw(trial, 5) < 3) {
            block->steps[i] = draw_data_step(trial, &block->steps[i - 1]);
            continue;
        }
        uint64_t address = draw(trial, 10) == 0 ? draw_address(trial) : next_instruction;
        block->steps[i] =
            (Step){.kind = EVENT_FETCH, .base = -1, .offset = address, .size = 1 + draw(trial, 15)};
        next_instruction = address + block->steps[i].size;
    }
}

static int word_of(const Block *block, int index) {
    const Step *step = &block->steps[index];
    return step->kind == EVENT_GUARDED_DATA ? 1 + BASES + index : 1 + step->base;
}

static void draft_step(SegmentDraft *draft, Block *block, int index) {
    Step *step = &block->steps[index];
    step->event = draft->segment->event_count;
    if (step->kind == EVENT_FETCH) {
        segment_draft_add_instruction(draft, step->offset, step->size);
        if (step->event == draft->segment->event_count)
            step->event = -1;
        return;
    }
    int record_start = block->segment_count == 0 ? 0 : FIRST_RECORD_WORDS + block->segment_count - 1;
    int word = word_of(block, index) == 0 ? WORD_NONE : word_of(block, index) - record_start;
    segment_draft_add_event(draft, (Event){.offset = step->offset,
                                           .word = (int16_t)word,
                                           .size = step->size,
                                           .kind = step->kind,
                                           .column = column_of(step)});
}

static void build_block(const Trial *trial, Block *block) {
    *block = (Block){0};
    draw_steps(trial, block);
    SegmentDraft draft;
    g_autofree Segment *room = g_malloc(segment_size(SEGMENT_MAX_EVENTS, SEGMENT_MAX_INSTRUCTIONS));
    segment_draft_init(&draft, room, trial->plain[LEVEL_I1].geometry.line_size);
    for (int i = 0, drafted = 1; i < block->step_count; i++, drafted++) {
        draft_step(&draft, block, i);
        if (drafted < SEGMENT_STEPS && i + 1 < block->step_count &&
            block->steps[i].kind != EVENT_GUARDED_DATA && draw(trial, 12) != 0)
            continue;
        Segment *segment = g_memdup2(room, segment_draft_finish(&draft));
        segment->code = compiler_no_code;
        segment->record_words = block->segment_count == 0 ? FIRST_RECORD_WORDS : 1;
        segment_draft_restart(&draft);
        block->segments[block->segment_count] = segment;
        block->segment_ends[block->segment_count++] = i + 1;
        drafted = 0;
    }
}

/* Returns the end of the block's records. */
static uint64_t *run_block(Trial *trial, Block *block, uint64_t *words) {
    for (int word = 1; word < FIRST_RECORD_WORDS; word++)
        words[word] = word > BASES && draw(trial, 2) == 0 ? ADDRESS_SKIPPED : draw_address(trial);
    int segments_run = 1 + draw(trial, block->segment_count);
    for (int i = 0; i < block->segment_ends[segments_run - 1]; i++) {
        uint64_t base = word_of(block, i) == 0 ? 0 : words[word_of(block, i)];
        if (base != ADDRESS_SKIPPED)
            expect_step(trial, &block->steps[i], base + block->steps[i].offset);
    }
    for (int i = 0; i < segments_run; i++) {
        *words = (uintptr_t)block->segments[i];
        words += block->segments[i]->record_words;
    }
    return words;
}

static Costs counted_costs(const Segment *segment, const Step *step) {
    Costs costs = {step->kind == EVENT_GUARDED_DATA ? segment->guarded_runs : segment->runs, 0, 0};
    if (step->event >= 0) {
        costs.first_level_misses = segment->events[step->event].misses[0];
        costs.last_level_misses = segment->events[step->event].misses[1];
    }
    return costs;
}

static void check_and_free_block(const Trial *trial, Block *block, guint32 seed) {
    for (int i = 0, step = 0; i < block->segment_count; i++) {
        for (; step < block->segment_ends[i]; step++) {
            Costs counted = counted_costs(block->segments[i], &block->steps[step]);
            if (memcmp(&counted, &block->steps[step].expected, sizeof counted) != 0)
                fail_msg("seed %u: step %d of block %d differs", seed, step, (int)(block - trial->blocks));
        }
        g_free(block->segments[i]);
    }
}

/* Contexts are no concern of the simulator's. */
static void enter(Segment *segment) {
    (void)segment;
}

static SegmentEntry *choose_entry(const Segment *segment) {
    (void)segment;
    return enter;
}

static void start_trial(Trial *trial, size_t code_size) {
    arena_used = 0;
    trial->data_start = draw(trial, 2) == 0 ? 0x4000000 : 0x1ffe000000;
    trial->data_range = 128 << draw(trial, 9);
    CacheGeometry geometries[LEVEL_COUNT];
    bool is_usual = draw(trial, 4) == 0;
    for (Level level = 0; level < LEVEL_COUNT; level++) {
        geometries[level] = draw_geometry(trial, level == LEVEL_LL ? 7 : 5, is_usual);
        size_t line_count = geometries[level].size / geometries[level].line_size;
        trial->plain[level] = (PlainCache){geometries[level], allocate(line_count * sizeof(uint64_t))};
    }
    simulator_init(&trial->simulator, geometries,
                   (Tracking){.running = &trial->running, .choose_entry = choose_entry, .keeps_totals = true},
                   code_size, allocate);
    for (int i = 0; i < BLOCKS; i++)
        build_block(trial, &trial->blocks[i]);
}

static void draw_page(const Trial *trial, int kind) {
    static const uint32_t parts[] = {1, 1, 1, WORDS_PER_PAGE, PAGE_BYTES};
    data.pages[kind] = (PageOwners){data.ids[kind], parts[draw(trial, G_N_ELEMENTS(parts))]};
    for (uint32_t i = 0; i < data.pages[kind].parts; i++)
        data.ids[kind][i] = i > 0 && draw(trial, 12) ? data.ids[kind][i - 1] : 1 + (DatumId)draw(trial, DATA);
}

static void start_data(Trial *trial) {
    memset(&data, 0, sizeof data);
    data.use = (LineUse){.find_page = find_page, .find_access = find_access, .allocate = allocate};
    data.visits = g_hash_table_new_full(g_int64_hash, g_int64_equal, end_visit, NULL);
    for (int kind = 0; kind < KINDS_OF_PAGE; kind++)
        draw_page(trial, kind);
    simulator_track_data(&trial->simulator, &data.use, allocate);
}

static void check_data(guint32 seed) {
    line_use_count_runs(&data.use);
    line_use_settle(&data.use, 1);
    g_clear_pointer(&data.visits, g_hash_table_unref);
    for (DatumId datum = 1; datum <= DATA; datum++)
        if (memcmp(data.accesses[datum].counts, data.expected[datum], sizeof *data.expected) != 0)
            fail_msg("seed %u: datum %u differs", seed, datum);
}

static void run_trial(guint32 seed, size_t code_size, bool tells_data) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree Trial *trial = g_new0(Trial, 1);
    trial->random = random;
    start_trial(trial, code_size);
    if (tells_data)
        start_data(trial);
    for (int run = 0; run < RUNS; run++) {
        if (tells_data && draw(trial, 200) == 0) {
            draw_page(trial, draw(trial, KINDS_OF_PAGE));
            line_use_change_owners(&data.use, PAGE_BYTES, (uint64_t)1 << 47);
        }
        uint64_t words[2 * (FIRST_RECORD_WORDS + MAX_STEPS) + 1];
        uint64_t *end = run_block(trial, &trial->blocks[draw(trial, BLOCKS)], words);
        end = run_block(trial, &trial->blocks[draw(trial, BLOCKS)], end);
        *end = simulator_end_mark();
        assert_ptr_equal(simulator_replay(&trial->simulator, words), end);
    }
    if (tells_data)
        check_data(seed);
    assert_true(trial->simulator.compiler.owner_count > 0);
    assert_memory_equal(trial->running.totals, trial->expected_totals, sizeof trial->expected_totals);
    for (int i = 0; i < BLOCKS; i++)
        check_and_free_block(trial, &trial->blocks[i], seed);
}

static void random_programs_cost_what_a_plain_cache_says(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < SEEDS; seed++)
        run_trial(seed, 1 << 20, false);
}

static void costs_survive_running_out_of_room_for_code(void **state) {
    (void)state;
    for (guint32 seed = SEEDS; seed < SEEDS + SEEDS / 5; seed++)
        run_trial(seed, (size_t)2 * COMPILER_MIN_CODE_SIZE, seed % 2);
}

static void each_datum_costs_what_a_plain_cache_says(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < SEEDS; seed++)
        run_trial(seed, 1 << 20, true);
}

static void impossible_geometries_are_explained(void **state) {
    (void)state;
    assert_contains(geometry_problem((CacheGeometry){24576, 8, 48}), "line size");
    assert_contains(geometry_problem((CacheGeometry){4096, 8, 8}), "line size");
    assert_contains(geometry_problem((CacheGeometry){64, 1, 64}), "larger than one line");
    assert_contains(geometry_problem((CacheGeometry){49152, 8, 64}), "number of sets");
    assert_contains(geometry_problem((CacheGeometry){128, 4, 64}), "number of sets");
    assert_null(geometry_problem((CacheGeometry){49152, 12, 64}));
}

static int map_arena(void **state) {
    (void)state;
    arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return arena == MAP_FAILED ? -1 : 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs_cost_what_a_plain_cache_says),
        cmocka_unit_test(costs_survive_running_out_of_room_for_code),
        cmocka_unit_test(each_datum_costs_what_a_plain_cache_says),
        cmocka_unit_test(impossible_geometries_are_explained),
    };
    return cmocka_run_group_tests(tests, map_arena, NULL);
}
#else
int main(void) {
    print_message("The engine's simulator is for x86-64 only.\n");
    return 0;
}
#endif
