#include "read/engine_dump.h"

#include "base/error.h"
#include "read/datum_names.h"
#include "read/jit_map.h"
#include "read/own_allocator.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Each of these is an element of the reader's list for its record, by its number. Number 0 is all zeros. */
typedef struct {
    const char *path;
    uint64_t bias;
    ObjectFile *file; /* NULL if it is not at hand, as is `debug` */
    DebugInfo *debug;
} DumpedObject;

typedef struct {
    DumpedObject object;
    uint32_t number; /* in the profile */
} DumpedFunction;

typedef struct {
    uint64_t last_address;
    uint32_t function; /* its number in the dump */
    uint32_t last_place;
    uint32_t first_share;
    uint8_t stretch_count; /* its first shares, which are of instructions; those of its events follow */
    uint8_t event_count;
} DumpedSegment;

typedef struct {
    uint32_t function; /* in the profile */
    uint32_t stack;
} DumpedNode;

typedef struct {
    uint32_t number; /* in the profile */
    const char *regions;
} DumpedTask;

/* Where an instruction is, as finely as the profile wants to know. */
typedef struct {
    const char *file;
    uint64_t address;
    uint32_t line;
    uint32_t inlined;
    uint64_t function; /* that holds it, in the profile */
} Place;

/* What each run of a segment adds to one column of one place. */
typedef struct {
    uint32_t place;
    uint8_t column;
    uint8_t count;
    bool guarded;
} Share;

typedef struct {
    Profiler *profiler;
    const FileFacts *facts;
    const uint8_t *at;
    const uint8_t *end;
    bool damaged;
    bool failed; /* `error` says why */
    GError **error;
    GArray *lists[DUMP_CONTEXT]; /* by record */

    unsigned setup; /* the simulations among its DumpSetup */
    Setup settings;
    JitMap *jit;                  /* NULL if the process wrote none */
    size_t columns[COLUMN_COUNT]; /* in the profile */
    size_t heap_width;            /* its last columns are the heap's */
    GHashTable *paths;            /* from the debug information's to the profile's */
    GHashTable *copies;           /* from an InlinedCall to its number in the profile */
    Tally places;                 /* Place: what the current context has spent there */
    GArray *spent;                /* the places where that is not zero */
    GArray *shares;
    GHashTable
        *memory_uses; /* MemoryUse by path; the records after an exec that failed replace earlier ones */
    Tally variables;  /* by their number in the profile: the size of the namesakes in this dump */
    DumpedNode node;  /* of the current context; without a function, each place has its own */
    uint32_t task;
} DumpReader;

EngineRun *engine_run_new(unsigned recorded, ObjectStore *objects) {
    return g_memdup2(&(EngineRun){.objects = objects ? object_store_ref(objects) : object_store_new(),
                                  .recorded = recorded,
                                  .most_stacks = 10 * 1000 * 1000,
                                  .started = g_get_real_time()},
                     sizeof(EngineRun));
}

void engine_run_free(EngineRun *run) {
    object_store_free(run->objects);
    g_free(run);
}

static uint64_t take_long_number(DumpReader *reader) {
    uint64_t number = 0;
    for (unsigned shift = 0; reader->at < reader->end && shift < 64; shift += 7) {
        number |= (uint64_t)(*reader->at & 0x7f) << shift;
        if (*reader->at++ < 0x80)
            return number;
    }
    reader->damaged = true;
    return 0;
}

static inline uint64_t take_number(DumpReader *reader) {
    return reader->at < reader->end && *reader->at < 0x80 ? *reader->at++ : take_long_number(reader);
}

static uint32_t take_below(DumpReader *reader, uint64_t limit) {
    uint64_t number = take_number(reader);
    reader->damaged |= number >= limit;
    return number < limit ? (uint32_t)number : 0;
}

/* NULL for an empty one. */
static const char *take_text(DumpReader *reader) {
    size_t length = take_below(reader, (uint64_t)(reader->end - reader->at));
    g_autofree char *text = g_strndup((const char *)reader->at, length);
    reader->at += length;
    return length ? profiler_intern(reader->profiler, text) : NULL;
}

