/* The run of one Google Benchmark, whose timed loop engine/control/google_benchmark.h counts. */
#ifndef CPROF_RUN_GOOGLE_BENCHMARK_H
#define CPROF_RUN_GOOGLE_BENCHMARK_H

#include "run/valgrind.h"

/* Follows the scope of such a run. Saved files hold these words. */
#define SCOPE_PER_ITERATION ", per iteration of the timed loop"

void google_benchmark_configure(Valgrind *valgrind, const Request *request);

/* Divides the profile by its iterations. Fails, with the reason, if that cannot give the cost of one. */
bool google_benchmark_divide(Profiler *profiler, const Valgrind *valgrind, GError **error);

#endif
