#include "engine/simulate/trace.h"

#include "engine/options.h"
#include "engine/simulate/ring.h"
#include "engine/system/linux.h"
#include "engine/system/memory.h"

#include <pub_tool_basics.h>
#include <pub_tool_machine.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>

enum {
    /* Small enough to stay in the host's first-level cache. */
    BATCH_WORDS = 2048,
    /* A process that does little, such as a child on its way to exec, is not worth a thread. */
    BATCHES_BEFORE_THREAD = 128,
    REPLAY_CODE_SIZE = 24 << 20,
    FIRST_SHADOW_AREA = 1,
};
_Static_assert(BATCH_WORDS + TRACE_MAX_BLOCK_WORDS < RING_MAX_BATCH_WORDS, "a block may overrun the limit");

static Simulator *simulator;
static Ring *ring;
static uint64_t *batch;
static TraceWindow window;
static bool has_thread;
static uint64_t batches_without_thread;

static void load_window(ThreadId thread, ULong blocks_run) {
    (void)blocks_run;
    VG_(set_shadow_regs_area)(thread, FIRST_SHADOW_AREA, 0, sizeof window, (const UChar *)&window);
}

static void save_window(ThreadId thread, ULong blocks_run) {
    (void)blocks_run;
    VG_(get_shadow_regs_area)(thread, (UChar *)&window, FIRST_SHADOW_AREA, 0, sizeof window);
}

static void submit_batch(void) {
    *window.cursor++ = simulator_end_mark();
    if (has_thread)
        ring_send(ring, batch, (size_t)(window.cursor - batch));
    else
        simulator_replay(simulator, batch);
    window.cursor = batch;
}

void trace_init(void) {
    simulator = memory_map(sizeof *simulator);
    simulator_init(simulator, options.caches, REPLAY_CODE_SIZE, memory_map);
    ring = ring_new(simulator);
    batch = memory_map(RING_MAX_BATCH_WORDS * sizeof *batch);
    window = (TraceWindow){.cursor = batch, .limit = batch + BATCH_WORDS};
    VG_(track_start_client_code)(load_window);
    VG_(track_stop_client_code)(save_window);
}

void trace_advance(void) {
    ThreadId thread = VG_(get_running_tid)();
    save_window(thread, 0);
    if (!has_thread && ++batches_without_thread == BATCHES_BEFORE_THREAD)
        has_thread = linux_allows_two_cores() && ring_start(ring);
    submit_batch();
    load_window(thread, 0);
}

void trace_flush(void) {
    if (simulator)
        submit_batch();
    if (has_thread)
        ring_drain(ring);
}

void trace_forget(const Segment *segment) {
    if (simulator)
        compiler_forget(&simulator->compiler, segment);
}

void trace_stop_thread(void) {
    trace_flush();
    if (has_thread)
        ring_stop(ring);
    has_thread = false;
    batches_without_thread = 0;
}
