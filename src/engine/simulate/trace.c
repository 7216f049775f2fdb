#include "engine/simulate/trace.h"

#include "engine/count/calls.h"
#include "engine/count/known_calls.h"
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
static ThreadId window_holder; /* the thread whose shadow registers have the cursor, if any */
static bool has_thread;
static uint64_t batches_without_thread;

static void load_window(ThreadId thread) {
    VG_(set_shadow_regs_area)(thread, FIRST_SHADOW_AREA, 0, sizeof window, (const UChar *)&window);
}

static void save_window(ThreadId thread) {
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

void trace_init(LineUse *line_use) {
    simulator = memory_map(sizeof *simulator);
    Tracking tracking = {&running, calls_choose_entry, known_calls_complete_frames, options.keeps_totals};
    simulator_init(simulator, options.caches, tracking, REPLAY_CODE_SIZE, memory_map);
    if (line_use)
        simulator_track_data(simulator, line_use, memory_map);
    simulator->paused = !options.instrument_at_start;
    ring = ring_new(simulator);
    batch = memory_map(RING_MAX_BATCH_WORDS * sizeof *batch);
    window = (TraceWindow){.cursor = batch, .limit = batch + BATCH_WORDS};
}

void trace_start_running(unsigned thread) {
    if (simulator)
        load_window(window_holder = thread);
}

void trace_stop_running(unsigned thread) {
    if (simulator)
        save_window(thread);
    window_holder = VG_INVALID_THREADID;
}

static void advance(void) {
    if (!has_thread && ++batches_without_thread == BATCHES_BEFORE_THREAD)
        has_thread = linux_allows_two_cores() && ring_start(ring);
    submit_batch();
}

void trace_advance(void) {
    save_window(window_holder);
    advance();
    load_window(window_holder);
}

/* A fault is delivered while its thread still holds the window. */
void trace_post(Command *command, uint64_t first, uint64_t second) {
    if (!simulator) {
        known_calls_complete_frames();
        command(first, second);
        return;
    }
    if (window_holder)
        save_window(window_holder);
    if (window.cursor >= window.limit)
        advance();
    const uint64_t record[COMMAND_WORDS] = {simulator_command_mark(), (uintptr_t)command, first, second};
    for (size_t i = 0; i < COMMAND_WORDS; i++)
        *window.cursor++ = record[i];
    if (window_holder)
        load_window(window_holder);
}

static void switch_process(uint64_t on, uint64_t unused) {
    if (simulator)
        simulator->paused = !on;
    threads_switch_process(on, unused);
}

void trace_switch_process(bool on) {
    trace_post(switch_process, on, 0);
}

void trace_flush(void) {
    if (simulator)
        submit_batch();
    if (has_thread)
        ring_drain(ring);
    known_calls_settle();
}

void trace_stop_thread(void) {
    trace_flush();
    if (has_thread)
        ring_stop(ring);
    has_thread = false;
    batches_without_thread = 0;
}