#define ELEMENT(Type, record, number) (&g_array_index(reader->lists[record], Type, number))
#define TAKE(Type, record) ELEMENT(Type, record, take_below(reader, reader->lists[record]->len))

static bool wants(const DumpReader *reader, unsigned detail) {
    return reader->profiler->wanted & detail;
}

/* A plain table has the rows that Cachegrind would give, and that knows no objects. */
static bool has_objects(const DumpReader *reader) {
    return !(reader->setup & DUMP_HAS_CACHES) ||
           wants(reader, DETAIL_OBJECTS | DETAIL_ADDRESSES | DETAIL_CALLS | DETAIL_STACKS);
}

static bool read_setup(DumpReader *reader) {
    unsigned setup = (unsigned)take_number(reader);
    reader->setup = setup & (DUMP_HAS_CACHES | DUMP_HAS_BRANCHES);
    reader->heap_width = setup & DUMP_HAS_HEAP ? HEAP_COLUMN_COUNT : 0;
    for (Setting level = SETTING_I1; level <= SETTING_LL; level++) {
        uint64_t size = take_number(reader);
        uint64_t associativity = take_number(reader);
        g_autofree char *text = setup_describe_cache(size, associativity, take_number(reader));
        if (reader->setup & DUMP_HAS_CACHES)
            reader->settings.values[level] = profiler_intern(reader->profiler, text);
    }
    Profiler *profiler = reader->profiler;
    if (!profiler_width(profiler))
        profiler_add_valgrind_events(profiler, reader->setup & DUMP_HAS_CACHES,
                                     reader->setup & DUMP_HAS_BRANCHES, reader->heap_width);
    for (size_t column = 0, used = 0; column < COLUMN_COUNT; column++)
        if (column == 0 || reader->setup & (column < COLUMN_BRANCHES ? DUMP_HAS_CACHES : DUMP_HAS_BRANCHES))
            reader->columns[column] = used++;
    tally_widen(&reader->places, profiler_width(profiler));
    return reader->columns[dump_width(reader->setup) - 1] + 1 + reader->heap_width ==
               profiler_width(profiler) ||
           REFUSE(reader->error, "it has other events than the run's other processes");
}

static void read_object(DumpReader *reader) {
    FileIdentity identity;
    identity.device = take_number(reader);
    identity.inode = take_number(reader);
    identity.version = take_number(reader);
    DumpedObject object = {.bias = take_number(reader)};
    object.path = take_text(reader);
    const StoredObject *stored =
        object.path ? object_store_find(reader->facts->run->objects, object.path, &identity) : NULL;
    object.file = stored ? stored->file : NULL;
    if (stored)
        object.debug = stored->debug;
    else if (object.path)
        profiler_note(reader->profiler,
                      "%s was changed or out of reach during the run, so its code has no lines", object.path);
    g_array_append_val(reader->lists[DUMP_OBJECT], object);
}

static const char *intern_path(DumpReader *reader, const char *path) {
    const char *interned = g_hash_table_lookup(reader->paths, path);
    if (path && !interned)
        g_hash_table_insert(reader->paths, (char *)path,
                            (char *)(interned = profiler_name(reader->profiler, path)));
    return interned;
}

static const char *find_line(DumpReader *reader, const DumpedObject *object, uint64_t address,
                             unsigned *line) {
    *line = 0;
    return object->debug ? intern_path(reader, debug_info_line(object->debug, address - object->bias, line))
                         : NULL;
}

static const char *name_generated(const DumpReader *reader, uint64_t address) {
    return reader->jit ? profiler_intern(reader->profiler, jit_map_find(reader->jit, address)) : NULL;
}

