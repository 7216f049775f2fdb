#include "engine/heap/sites.h"

#include "engine/heap/unseen.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>

Arena heap_arena;
Table all_heap_sites = {.arena = &heap_arena, .entry_size = sizeof(HeapSite)};

static Table chain_table = {.arena = &heap_arena, .entry_size = sizeof(Chain)};

/* An outer chain has a lower number than those within it. */
static NumberedList chains;

/* `live` and `peak` are of the sites that count, so a scope has a peak of its own. A new peak only raises
 * `peak_number`, and a site catches up when it next changes. */
static struct {
    uint64_t live, peak, peak_number;
    uint64_t generation;
    bool settles_peak;
} heap = {.generation = 1};

static uint32_t extend_chain(Chain *outer, const Frame *frame) {
    Chain *chain =
        table_add(&chain_table, (uintptr_t)outer, (uintptr_t)frame->site, (uintptr_t)frame->node->function);
    if (chain->number)
        return chain->number;
    bool all_reenter = true;
    const Chain *earlier = outer;
    for (; earlier && earlier->function != chain->function; earlier = earlier->outer)
        all_reenter &= earlier->reenters;
    chain->arc = frame->arc;
    chain->reenters = earlier != NULL;
    return chain->number =
               earlier && all_reenter ? earlier->number : numbered_list_add(&chains, &heap_arena, chain);
}

/* A frame keeps its chain, so each call is looked at once however much it allocates. */
static Chain *chain_of(Frame *frame) {
    Frame *known = frame;
    while (known != stack->bottom && !known->chain)
        known = frame_at(known, -1);
    Chain *chain = known->chain ? chains.items[known->chain] : NULL;
    while (known != frame) {
        known = frame_at(known, 1);
        known->chain = extend_chain(chain, known);
        chain = chains.items[known->chain];
    }
    return chain;
}

static bool only_passes_on(const Frame *frame) {
    const Function *function = frame->node->function;
    return function->traits & FUNCTION_ALLOCATES || function_is_unnamed_stub(function);
}

/* The frame that the asking function called. An allocator may have tail-called code of any name. */
static Frame *find_called_frame(void) {
    Frame *called = stack->top;
    for (Frame *frame = called; frame != stack->bottom; frame = frame_at(frame, -1)) {
        if (frame->node->function->traits & FUNCTION_ALLOCATES)
            called = frame;
        if (frame->kind == FRAME_CALLED)
            break;
    }
    while (frame_depth(stack, called) > 2 && only_passes_on(frame_at(called, -1)))
        called = frame_at(called, -1);
    return called;
}

HeapSite *sites_find_current(void) {
    Frame *called = find_called_frame();
    Frame *caller = frame_depth(stack, called) > 1 ? frame_at(called, -1) : called;
    Context *context = stack_context_of(caller, called->site);
    HeapSite *site =
        table_add(&all_heap_sites, (uintptr_t)chain_of(caller), (uintptr_t)context, (uintptr_t)called->site);
    site->generation = heap.generation;
    return site;
}

static void catch_up(HeapSite *site) {
    if (site->peak_number != heap.peak_number)
        site->at_peak = site->live;
    site->peak_number = heap.peak_number;
}

/* Of equal peaks the last one counts, as in DHAT. */
void site_add(HeapSite *site, uint64_t size) {
    site->counts[HEAP_ALLOCATIONS]++;
    site->counts[HEAP_BYTES] += size;
    if (!context_counts(site->context))
        return;
    catch_up(site);
    site->live += size;
    heap.live += size;
    if (heap.live >= heap.peak) {
        heap.peak = heap.live;
        heap.peak_number++;
    }
}

void site_remove(HeapSite *site, uint64_t size) {
    if (site->generation != heap.generation || !context_counts(site->context))
        return;
    catch_up(site);
    site->live -= size;
    heap.live -= size;
}

static void add_counts(uint64_t *to, const uint64_t *from) {
    for (size_t column = 0; column < HEAP_COLUMN_COUNT; column++)
        to[column] += from[column];
}

static void pass_on_asked(void *entry) {
    const HeapSite *site = entry;
    unseen_add_asked(site->segment->function->object, site->counts[HEAP_BYTES]);
}

static void settle_site(void *entry) {
    HeapSite *site = entry;
    if (heap.settles_peak) {
        catch_up(site);
        site->counts[HEAP_PEAK] = site->at_peak - site->dumped_peak;
        site->dumped_peak = site->at_peak;
    }
    pass_on_asked(site);
    if (site->chain && context_counts(site->context))
        add_counts(site->chain->inclusive, site->counts);
}

void sites_settle(bool has_peak) {
    heap.settles_peak = has_peak;
    table_visit(&all_heap_sites, settle_site);
    for (uint32_t number = chains.last; number > 0; number--) {
        Chain *chain = chains.items[number];
        /* A forked child need not copy the pages of the chains that it did not use. */
        if (!heap_counts_any(chain->inclusive))
            continue;
        if (chain->arc)
            add_counts(chain->arc->costs + options.width, chain->inclusive);
        if (chain->outer)
            add_counts(chain->outer->inclusive, chain->inclusive);
        VG_(memset)(chain->inclusive, 0, sizeof chain->inclusive);
    }
}

static void zero_site(void *entry) {
    HeapSite *site = entry;
    VG_(memset)(site->counts, 0, sizeof site->counts);
}

void sites_zero(void) {
    table_visit(&all_heap_sites, zero_site);
}

void sites_restart(void) {
    table_visit(&all_heap_sites, pass_on_asked);
    arena_release(&heap_arena, (void *)all_heap_sites.buckets, all_heap_sites.bucket_count * sizeof(Entry *));
    all_heap_sites = (Table){.arena = &heap_arena, .entry_size = sizeof(HeapSite)};
    heap.live = heap.peak = 0;
    heap.generation++;
}
