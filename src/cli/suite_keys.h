/* Turns the keys of a benchmark into options, through the same table as the command line. */
#ifndef CPROF_CLI_SUITE_KEYS_H
#define CPROF_CLI_SUITE_KEYS_H

#include "cli/options.h"
#include "model/suite.h"

/* The keys that say what to run, and are no options. */
#define KEY_COMMAND "command"
#define KEY_GOOGLE_BENCHMARK "google-benchmark"
#define KEY_CTEST "ctest"

/* Whether the key bears on a report, so that a saved suite keeps it. */
bool suite_key_is_saved(const char *name);

/* Whether the command line has an option for which `test` holds. */
bool suite_line_has(const Options *suite, bool (*test)(const OptionRule *rule));

/* Fills the fresh `own` with the first `count` keys, and then with the command line of `suite`. What concerns
 * the suite as a whole is left out: its words, --save and --baseline. `keys` must outlive `own`. */
bool suite_keys_apply(Options *own, const Options *suite, const GPtrArray *keys, unsigned count,
                      GError **error);

/* The same for a run of the benchmark in its own folder, with a suite's defaults. `home` is the folder to
 * which the command line's paths are relative. */
bool suite_keys_prepare(Options *own, const Options *suite, const char *home, const Benchmark *benchmark,
                        unsigned count, GError **error);

bool suite_keys_name_cargo_target(const GPtrArray *keys);
bool option_names_cargo_target(const OptionRule *rule);

/* A server is likely to need a port that another would take, and has to keep real time with its load. */
bool suite_keys_name_server(const GPtrArray *keys);

#endif