static void read_function(DumpReader *reader) {
    DumpedObject object = *TAKE(DumpedObject, DUMP_OBJECT);
    uint64_t address = take_number(reader);
    bool in_text = take_number(reader);
    Function function = {.name = take_text(reader), .object = object.path};
    /* The stock tools know no lines outside the text section. */
    if (!in_text)
        object.debug = NULL;
    if (address)
        function.file = find_line(reader, &object, address, &(unsigned){0});
    /* As in Callgrind, code without a symbol goes by its address, and outside the text section, where the
     * stubs are, it has no object. */
    bool goes_by_address = !function.name && !(reader->setup & DUMP_HAS_CACHES);
    if (goes_by_address)
        function.name =
            text_keep(reader->profiler->names, "0x%016" PRIx64, address - (in_text ? object.bias : 0));
    else if (!object.path)
        function.name = name_generated(reader, address);
    if (!has_objects(reader) || (goes_by_address && !in_text))
        function.object = NULL;
    if (goes_by_address && !in_text)
        object.bias = 0;
    g_array_append_vals(reader->lists[DUMP_FUNCTION],
                        &(DumpedFunction){object, tally_add(&reader->profiler->functions, &function)}, 1);
}

static uint32_t find_place(DumpReader *reader, const DumpedFunction *function, uint64_t address) {
    const DumpedObject *object = &function->object;
    unsigned line;
    Place place = {.file = find_line(reader, object, address, &line), .function = function->number};
    if (!object->path && reader->jit)
        place.function =
            tally_add(&reader->profiler->functions, &(Function){.name = name_generated(reader, address)});
    if (wants(reader, DETAIL_LINES))
        place.line = line;
    if (wants(reader, DETAIL_ADDRESSES))
        place.address = address - object->bias;
    if (wants(reader, DETAIL_INLINED) && object->debug)
        place.inlined = inlined_call_number(debug_info_inlined(object->debug, address - object->bias),
                                            reader->profiler, reader->copies);
    return tally_add(&reader->places, &place);
}

static void read_segment(DumpReader *reader) {
    DumpedSegment segment = {.function = take_below(reader, reader->lists[DUMP_FUNCTION]->len),
                             .first_share = reader->shares->len};
    const DumpedFunction *function = ELEMENT(DumpedFunction, DUMP_FUNCTION, segment.function);
    uint64_t address = take_number(reader);
    bool continues = take_number(reader);
    uint32_t count = take_below(reader, UINT8_MAX);
    uint32_t places[UINT8_MAX];
    Share shares[2 * UINT8_MAX];
    size_t share_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        int32_t offset = (int32_t)(uint32_t)take_number(reader);
        segment.last_address = address + (uint64_t)(int64_t)offset;
        segment.last_place = places[i] = find_place(reader, function, segment.last_address);
        if (!share_count || shares[share_count - 1].place != places[i])
            shares[share_count++] = (Share){.place = places[i]};
        if (i > 0 || !continues)
            shares[share_count - 1].count++;
    }
    segment.stretch_count = (uint8_t)share_count;
    segment.event_count = (uint8_t)take_below(reader, count ? UINT8_MAX : 1);
    for (uint32_t i = 0; i < segment.event_count && count; i++) {
        Share *share = &shares[share_count++];
        share->place = places[take_below(reader, count)];
        uint32_t column = take_below(reader, dump_width(reader->setup) - 1);
        share->column = (uint8_t)reader->columns[column];
        share->guarded = take_number(reader);
        share->count = column != COLUMN_INSTRUCTIONS && !share->guarded;
    }
    g_array_append_vals(reader->shares, shares, (unsigned)share_count);
    g_array_append_val(reader->lists[DUMP_SEGMENT], segment);
}

/* The site of a call that no instruction made is nowhere. */
static const Place *take_site(DumpReader *reader) {
    return tally_key(&reader->places, TAKE(DumpedSegment, DUMP_SEGMENT)->last_place);
}

