#include "engine/simulate/ring.h"

#include "engine/system/linux.h"
#include "engine/system/memory.h"

#include <emmintrin.h>

enum {
    LINE_WORDS = RING_LINE_SIZE / sizeof(uint64_t),
    CHUNK_WORDS = 32768,
    RING_CHUNKS = 32,
    /* Waking the other side costs a system call, so a sleeper is left until this many chunks are ready. */
    WAKE_BATCH = 8,
};

typedef struct {
    _Alignas(RING_LINE_SIZE) uint64_t words[CHUNK_WORDS];
    size_t length;
    bool is_last;
} Chunk;

/* A count of chunks that one thread raises and the other may sleep on. It wraps around. */
typedef struct {
    _Alignas(RING_LINE_SIZE) _Atomic uint32_t count;
    _Atomic uint32_t awaited;
    _Atomic uint32_t has_sleeper;
} Progress;

struct Ring {
    Progress sent;
    Progress replayed;
    Chunk chunks[RING_CHUNKS];
    Simulator *simulator;
    Chunk *open_chunk; /* the sender's own, like its length */
    size_t open_length;
    LinuxThread thread;
};

static bool progress_reached(const Progress *progress, uint32_t count) {
    return (int32_t)(progress->count - count) >= 0;
}

static void progress_wake(Progress *progress) {
    if (atomic_exchange(&progress->has_sleeper, 0))
        linux_wake(&progress->has_sleeper);
}

static uint32_t progress_raise(Progress *progress) {
    uint32_t count = ++progress->count;
    if (progress->has_sleeper && progress_reached(progress, progress->awaited))
        progress_wake(progress);
    return count;
}

/* Returns once the count is `needed`. If it has to sleep, it sleeps until `wanted` or progress_wake. */
static void progress_await(Progress *progress, uint32_t needed, uint32_t wanted) {
    while (!progress_reached(progress, needed)) {
        progress->awaited = wanted;
        progress->has_sleeper = 1;
        if (!progress_reached(progress, needed))
            linux_wait(&progress->has_sleeper, 1);
        progress->has_sleeper = 0;
    }
}

static size_t whole_lines(size_t words) {
    return (words + LINE_WORDS - 1) / LINE_WORDS * LINE_WORDS;
}

static void replay_chunk(Simulator *simulator, const Chunk *chunk) {
    for (size_t done = 0; done < chunk->length;) {
        const uint64_t *end_mark = simulator_replay(simulator, &chunk->words[done]);
        done = whole_lines((size_t)(end_mark + 1 - chunk->words));
    }
}

static void receive(void *argument) {
    Ring *ring = argument;
    Simulator *simulator = ring->simulator;
    uint32_t next = ring->replayed.count;
    for (bool more = true; more; next = progress_raise(&ring->replayed)) {
        progress_await(&ring->sent, next + 1, next + WAKE_BATCH);
        const Chunk *chunk = &ring->chunks[next % RING_CHUNKS];
        replay_chunk(simulator, chunk);
        more = !chunk->is_last;
    }
}

static void send_chunk(Ring *ring, bool is_last) {
    ring->open_chunk->length = ring->open_length;
    ring->open_chunk->is_last = is_last;
    _mm_sfence();
    uint32_t next = progress_raise(&ring->sent);
    uint32_t last_user = next - RING_CHUNKS;
    progress_await(&ring->replayed, last_user + 1, last_user + WAKE_BATCH);
    ring->open_chunk = &ring->chunks[next % RING_CHUNKS];
    ring->open_length = 0;
}

static void send_and_wait(Ring *ring, bool is_last) {
    send_chunk(ring, is_last);
    progress_wake(&ring->sent);
    progress_await(&ring->replayed, ring->sent.count, ring->sent.count);
}

Ring *ring_new(Simulator *simulator) {
    Ring *ring = memory_map(sizeof *ring);
    ring->simulator = simulator;
    ring->open_chunk = ring->chunks;
    return ring;
}

bool ring_start(Ring *ring) {
    return linux_thread_start(&ring->thread, receive, ring);
}

/* An ordinary store must first take its line back from the other core, which can be five times slower than
 * streaming whole lines past the caches. */
void ring_send(Ring *ring, const uint64_t *batch, size_t words) {
    _Static_assert(RING_LINE_SIZE == 4 * sizeof(__m128i), "the loop copies one line at a time");
    __m128i *to = (__m128i *)&ring->open_chunk->words[ring->open_length];
    for (const __m128i *from = (const __m128i *)batch; (const uint64_t *)from < batch + words; from += 4) {
        _mm_stream_si128(to++, from[0]);
        _mm_stream_si128(to++, from[1]);
        _mm_stream_si128(to++, from[2]);
        _mm_stream_si128(to++, from[3]);
    }
    ring->open_length += whole_lines(words);
    if (ring->open_length + RING_MAX_BATCH_WORDS > CHUNK_WORDS)
        send_chunk(ring, false);
}

void ring_drain(Ring *ring) {
    send_and_wait(ring, false);
}

void ring_stop(Ring *ring) {
    send_and_wait(ring, true);
    linux_thread_join(&ring->thread);
}
