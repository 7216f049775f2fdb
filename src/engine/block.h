/* What is known about a translated block before it runs, and so need not be recorded each time.
 *
 * Costs become real at a block's commit points: before each side exit and at the end, and a few more in
 * between that decide what a crash leaves counted. Without simulation the block bumps a counter at each one.
 * With it, each run of the block leaves one record in the trace: a header that names the last commit point
 * passed, then one word for each base address that its accesses are relative to. */
#ifndef CPROF_ENGINE_BLOCK_H
#define CPROF_ENGINE_BLOCK_H

#include "costs.h"

#include <stdbool.h>

/* An instruction fetch that might miss. Those that stay in the line fetched last cannot. */
typedef struct {
    uint64_t address;
    Costs *costs;
    uint16_t accesses_before; /* its place among the block's data accesses */
    uint8_t size;
    uint8_t bytes_known_to_hit; /* its start, where that lies in the line fetched last */
} Fetch;

/* A read or write of data at `offset` from a word of the record. */
typedef struct {
    uint64_t offset;
    Costs *costs;
    uint16_t word;
    uint16_t size;
    bool guarded; /* the word is ACCESS_SKIPPED when the access did not happen */
} Access;

#define ACCESS_SKIPPED UINT64_MAX

/* Consecutive instructions of one source line. */
typedef struct {
    Costs *costs;
    uint32_t instructions;
} Stretch;

/* A commit point, with how much of each of the block's lists lies before it. */
typedef struct {
    uint64_t runs; /* that ended here if simulating, otherwise that passed here */
    const Fetch *fetches;
    const Access *accesses;
    uint16_t fetch_count;
    uint16_t access_count;
    uint16_t stretch_count;
} Commit;

/* No list of a block is longer, and no record has more words. */
enum { BLOCK_MAX_ITEMS = 4096 };

/* The header holds the record's length, so that finding the next record does not wait for the Commit. */
enum { RECORD_LENGTH_BITS = 16 };

static inline uint64_t record_header(const Commit *commit, uint32_t words) {
    return (uint64_t)(uintptr_t)commit << RECORD_LENGTH_BITS | words;
}

static inline Commit *record_commit(uint64_t header) {
    return (Commit *)(uintptr_t)(header >> RECORD_LENGTH_BITS);
}

static inline uint32_t record_words(uint64_t header) {
    return (uint16_t)header;
}

/* A block while it is being instrumented. */
typedef struct {
    uint16_t fetch_count, access_count, stretch_count, commit_count;
    uint16_t record_words;
    Fetch fetches[BLOCK_MAX_ITEMS];
    Access accesses[BLOCK_MAX_ITEMS];
    Stretch stretches[BLOCK_MAX_ITEMS];
    Commit commits[BLOCK_MAX_ITEMS];
} BlockDraft;

#endif
