/* Asks a source of benchmarks which it has. Each function adds them to `benchmarks`, with the keys and folder
 * of `source`, and named after it unless its name is empty. `request` gives the surroundings in which a
 * program is asked, and cprof must be in the source's folder. */
#ifndef CPROF_RUN_DISCOVER_H
#define CPROF_RUN_DISCOVER_H

#include "model/suite.h"
#include "run/request.h"

typedef bool Discover(GPtrArray *benchmarks, const Benchmark *source, const Request *request, GError **error);

/* The source's argv is a Google Benchmark program. */
Discover discover_google_benchmarks;

/* The source's argv is a CMake build folder. Disabled tests are left out. */
Discover discover_ctest_tests;

/* Runs the source's argv once, natively. If that run fails or is incomplete, regions may be missing, so a
 * benchmark with the source's own name carries the problem. */
Discover discover_regions;

#endif
