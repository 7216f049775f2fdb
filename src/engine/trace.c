#include "trace.h"

#include "block.h"
#include "kernel.h"
#include "options.h"
#include "simulator.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_basics.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>

#ifndef CW
#define CW 16384
#endif
#ifndef RC
#define RC 64
#endif
#ifndef WB
#define WB 8
#endif
enum {
    CHUNK_WORDS = CW,
    RING_CHUNKS = RC,
    /* Waking the other side costs a system call, so a sleeper is left until this many chunks are ready. */
    WAKE_BATCH = WB,
    /* A process that does little, such as a child on its way to exec, is not worth a thread. */
    CHUNKS_BEFORE_THREAD = 16,
    HOST_LINE_SIZE = 64,
    FIRST_SHADOW_AREA = 1,
};

typedef struct {
    const uint64_t *end;
    uint64_t words[CHUNK_WORDS];
} Chunk;

/* A count of chunks that one thread raises and the other may sleep on. It wraps around. */
typedef struct {
    _Alignas(HOST_LINE_SIZE) _Atomic uint32_t count;
    _Atomic uint32_t awaited;
    _Atomic uint32_t has_sleeper;
} Progress;

static Chunk *ring;
static Progress recorded, replayed;
static struct {
    _Alignas(HOST_LINE_SIZE) Simulator simulator;
    KernelThread thread;
} consumer;
static struct {
    Chunk *chunk;
    TraceWindow window;
    bool has_thread;
    uint32_t chunks_without_thread;
} producer;

static bool progress_reached(Progress *progress, uint32_t count) {
    return (int32_t)(progress->count - count) >= 0;
}

static void progress_wake(Progress *progress) {
    if (atomic_exchange(&progress->has_sleeper, 0))
        kernel_wake(&progress->has_sleeper);
}

static void progress_raise(Progress *progress) {
    progress->count++;
    if (progress->has_sleeper && progress_reached(progress, progress->awaited))
        progress_wake(progress);
}

/* Returns once the count is `needed`. If it has to sleep, it sleeps until `wanted` or progress_wake. */
static void progress_await(Progress *progress, uint32_t needed, uint32_t wanted) {
    while (!progress_reached(progress, needed)) {
        progress->awaited = wanted;
        progress->has_sleeper = 1;
        if (!progress_reached(progress, needed))
            kernel_wait(&progress->has_sleeper, 1);
        progress->has_sleeper = 0;
    }
}

static void replay(const Chunk *chunk) {
    simulator_replay(&consumer.simulator, chunk->words, chunk->end);
}

/* The second thread. A chunk with no end tells it to finish. */
static void consume(void) {
    for (bool more = true; more;) {
        uint32_t next = replayed.count;
        progress_await(&recorded, next + 1, next + WAKE_BATCH);
        const Chunk *chunk = &ring[next % RING_CHUNKS];
        more = chunk->end != NULL;
        if (more)
            replay(chunk);
        progress_raise(&replayed);
    }
}

static void open_chunk(void) {
    uint32_t next = recorded.count;
    progress_await(&replayed, next - RING_CHUNKS + 1, next - RING_CHUNKS + WAKE_BATCH);
    producer.chunk = &ring[next % RING_CHUNKS];
    producer.window = (TraceWindow){
        .cursor = producer.chunk->words,
        .limit = producer.chunk->words + CHUNK_WORDS - BLOCK_MAX_ITEMS,
    };
}

/* Without a thread the same chunk is used again, and stays in the host's cache. */
static void submit_chunk(const uint64_t *end) {
    producer.chunk->end = end;
    if (producer.has_thread)
        progress_raise(&recorded);
    else
        replay(producer.chunk);
    open_chunk();
}

static void load_window(ThreadId thread, ULong blocks_run) {
    (void)blocks_run;
    VG_(set_shadow_regs_area)(thread, FIRST_SHADOW_AREA, 0, sizeof(TraceWindow), (UChar *)&producer.window);
}

static void save_window(ThreadId thread, ULong blocks_run) {
    (void)blocks_run;
    VG_(get_shadow_regs_area)(thread, (UChar *)&producer.window, FIRST_SHADOW_AREA, 0, sizeof(TraceWindow));
}

static void *allocate_zeroed(SizeT size) {
    void *memory = VG_(am_shadow_alloc)(size);
    if (!memory)
        VG_(out_of_memory_NORETURN)("cprof.trace", size);
    return memory;
}

static void build_cache(Cache *cache, Level level) {
    cache_init(cache, options.caches[level], allocate_zeroed(cache_memory_size(options.caches[level])));
}

void trace_init(void) {
    build_cache(&consumer.simulator.instructions, LEVEL_I1);
    build_cache(&consumer.simulator.data, LEVEL_D1);
    build_cache(&consumer.simulator.last_level, LEVEL_LL);
    ring = allocate_zeroed(RING_CHUNKS * sizeof *ring);
    open_chunk();
    VG_(track_start_client_code)(load_window);
    VG_(track_stop_client_code)(save_window);
}

void trace_advance(void) {
    ThreadId thread = VG_(get_running_tid)();
    save_window(thread, 0);
    if (!producer.has_thread && ++producer.chunks_without_thread == CHUNKS_BEFORE_THREAD)
        producer.has_thread = kernel_allows_two_cores() && kernel_thread_start(&consumer.thread, consume);
    submit_chunk(producer.window.cursor);
    load_window(thread, 0);
}

void trace_flush(void) {
    if (!ring)
        return;
    submit_chunk(producer.window.cursor);
    progress_wake(&recorded);
    progress_await(&replayed, recorded.count, recorded.count);
}

void trace_stop_thread(void) {
    trace_flush();
    if (producer.has_thread) {
        submit_chunk(NULL);
        progress_wake(&recorded);
        kernel_thread_join(&consumer.thread);
    }
    producer.has_thread = false;
    producer.chunks_without_thread = 0;
}
