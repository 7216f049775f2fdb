/* The engine's command line, which is the part of Cachegrind's that cprof uses. */
#ifndef CPROF_ENGINE_OPTIONS_H
#define CPROF_ENGINE_OPTIONS_H

#include "engine/simulate/simulator.h"

typedef struct {
    const char *out_file; /* before Valgrind expands %p */
    bool simulate_caches;
    CacheGeometry caches[LEVEL_COUNT];
} Options;

#define OPTION_OUT_FILE "--cachegrind-out-file"

/* Constant once Valgrind has read the command line. */
extern Options options;
extern const char *const level_names[LEVEL_COUNT];

/* Offers the options to Valgrind, which stops at a bad one. */
void options_register(void);

/* Stops Valgrind if a register could span three lines. Call after the command line is read. */
void options_check(void);

uint32_t options_shortest_line(void);

#endif