static void read_node(DumpReader *reader) {
    DumpedNode node = {TAKE(DumpedFunction, DUMP_FUNCTION)->number, NO_STACK};
    const DumpedNode *caller = TAKE(DumpedNode, DUMP_NODE);
    const Place *site = take_site(reader);
    if (caller->function != NO_FUNCTION && wants(reader, DETAIL_STACKS))
        node.stack = profiler_add_caller(reader->profiler, caller->stack, caller->function, site->inlined);
    g_array_append_val(reader->lists[DUMP_NODE], node);
    reader->failed = reader->profiler->frames.count > reader->facts->run->most_stacks;
    if (reader->failed)
        (void)FAIL(reader->error, CPROF_ERROR_MEASUREMENT,
                   "the run made calls from more than %u distinct stacks; use --inclusive, which "
                   "needs no stacks",
                   reader->facts->run->most_stacks);
}

static void read_task_record(DumpReader *reader) {
    Task task = {reader->facts->program, reader->facts->process, (uint32_t)take_number(reader), NULL};
    const char *outer = TAKE(DumpedTask, DUMP_TASK)->regions;
    const char *region = take_text(reader);
    task.region = outer ? profiler_adopt(reader->profiler, g_strconcat(outer, "\x1f", region, NULL)) : region;
    g_array_append_vals(reader->lists[DUMP_TASK],
                        &(DumpedTask){profiler_add_task(reader->profiler, task), task.region}, 1);
}

static Site site_at(const Place *place, const DumpedNode *node, uint32_t task) {
    return (Site){.file = place->file,
                  .address = place->address,
                  .function = node->function == NO_FUNCTION ? (uint32_t)place->function : node->function,
                  .line = place->line,
                  .stack = node->stack,
                  .task = task,
                  .inlined = place->inlined};
}

static void close_context(DumpReader *reader) {
    for (unsigned i = 0; i < reader->spent->len; i++) {
        uint32_t number = g_array_index(reader->spent, uint32_t, i);
        const Place *place = tally_key(&reader->places, number);
        int64_t *costs = tally_counts(&reader->places, number);
        Site site = site_at(place, &reader->node, reader->task);
        if (!reader->failed && !facts_drop_file(reader->facts, place->file))
            reader->failed = !profiler_add_cost(reader->profiler, &site, costs, reader->error);
        memset(costs, 0, reader->places.width * sizeof *costs);
    }
    g_array_set_size(reader->spent, 0);
}

/* A place may be listed twice, which does no harm, as closing a context empties it. */
static uint64_t *costs_at(DumpReader *reader, uint32_t place) {
    int64_t *costs = tally_counts(&reader->places, place);
    if (!costs[0])
        g_array_append_val(reader->spent, place);
    return (uint64_t *)costs;
}

static void read_context(DumpReader *reader) {
    close_context(reader);
    reader->node = *TAKE(DumpedNode, DUMP_NODE);
    reader->task = TAKE(DumpedTask, DUMP_TASK)->number;
    /* These belong to no segment, so they go to place 0, which is nowhere in particular. */
    uint64_t instructions = take_number(reader);
    if (instructions && reader->node.function != NO_FUNCTION)
        *costs_at(reader, 0) += instructions;
}

static void read_runs(DumpReader *reader, bool with_misses) {
    const DumpedSegment *segment = TAKE(DumpedSegment, DUMP_SEGMENT);
    uint64_t runs = take_number(reader);
    uint64_t guarded_runs = with_misses ? take_number(reader) : 0;
    for (uint32_t i = 0; i < (uint32_t)segment->stretch_count + segment->event_count; i++) {
        const Share *share = &g_array_index(reader->shares, Share, segment->first_share + i);
        uint64_t *costs = costs_at(reader, share->place) + share->column;
        costs[0] += share->guarded ? guarded_runs : share->count * runs;
        if (!with_misses || i < segment->stretch_count)
            continue;
        costs[1] += take_number(reader);
        /* A branch has no second kind of miss. */
        uint64_t last_level_misses = take_number(reader);
        if (last_level_misses && share->column + 2U < reader->places.width)
            costs[2] += last_level_misses;
    }
}

