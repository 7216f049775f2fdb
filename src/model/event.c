#include "model/event.h"

#include <glib.h>
#include <string.h>

enum {
    ACCESS = EVENT_CACHEGRINDS | EVENT_SIMULATED,
    MISS = ACCESS | EVENT_MISS,
    LINE_BYTES = EVENT_SIMULATED | EVENT_MISS | EVENT_DATA_ONLY,
    OLD_MISS = EVENT_SIMULATED | EVENT_MISS,
};

const Event known_events[] = {
    {"Ir", "instructions executed", .unit = "instructions", .caption = "Instructions",
     .traits = EVENT_CACHEGRINDS | EVENT_INSTRUCTIONS},
    {"I1mr", "instruction fetches that missed the first-level cache", .unit = "misses", .traits = MISS,
     .priority = 7},
    {"ILmr", "instruction fetches that missed the last-level cache", .unit = "misses", .traits = MISS,
     .priority = 8},
    {"Dr", "memory reads", .unit = "reads", .traits = ACCESS, .priority = 4},
    {"D1mr", "reads that missed the first-level cache", .unit = "misses", .traits = MISS, .priority = 1},
    {"DLmr", "reads that missed the last-level cache", .unit = "misses", .traits = MISS, .priority = 2},
    {"Dw", "memory writes", .unit = "writes", .traits = ACCESS, .priority = 5},
    {"D1mw", "writes that missed the first-level cache", .unit = "misses", .traits = MISS, .priority = 3},
    {"DLmw", "writes that missed the last-level cache", .unit = "misses", .traits = MISS, .priority = 6},
    {"Bc", "conditional branches", .traits = EVENT_BRANCH},
    {"Bcm", "mispredicted conditional branches", .traits = EVENT_BRANCH},
    {"Bi", "indirect branches", .traits = EVENT_BRANCH},
    {"Bim", "mispredicted indirect branches", .traits = EVENT_BRANCH},
    {"allocs", "heap allocations", .unit = "allocations", .caption = "Allocations", .traits = EVENT_HEAP},
    {"alloc_bytes", "bytes allocated on the heap", .caption = "Bytes allocated", .traits = EVENT_HEAP},
    {"peak_bytes", "heap bytes that were live at the peak", .caption = "Bytes at the peak",
     .traits = EVENT_HEAP},
    {"peak_share_bytes", "heap bytes that were live at the peak of the whole profile",
     .caption = "Share of the peak"},
    {"fetched_bytes", "bytes of the lines that were fetched into D1", .caption = "Bytes fetched",
     .traits = LINE_BYTES},
    {"used_bytes", "those that were used before their line was evicted", .caption = "Bytes used",
     .traits = LINE_BYTES},

    /* The last level's misses before Valgrind 3.6. */
    {"I2mr", .unit = "misses", .traits = OLD_MISS},
    {"D2mr", .unit = "misses", .traits = OLD_MISS},
    {"D2mw", .unit = "misses", .traits = OLD_MISS},

    /* The statistics of regions. libcprof has their meanings, since it prints them too. */
    {"total_ns", .priority = 1},
    {"self_ns", .caption = "Time in regions", .priority = 1},
    {"calls", .caption = "Calls", .priority = 1},
    {"mean_ns", .priority = 1},
    {"heap_total_bytes", .priority = 2},
    {"stddev_ns", .priority = 3},
    {"min_ns", .priority = 4},
    {"max_ns", .priority = 4},
    {"median_ns", .priority = 5},
    {"p99_ns", .priority = 5},

    {"accesses", "memory accesses", .formula = "Ir + Dr + Dw"},
    {"l1_misses", "first-level misses", .formula = "I1mr + D1mr + D1mw"},
    {"ll_misses", "last-level misses", .formula = "ILmr + DLmr + DLmw"},
    {"l1_miss_rate", "first-level misses, in percent of accesses", .formula = "100.0 * l1_misses / accesses"},
    {"ll_miss_rate", "last-level misses, in percent of accesses", .formula = "100.0 * ll_misses / accesses"},
    {"d1_misses", "first-level data misses", .formula = "D1mr + D1mw"},
    {"d1_miss_rate", "first-level data misses, in percent of reads and writes",
     .formula = "100.0 * (D1mr + D1mw) / (Dr + Dw)"},
    {"cycles", "estimated cycles", .formula = "accesses + 4 * l1_misses + 30 * ll_misses"},
    {"branches", "branches", .formula = "Bc + Bi"},
    {"branch_misses", "mispredicted branches", .formula = "Bcm + Bim"},
    {"branch_miss_rate", "mispredictions, in percent of branches",
     .formula = "100.0 * branch_misses / branches"},
    {"unused_bytes", "bytes that were fetched into D1 and never used",
     .formula = "fetched_bytes - used_bytes", .traits = LINE_BYTES},
    {"line_use", "used bytes, in percent of those fetched into D1",
     .formula = "100.0 * used_bytes / fetched_bytes", .unit = "%", .caption = "Line use",
     .traits = LINE_BYTES},
    {0},
};

bool event_is_of_data(const char *name) {
    for (const Event *known = known_events; name && known->name; known++)
        if (g_ascii_strcasecmp(known->name, name) == 0)
            return known->traits & EVENT_DATA_ONLY;
    return false;
}

Event event_describe(Event event) {
    static const char *const units[][2] = {
        {"_misses", "misses"}, {"_rate", "%"}, {"_ns", "ns"}, {"_bytes", "bytes"}};
    for (const Event *known = known_events; known->name && !event.formula; known++) {
        /* A recorded event, such as perf's cycles, has nothing to do with a formula of the same name. */
        if (known->formula || strcmp(known->name, event.name) != 0)
            continue;
        event.meaning = event.meaning ? event.meaning : known->meaning;
        event.unit = known->unit;
        event.caption = known->caption;
        event.traits = known->traits;
        event.priority = known->priority;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(units) && !event.unit; i++)
        if (g_str_has_suffix(event.name, units[i][0]))
            event.unit = units[i][1];
    return event;
}
