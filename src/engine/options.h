/* The engine's command line. It spells an option as Cachegrind or Callgrind does, where they have it. */
#ifndef CPROF_ENGINE_OPTIONS_H
#define CPROF_ENGINE_OPTIONS_H

#include "engine/simulate/simulator.h"

typedef struct {
    const char *const *items;
    unsigned count;
} NameList;

typedef struct {
    /* What the command line says; the table in options.c has the meanings. */
    const char *out_file; /* before Valgrind expands %p */
    const char *socket_folder;
    const char *switch_file;
    CacheGeometry caches[LEVEL_COUNT];
    bool cache_sim, branch_sim;
    bool calls, stacks, inlined, threads, regions;
    bool stubs_apart;
    bool scoped, heap, data; /* the last turns `heap` on, but not its counts in `setup` */
    bool collect_at_start, instrument_at_start;
    NameList chosen_regions;
    const char *google_benchmark;
    uint64_t least_iterations;
    bool assembles;
    bool hermetic;
    uint64_t pinned_fd;
    const char *deterministic_state;
    uint64_t seed;

    /* What follows from that. */
    bool simulates; /* caches: the counts are Cachegrind's, from a trace; otherwise they are Callgrind's */
    bool follows_calls;
    bool keeps_totals;
    bool lumps;         /* see Segment.lump */
    unsigned setup;     /* DumpSetup */
    unsigned width;     /* of the totals */
    unsigned arc_width; /* those, and then the counts of the heap */
} Options;

#define OPTION_OUT_FILE "--cprof-out-file"

/* Constant once Valgrind has read the command line. */
extern Options options;

/* Offers the options to Valgrind, which stops at a bad one. */
void options_register(void);

/* Call after the command line is read. Stops Valgrind if a register could span three lines. */
void options_settle(void);

bool names_contain(const NameList *names, const char *name);

uint32_t options_shortest_line(void);

#endif