static void take_heap_counts(DumpReader *reader, uint64_t *costs) {
    for (size_t column = reader->places.width - reader->heap_width; column < reader->places.width; column++)
        costs[column] += take_number(reader);
}

static void read_allocations(DumpReader *reader) {
    take_heap_counts(reader, costs_at(reader, TAKE(DumpedSegment, DUMP_SEGMENT)->last_place));
}

static void read_memory_use(DumpReader *reader) {
    const DumpedObject *object = TAKE(DumpedObject, DUMP_OBJECT);
    MemoryUse use = {.path = object->path, .file = object->file, .debug = object->debug};
    use.allocators = (unsigned)take_number(reader);
    use.mapped = take_number(reader);
    use.unnamed = take_number(reader);
    use.asked = take_number(reader);
    if (use.path)
        g_hash_table_insert(reader->memory_uses, (char *)use.path, g_memdup2(&use, sizeof use));
}

static Datum take_calls(DumpReader *reader, DatumOrigin origin) {
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(CallSite));
    for (const DumpedSegment *segment; (segment = TAKE(DumpedSegment, DUMP_SEGMENT))->function;) {
        const DumpedFunction *function = ELEMENT(DumpedFunction, DUMP_FUNCTION, segment->function);
        CallSite call = {profiler_function(reader->profiler, function->number)->name, function->object.path,
                         function->object.debug, segment->last_address - function->object.bias};
        g_array_append_val(calls, call);
    }
    return datum_of_calls(reader->profiler, origin, calls, reader->facts->run->wrappers);
}

static void read_datum(DumpReader *reader) {
    DatumOrigin origin = (DatumOrigin)take_below(reader, ORIGIN_COUNT);
    int64_t size[SIZE_COLUMNS] = {[SIZE_BLOCKS] = 1};
    Datum datum;
    if (origin == ORIGIN_VARIABLE) {
        const DumpedObject *object = TAKE(DumpedObject, DUMP_OBJECT);
        datum = datum_of_variable(reader->profiler, object->path, object->file, take_number(reader),
                                  &size[SIZE_BYTES]);
    } else if (origin == ORIGIN_HEAP || origin == ORIGIN_MAPPED) {
        datum = take_calls(reader, origin);
    } else {
        datum = datum_of_memory(reader->profiler, origin, origin == ORIGIN_FILE ? take_text(reader) : NULL);
    }
    uint32_t number = tally_add(&reader->profiler->data, &datum);
    if (origin == ORIGIN_VARIABLE) {
        int64_t *sum = tally_at(&reader->variables, &(uint64_t){number});
        counts_add(sum, size, SIZE_COLUMNS);
        profiler_add_datum(reader->profiler, &datum, sum, &number);
    }
    g_array_append_val(reader->lists[DUMP_DATUM], number);
}

static void read_blocks(DumpReader *reader) {
    int64_t *size = tally_counts(&reader->profiler->data, *TAKE(uint32_t, DUMP_DATUM));
    for (size_t column = 0; column < SIZE_COLUMNS; column++)
        reader->damaged |= __builtin_add_overflow(size[column], take_number(reader), &size[column]);
}

static void read_accesses(DumpReader *reader) {
    const DumpedNode *node = TAKE(DumpedNode, DUMP_NODE);
    uint32_t task = TAKE(DumpedTask, DUMP_TASK)->number;
    const DumpedSegment *segment = TAKE(DumpedSegment, DUMP_SEGMENT);
    uint32_t share_at =
        segment->first_share + segment->stretch_count + take_below(reader, segment->event_count);
    uint32_t datum = *TAKE(uint32_t, DUMP_DATUM);
    if (reader->damaged)
        return;
    const Share *share = &g_array_index(reader->shares, Share, share_at);
    Site site = site_at(tally_key(&reader->places, share->place), node, task);
    site.datum = datum;
    int64_t counts[DATA_COLUMNS] = {0};
    for (size_t column = 0; column < ACCESS_FETCHED; column++)
        counts[(share->column == COLUMN_READS ? DATA_READS : DATA_WRITES) + column] =
            (int64_t)take_number(reader);
    counts[DATA_FETCHED] = (int64_t)take_number(reader);
    counts[DATA_USED] = (int64_t)take_number(reader);
    if (!reader->damaged && !facts_drop_file(reader->facts, site.file))
        reader->failed = !profiler_add_accesses(reader->profiler, &site, counts, reader->error);
}

