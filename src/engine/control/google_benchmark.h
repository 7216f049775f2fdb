/* Counts the timed loop of an unmodified Google Benchmark program, for a number of iterations that no clock
 * has a say in. Every function does nothing unless --google-benchmark was given.
 *
 * The library runs a benchmark in passes, each ten times as long as the last, until one takes long enough. So
 * the engine answers the library's own questions to the clock: a pass of fewer than --least-iterations takes
 * no time, and any other takes days. The short pass warms the program up, and only the long ones are counted.
 */
#ifndef CPROF_ENGINE_CONTROL_GOOGLE_BENCHMARK_H
#define CPROF_ENGINE_CONTROL_GOOGLE_BENCHMARK_H

#include <stdbool.h>
#include <stdint.h>

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

/* Call once the threads and the trace are ready. */
void google_benchmark_start(void);

/* The FunctionTraits of a raw symbol. */
uint32_t google_benchmark_traits(const char *symbol);

/* For the start of a block that enters a function with those traits. */
void google_benchmark_instrument(IRSB *out, uint32_t traits);

/* Whether the library is the one that reads a clock now, and if so the nanoseconds that it gets. */
bool google_benchmark_clock(uint64_t *time);

void google_benchmark_before_fork(void);

#endif
