#include "engine/dump.h"

#include "engine/count/unwind.h"
#include "engine/data/data.h"
#include "engine/heap/sites.h"
#include "engine/heap/unseen.h"
#include "engine/system/core.h"
#include "engine/translate/functions.h"
#include "engine/translate/scopes.h"
#include "engine/translate/segments.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>

enum { BUFFER_SIZE = 64 << 10, LONGEST_NUMBER = 10 };

/* Valgrind's own buffered files drop write errors. */
static struct {
    char *path;
    Int fd;
    bool failed;
    uint8_t *buffer;
    Int used;
    unsigned remarks;
    uint32_t scopes_run;
    DumpNumber inherited[DUMP_CONTEXT]; /* by record: the numbers up to these were the parent's */
    DumpNumber latest[DUMP_CONTEXT];
} file = {.fd = -1};

static void flush(void) {
    for (Int done = 0; done < file.used && !file.failed;) {
        Int written = VG_(write)(file.fd, file.buffer + done, file.used - done);
        file.failed = written <= 0;
        done += written;
    }
    file.used = 0;
}

static void put_number(uint64_t number) {
    if (file.used > BUFFER_SIZE - LONGEST_NUMBER)
        flush();
    for (; number > 0x7f; number >>= 7)
        file.buffer[file.used++] = (uint8_t)(number | 0x80);
    file.buffer[file.used++] = (uint8_t)number;
}

static void put_numbers(const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        put_number(numbers[i]);
}

/* The arguments may write records of their own, which then come first. */
#define PUT(...)                                                                                             \
    do {                                                                                                     \
        const uint64_t numbers[] = {__VA_ARGS__};                                                            \
        put_numbers(numbers, sizeof numbers / sizeof *numbers);                                              \
    } while (0)

static void put_bytes(const char *bytes) {
    for (; *bytes; bytes++) {
        if (file.used == BUFFER_SIZE)
            flush();
        file.buffer[file.used++] = (uint8_t)*bytes;
    }
}

static void put_text(const char *text) {
    put_number(text ? VG_(strlen)(text) : 0);
    put_bytes(text ? text : "");
}

/* Each of the functions below writes the record of a thing unless it is in the file, and gives its number. */
static bool is_written(DumpRecord record, DumpNumber number) {
    return number > file.inherited[record];
}

static uint64_t number_of(DumpRecord record, DumpNumber *number) {
    if (!is_written(record, *number))
        *number = ++file.latest[record];
    return *number - file.inherited[record];
}

static uint64_t put_object(Object *object) {
    if (!object)
        return 0;
    if (!is_written(DUMP_OBJECT, object->number)) {
        PUT(DUMP_OBJECT, object->file.device, object->file.inode, object->file.version, object->bias);
        put_text(object->path);
    }
    return number_of(DUMP_OBJECT, &object->number);
}

static uint64_t put_function(Function *function) {
    if (function == &no_function)
        return 0;
    if (!is_written(DUMP_FUNCTION, function->number)) {
        PUT(DUMP_FUNCTION, put_object(function->object), function->address, function->in_text);
        put_text(function->name);
    }
    return number_of(DUMP_FUNCTION, &function->number);
}

static uint64_t put_segment(Segment *segment) {
    if (!segment || segment->instruction_count == 0)
        return 0;
    if (!is_written(DUMP_SEGMENT, segment->number)) {
        PUT(DUMP_SEGMENT, put_function(segment->function), segment->address, segment->continues,
            segment->instruction_count);
        for (size_t i = 0; i < segment->instruction_count; i++)
            put_number((uint32_t)segment_offsets(segment)[i]);
        put_number(segment->event_count);
        for (const Event *event = segment->events; event < segment->events + segment->event_count; event++)
            PUT(event->instruction, event->column, event->kind == EVENT_GUARDED_DATA);
    }
    return number_of(DUMP_SEGMENT, &segment->number);
}

static bool is_unwritten_node(const Node *node) {
    return node && (node->caller || node->function != &no_function) && !is_written(DUMP_NODE, node->number);
}

static uint64_t node_number(Node *node) {
    return node && is_written(DUMP_NODE, node->number) ? number_of(DUMP_NODE, &node->number) : 0;
}