static void read_call(DumpReader *reader) {
    uint32_t caller = TAKE(DumpedFunction, DUMP_FUNCTION)->number;
    const Place *site = take_site(reader);
    Call call = {.file = site->file, .line = site->line, .caller = caller, .inlined = site->inlined};
    call.callee = TAKE(DumpedFunction, DUMP_FUNCTION)->number;
    call.reentry = take_number(reader) != 0;
    int64_t count = (int64_t)take_number(reader);
    uint64_t costs[COLUMN_COUNT + HEAP_COLUMN_COUNT] = {0};
    for (size_t column = 0; column < dump_width(reader->setup); column++)
        costs[reader->columns[column]] += take_number(reader);
    take_heap_counts(reader, costs);
    if (call.caller != NO_FUNCTION && call.callee != NO_FUNCTION && wants(reader, DETAIL_CALLS))
        reader->failed =
            !profiler_add_call(reader->profiler, &call, (const int64_t *)costs, count, reader->error);
}

static void read_end(DumpReader *reader) {
    uint64_t remarks = take_number(reader);
    reader->facts->run->ran_meanwhile += take_number(reader);
    take_number(reader);
    const char *program = reader->facts->program;
    if (remarks & REMARK_LOST_TRACK)
        reader->facts->run->lost_track = true;
    if (remarks & REMARK_ZEROED)
        profiler_note(reader->profiler, "%s discarded what had been counted, through client requests",
                      program);
    if (remarks & REMARK_PAUSED)
        profiler_note(reader->profiler, "%s switched counting off for a time, through client requests",
                      program);
    if (remarks & REMARK_NO_ALLOCATOR && !reader->heap_width)
        profiler_note(reader->profiler, "no allocator can be seen in %s, so its heap shows as mapped memory",
                      program);
    if (!reader->heap_width)
        remarks &= REMARK_UNANSWERED;
    if (remarks & REMARK_NO_ALLOCATOR)
        profiler_note_gap(
            reader->profiler,
            "no allocator can be seen in %s, so its allocations are not counted; a static program "
            "needs its symbols, and Go's allocator is not known",
            program);
    if (remarks & REMARK_RUST_ALLOCATOR)
        own_allocator_note_rust(reader->profiler);
    if (remarks & REMARK_FREED_UNSEEN)
        profiler_note_gap(reader->profiler,
                          "%s freed a whole heap with mi_heap_destroy, so its peak_bytes is not known",
                          program);
    if (remarks & REMARK_UNANSWERED)
        profiler_note_gap(
            reader->profiler,
            "the scopes, inlined functions and data of %s are not known, as it ran a file that cprof "
            "cannot read, or lost its way to cprof after a change of user or root",
            program);
    close_context(reader);
}

static void read_record(DumpReader *reader, DumpRecord record) {
    static void (*const readers[DUMP_END + 1])(DumpReader *) = {
        [DUMP_OBJECT] = read_object,
        [DUMP_FUNCTION] = read_function,
        [DUMP_SEGMENT] = read_segment,
        [DUMP_NODE] = read_node,
        [DUMP_TASK] = read_task_record,
        [DUMP_DATUM] = read_datum,
        [DUMP_CONTEXT] = read_context,
        [DUMP_ALLOCATIONS] = read_allocations,
        [DUMP_MEMORY_USE] = read_memory_use,
        [DUMP_ACCESSES] = read_accesses,
        [DUMP_BLOCKS] = read_blocks,
        [DUMP_CALL] = read_call,
        [DUMP_END] = read_end,
    };
    if (record == DUMP_RUNS || record == DUMP_RUNS_AND_MISSES)
        read_runs(reader, record == DUMP_RUNS_AND_MISSES);
    else if (readers[record])
        readers[record](reader);
    else
        reader->damaged = true;
}

