#include "simulator.h"

#include "block.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

static inline void simulate(Simulator *simulator, Cache *first_level, uint64_t address, uint32_t size,
                            Costs *costs) {
    if (cache_access(first_level, address, size)) {
        costs->first_level_misses++;
        if (cache_access(&simulator->last_level, address, size))
            costs->last_level_misses++;
    }
}

static void simulate_access(Simulator *simulator, const Access *access, const uint64_t *record) {
    uint64_t address = record[access->word] + access->offset;
    if (access->guarded) {
        if (address == ACCESS_SKIPPED)
            return;
        access->costs->accesses++;
    }
    simulate(simulator, &simulator->data, address, access->size, access->costs);
}

/* Completes an access that lies in one line which the hints know; otherwise changes nothing. */
static inline bool try_hit(Cache *cache, uint64_t first_byte, uint64_t last_byte) {
    uint64_t line = first_byte >> cache->line_bits;
    CacheWay *way = cache_hinted_way(cache, line);
    if (!LIKELY(way && last_byte >> cache->line_bits == line))
        return false;
    way->last_use = ++cache->clock;
    return true;
}

static inline void replay_accesses(Simulator *simulator, const Access *access, const Access *end,
                                   const uint64_t *record) {
    for (; access < end; access++) {
        uint64_t address = record[access->word] + access->offset;
        if (!LIKELY(!access->guarded && try_hit(&simulator->data, address, address + access->size - 1)))
            simulate_access(simulator, access, record);
    }
}

void simulator_replay(Simulator *simulator, const uint64_t *record, const uint64_t *end) {
    for (; record < end; record += record_words(*record)) {
        Commit *commit = record_commit(*record);
        commit->runs++;
        /* Fetches and data meet only in the last level, so fetches that hit may run ahead of the data. */
        const Access *access = commit->accesses;
        const Fetch *fetches_end = commit->fetches + commit->fetch_count;
        for (const Fetch *fetch = commit->fetches; fetch < fetches_end; fetch++) {
            if (LIKELY(try_hit(&simulator->instructions, fetch->address + fetch->bytes_known_to_hit,
                               fetch->address + fetch->size - 1)))
                continue;
            const Access *earlier_end = commit->accesses + fetch->accesses_before;
            replay_accesses(simulator, access, earlier_end, record);
            access = earlier_end;
            simulate(simulator, &simulator->instructions, fetch->address, fetch->size, fetch->costs);
        }
        replay_accesses(simulator, access, commit->accesses + commit->access_count, record);
    }
}