/* Callers come first. A stack can be too deep for recursion, so the way back down is kept in the nodes. */
static uint64_t put_node(Node *node) {
    Node *outermost = node;
    for (; is_unwritten_node(outermost->caller); outermost = outermost->caller)
        outermost->caller->recent_callee = outermost;
    for (Node *next = outermost; is_unwritten_node(node); next = next->recent_callee) {
        PUT(DUMP_NODE, put_function(next->function), node_number(next->caller), put_segment(next->site));
        number_of(DUMP_NODE, &next->number);
    }
    return node_number(node);
}

// NOLINTNEXTLINE(misc-no-recursion): a task is as deep as there are distinct regions open
static uint64_t put_task(Task *task) {
    if (!task)
        return 0;
    if (!is_written(DUMP_TASK, task->number)) {
        PUT(DUMP_TASK, task->thread, put_task(task->outer));
        put_text(task->region);
    }
    return number_of(DUMP_TASK, &task->number);
}

static void begin_context(const Context *context, bool *has_begun, uint64_t lumped) {
    if (!*has_begun || lumped)
        PUT(DUMP_CONTEXT, put_node(context->node), put_task(context->task), lumped);
    *has_begun = true;
}

static void put_context(const Context *context) {
    if (!context_counts(context))
        return;
    bool has_begun = false;
    uint64_t lumped = context->lumped;
    for (const Slots *slots = context->slots; slots; slots = slots->next) {
        for (Segment *segment = slots->function->last_with_slot; segment;
             segment = segment->earlier_with_slot) {
            uint64_t runs = segment->slot <= slots->runs[0] ? slots->runs[segment->slot] : 0;
            if (runs == 0)
                continue;
            begin_context(context, &has_begun, 0);
            PUT(DUMP_RUNS, put_segment(segment), runs);
            lumped -= runs * segment_count(segment, COLUMN_INSTRUCTIONS);
        }
    }
    for (const Counts *counts = context->counts; counts < context->counts + context->capacity; counts++) {
        if (counts->runs == 0)
            continue;
        begin_context(context, &has_begun, 0);
        file.scopes_run |= counts->segment->scopes | counts->segment->opens;
        PUT(counts->misses ? DUMP_RUNS_AND_MISSES : DUMP_RUNS, put_segment(counts->segment), counts->runs);
        if (counts->misses)
            put_numbers(counts->misses, 1 + 2 * (size_t)counts->segment->event_count);
    }
    if (options.lumps && lumped)
        begin_context(context, &has_begun, lumped);
}

static void put_arc(void *entry) {
    const Arc *arc = entry;
    if (arc->calls == 0 && arc->costs[COLUMN_INSTRUCTIONS] == 0 &&
        !(options.setup & DUMP_HAS_HEAP && heap_counts_any(arc->costs + options.width)))
        return;
    PUT(DUMP_CALL, put_function(arc->caller), put_segment(arc->site),
        put_function((Function *)(arc->callee & ~(uint64_t)1)), arc->callee & 1, arc->calls);
    put_numbers(arc->costs, options.arc_width);
}

static void put_heap_site(void *entry) {
    const HeapSite *site = entry;
    if (!context_counts(site->context) || !heap_counts_any(site->counts))
        return;
    PUT(DUMP_CONTEXT, put_node(site->context->node), put_task(site->context->task), 0);
    PUT(DUMP_ALLOCATIONS, put_segment(site->segment));
    put_numbers(site->counts, HEAP_COLUMN_COUNT);
}

static void put_memory_use(void *entry) {
    const MemoryUse *use = entry;
    PUT(DUMP_MEMORY_USE, put_object(use->object), use->object->allocators, use->mapped, use->unnamed,
        use->asked);
}

/* What depends on the whole life of the program waits for its last part. */
static void put_heap(bool is_last) {
    sites_settle(is_last);
    table_visit(&all_heap_sites, put_heap_site);
    sites_zero();
    if (!is_last)
        return;
    unseen_list_objects();
    table_visit(&all_memory_uses, put_memory_use);
    if (!functions_have_allocator())
        dump_remark(REMARK_NO_ALLOCATOR);
}

static uint64_t put_datum(Datum *datum) {
    if (is_written(DUMP_DATUM, datum->number))
        return number_of(DUMP_DATUM, &datum->number);
    bool has_calls = datum->origin == ORIGIN_HEAP || datum->origin == ORIGIN_MAPPED;
    uint64_t fields[DUMP_MOST_CALLS + 1] = {0};
    size_t count = 0;
    for (const CallPath *call = has_calls ? datum->calls : NULL; call; call = call->outer)
        count += (fields[count] = put_segment(call->site)) != 0;
    if (datum->origin == ORIGIN_VARIABLE)
        PUT(DUMP_DATUM, datum->origin, put_object(datum->object), datum->address);
    else
        PUT(DUMP_DATUM, datum->origin);
    put_numbers(fields, count + has_calls);
    if (datum->origin == ORIGIN_FILE)
        put_text(datum->path);
    return number_of(DUMP_DATUM, &datum->number);
}