static bool read_all(DumpReader *reader) {
    DumpRecord record = DUMP_SETUP;
    if (reader->end - reader->at > (ptrdiff_t)strlen(DUMP_MAGIC) &&
        memcmp(reader->at, DUMP_MAGIC, strlen(DUMP_MAGIC)) == 0) {
        reader->at += strlen(DUMP_MAGIC);
        if (take_number(reader) == DUMP_SETUP && !read_setup(reader))
            return false;
    }
    while (reader->places.width && reader->at < reader->end && !reader->damaged && !reader->failed)
        read_record(reader, record = (DumpRecord)take_below(reader, DUMP_END + 1));
    if (reader->failed)
        return false;
    own_allocator_review(reader->profiler, reader->memory_uses);
    /* The log tells why a dump was cut short, where its last byte shows that it was. */
    bool whole = !reader->damaged && record == DUMP_END;
    reader->profiler->complete &= whole;
    if (!whole && reader->at && (reader->end[-1] == DUMP_AT_EXIT || reader->end[-1] == DUMP_AT_EXEC))
        profiler_note_gap(reader->profiler, "%s was cut short", reader->facts->title);
    unsigned always = DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_PROCESSES |
                      (has_objects(reader) ? DETAIL_OBJECTS | DETAIL_ADDRESSES : 0U);
    profiler_end_input(reader->profiler, always | reader->facts->run->recorded, &reader->settings,
                       &(Ending){0});
    return true;
}

static GArray *list_new(const void *first, size_t size) {
    return g_array_append_vals(g_array_new(false, false, (unsigned)size), first, 1);
}

#define LIST_NEW(Type, ...) list_new(&(Type){__VA_ARGS__}, sizeof(Type))

bool engine_dump_read(Profiler *profiler, const char *path, const FileFacts *facts, GError **error) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    if (!file)
        return false;
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) memory_uses = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GArray) spent = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(Share));
    g_autoptr(JitMap) jit = jit_map_read(facts->process, facts->run->started, INT64_MAX);
    const uint8_t *bytes = (const uint8_t *)g_mapped_file_get_contents(file);
    DumpReader reader = {.profiler = profiler,
                         .facts = facts,
                         .error = error,
                         .at = bytes,
                         .end = bytes + g_mapped_file_get_length(file),
                         .lists = {[DUMP_OBJECT] = LIST_NEW(DumpedObject, 0),
                                   [DUMP_FUNCTION] = LIST_NEW(DumpedFunction, .number = NO_FUNCTION),
                                   [DUMP_SEGMENT] = LIST_NEW(DumpedSegment, 0),
                                   [DUMP_NODE] = LIST_NEW(DumpedNode, NO_FUNCTION, NO_STACK),
                                   [DUMP_TASK] = LIST_NEW(DumpedTask, 0),
                                   [DUMP_DATUM] = LIST_NEW(uint32_t, 0)},
                         .jit = jit,
                         .paths = paths,
                         .copies = copies,
                         .memory_uses = memory_uses,
                         .spent = spent,
                         .shares = shares};
    reader.places = tally_make(sizeof(Place), 0);
    tally_add(&reader.places, &(Place){.function = NO_FUNCTION});
    reader.variables = tally_make(sizeof(uint64_t), SIZE_COLUMNS);
    bool read = read_all(&reader);
    tally_clear(&reader.variables);
    tally_clear(&reader.places);
    object_store_trim(facts->run->objects);
    for (DumpRecord record = DUMP_OBJECT; record < DUMP_CONTEXT; record++)
        g_array_unref(reader.lists[record]);
    return read;
}

int engine_dump_end(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint8_t last = 0;
    bool read = fd >= 0 && pread(fd, &last, 1, lseek(fd, -1, SEEK_END)) == 1;
    if (fd >= 0)
        close(fd);
    return read ? last : -1;
}
