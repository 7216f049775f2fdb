#include "engine/data/data.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>

typedef struct {
    Entry entry; /* by Object */
    const ObjectData *data;
} KnownObject;

Table all_data = {.arena = &data_arena, .entry_size = sizeof(Datum)};
Table all_accesses = {.arena = &data_arena, .entry_size = sizeof(Access)};

static Table call_paths = {.arena = &data_arena, .entry_size = sizeof(CallPath)};
static Table objects = {.arena = &data_arena, .entry_size = sizeof(KnownObject)};
static Datum *chosen;
static NumberedList ids;

static Access *find_access(Segment *segment, const Event *event, DatumId datum) {
    Access *access = table_add(&all_accesses, (uintptr_t)event, (uintptr_t)segment->context, datum);
    access->segment = segment;
    return access;
}

static void *allocate(size_t size) {
    return arena_allocate(&data_arena, size);
}

LineUse data_line_use = {.find_page = owners_find_page, .find_access = find_access, .allocate = allocate};

static Datum *add_datum(DatumOrigin origin, const void *subject, uint64_t address) {
    Datum *datum = table_add(&all_data, origin, (uintptr_t)subject, address);
    if (!datum->id)
        datum->id = numbered_list_add(&ids, &data_arena, datum);
    return datum;
}

Datum *data_find(DatumId id) {
    return id ? ids.items[id] : add_datum(ORIGIN_UNKNOWN, NULL, 0);
}

static Ownership ownership_of(const Segment *site) {
    const Object *object = site->function->object;
    const KnownObject *known = table_find(&objects, (uintptr_t)object, 0, 0);
    for (size_t low = 0, high = known ? known->data->own_code_count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        const CodeRange *range = &known->data->own_code[middle];
        uint64_t address = site->end - 1 - object->bias;
        if (address < range->low)
            high = middle;
        else if (address >= range->high)
            low = middle + 1;
        else
            return (Ownership)range->scopes;
    }
    return OWN_NOT;
}

/* The calls up to the first from the user's own source. Code that is inlined into the others may be the
 * user's too, which only the command can tell. Without such a call, the likeliest one stands alone. */
static CallPath *find_calls(const HeapSite *site) {
    Segment *sites[DUMP_MOST_CALLS] = {site->segment};
    size_t count = 1;
    Segment *likeliest = site->segment;
    Ownership best = ownership_of(likeliest);
    for (const Chain *chain = site->chain; chain && best != OWN_SOURCE; chain = chain->outer) {
        count += count < DUMP_MOST_CALLS;
        sites[count - 1] = chain->site;
        Ownership ownership = ownership_of(chain->site);
        if (ownership > best) {
            best = ownership;
            likeliest = chain->site;
        }
    }
    CallPath *calls = table_add(&call_paths, (uintptr_t)likeliest, 0, 0);
    for (size_t i = best == OWN_SOURCE ? count - 1 : 0; i-- > 0;)
        calls = table_add(&call_paths, (uintptr_t)sites[i], (uintptr_t)calls, 0);
    return calls;
}

void data_choose(uint64_t origin, uint64_t path) {
    bool has_site = origin == ORIGIN_MAPPED && stack && frame_depth(stack, stack->top) > 0;
    chosen = add_datum((DatumOrigin)origin, has_site ? find_calls(sites_find_current()) : (void *)path, 0);
}

static void count_block(Datum *datum, uint64_t size) {
    datum->bytes += size;
    datum->blocks++;
}

void data_map(uint64_t start, uint64_t end) {
    if (chosen->origin == ORIGIN_MAPPED)
        count_block(chosen, end - start);
    owners_set(start, end, chosen->id);
}

void data_map_anonymous(uint64_t start, uint64_t end) {
    DatumOrigin origin = (DatumOrigin)data_find(page_owner(owners_find_page(start), start))->origin;
    if (origin == ORIGIN_MAPPED || origin == ORIGIN_THREAD_STACKS)
        data_map(start, end);
}

void data_add_object(uint64_t object_data, uint64_t unused) {
    (void)unused;
    const ObjectData *data = (const ObjectData *)object_data;
    ((KnownObject *)table_add(&objects, (uintptr_t)data->object, 0, 0))->data = data;
    uint64_t bias = data->object->bias;
    for (const CodeRange *range = data->variables; range < data->variables + data->variable_count; range++)
        owners_set(bias + range->low, bias + range->high,
                   add_datum(ORIGIN_VARIABLE, data->object, range->low)->id);
}

void data_count_block(HeapSite *site, uint64_t size) {
    if (!site->datum)
        site->datum = add_datum(ORIGIN_HEAP, find_calls(site), 0);
    count_block(site->datum, size);
}

void data_place_block(const HeapSite *site, uint64_t address, uint64_t size) {
    owners_add_block(address, address + size, site->datum->id);
}

void data_remove_block(uint64_t address, uint64_t size) {
    owners_remove_block(address, address + size);
}

static void zero_access(void *entry) {
    Access *access = entry;
    /* A forked child need not copy the pages that are zero already. */
    if (access->counts[ACCESS_COUNT] || access->counts[ACCESS_USED])
        VG_(memset)(access->counts, 0, sizeof access->counts);
}

static void zero_blocks(void *entry) {
    Datum *datum = entry;
    datum->bytes = datum->blocks = 0;
}

void data_settle(void) {
    line_use_count_runs(&data_line_use);
    line_use_settle(&data_line_use, 1);
}

void data_zero(void) {
    table_visit(&all_accesses, zero_access);
    table_visit(&all_data, zero_blocks);
    line_use_settle(&data_line_use, -1);
}

void data_discard(void) {
    line_use_count_runs(&data_line_use);
    table_visit(&all_accesses, zero_access);
    line_use_disown(&data_line_use);
}

void data_start_child(void) {
    table_visit(&all_data, zero_blocks);
}