static void put_access(void *entry) {
    const Access *access = entry;
    if (!context_counts(access->context) || !(access->counts[ACCESS_COUNT] || access->counts[ACCESS_USED]))
        return;
    PUT(DUMP_ACCESSES, put_node(access->context->node), put_task(access->context->task),
        put_segment(access->segment), (uint64_t)(access->event - access->segment->events),
        put_datum(data_find((DatumId)access->datum)));
    put_numbers(access->counts, ACCESS_COLUMN_COUNT);
}

static void put_blocks(void *entry) {
    Datum *datum = entry;
    if (datum->blocks)
        PUT(DUMP_BLOCKS, put_datum(datum), datum->bytes, datum->blocks);
}

static void put_data(void) {
    data_settle();
    table_visit(&all_accesses, put_access);
    table_visit(&all_data, put_blocks);
    data_zero();
    if (!functions_have_allocator())
        dump_remark(REMARK_NO_ALLOCATOR);
}

static SysRes create(const char *path) {
    return VG_(open)(path, VKI_O_CREAT | VKI_O_EXCL | VKI_O_WRONLY, VKI_S_IRUSR | VKI_S_IWUSR);
}

/* The name ends in the process's number. */
static SysRes create_unique(void) {
    enum { MOST_NAMESAKES = 400 };
    char *name = VG_(expand_file_name)(OPTION_OUT_FILE, options.out_file);
    VG_(free)(file.path);
    file.path = VG_(malloc)("cprof.path", VG_(strlen)(name) + LONGEST_NUMBER + 1);
    VG_(strcpy)(file.path, name);
    VG_(free)(name);
    SysRes result = create(file.path);
    char *number = VG_(strrchr)(file.path, '.');
    for (UInt taken = 1;
         number && taken < MOST_NAMESAKES && sr_isError(result) && sr_Err(result) == VKI_EEXIST; taken++) {
        VG_(sprintf)(number, ".%u", (UInt)VG_(getpid)() + taken * DUMP_NUMBER_STEP);
        result = create(file.path);
    }
    return result;
}

void dump_open(void) {
    if (file.fd >= 0)
        VG_(close)(file.fd);
    if (!file.buffer)
        file.buffer = VG_(malloc)("cprof.dump", BUFFER_SIZE);
    SysRes result = create_unique();
    file.failed = sr_isError(result);
    file.fd = file.failed ? -1 : VG_(safe_fd)((Int)sr_Res(result));
    file.used = 0;
    VG_(memcpy)(file.inherited, file.latest, sizeof file.latest);
    put_bytes(DUMP_MAGIC);
    PUT(DUMP_SETUP, options.setup);
    for (Level level = 0; level < LEVEL_COUNT; level++)
        PUT(options.caches[level].size, options.caches[level].associativity, options.caches[level].line_size);
}

void dump_write(DumpEnd end) {
    segments_settle();
    uint64_t ran_meanwhile = threads_settle();
    for (const Context *context = all_contexts; context; context = context->next)
        put_context(context);
    if (options.setup & DUMP_HAS_HEAP)
        put_heap(end != DUMP_AT_REQUEST);
    if (options.data)
        put_data();
    table_visit(&all_arcs, put_arc);
    if (unwind_has_lost_track())
        dump_remark(REMARK_LOST_TRACK);
    PUT(DUMP_END, file.remarks | (scopes_are_unsure() ? REMARK_UNANSWERED : 0U), ran_meanwhile, end);
    flush();
    for (; file.scopes_run; file.scopes_run &= file.scopes_run - 1)
        VG_(umsg)(LOG_FUNCTION_ENTERED "%d\n", __builtin_ctz(file.scopes_run));
    if (file.failed)
        VG_(umsg)("error: cannot write the profile to '%s'\n", file.path);
    if (end != DUMP_AT_EXIT)
        contexts_zero();
}

void dump_discard(void) {
    segments_settle();
    threads_settle();
    contexts_zero();
    sites_restart();
    if (options.data)
        data_discard();
}

void dump_remark(DumpRemark remark) {
    file.remarks |= remark;
}
