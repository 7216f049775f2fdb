/* The benchmarks of a suite: how each is run, and what came of it. */
#ifndef CPROF_MODEL_SUITE_H
#define CPROF_MODEL_SUITE_H

#include <glib.h>
#include <stdbool.h>

/* One KEY = VALUE of a suite's file. A list of them holds references, so that benchmarks can share one. */
typedef struct {
    char *name;
    char *value;
    unsigned line; /* 0 if it is not from the file */
} SuiteKey;

GPtrArray *suite_keys_new(void);
void suite_keys_add(GPtrArray *keys, const char *name, const char *value, unsigned line);
void suite_keys_share(GPtrArray *keys, SuiteKey *key);

/* The last key of that name, or NULL. */
const SuiteKey *suite_keys_find(const GPtrArray *keys, const char *name);

typedef enum { SELECTED, FILTERED_OUT, IN_OTHER_SHARD } BenchmarkSelection;

/* Benchmarks run in this order. All but the parallel ones run alone. */
typedef enum { STAGE_SET_UP, STAGE_PARALLEL, STAGE_SERIAL, STAGE_CLEAN_UP, STAGE_COUNT } SuiteStage;

/* It owns all that it points to. */
typedef struct {
    char *name;    /* valid UTF-8 */
    unsigned line; /* of its group, if it is one of the file's */
    GPtrArray *keys;
    BenchmarkSelection selection;

    char **argv;  /* NULL if there is nothing to run */
    char *folder; /* absolute: where it runs */
    SuiteStage stage;
    bool google_benchmark;

    char *profile; /* its path; NULL if nothing was measured */
    char *problem; /* why not, for one that is selected */
    int status;    /* the exit status that the problem leads to */
} Benchmark;

/* A list of Benchmark, in the order of the suite's file. */
GPtrArray *benchmarks_new(void);

/* Adds a benchmark that has the name, and the keys and folder of `model` unless that is NULL. */
Benchmark *benchmarks_add(GPtrArray *benchmarks, const char *name, const Benchmark *model);

/* From names to benchmarks; it owns neither. Of several with one name it has the first. */
GHashTable *benchmarks_index(const GPtrArray *benchmarks);

void benchmark_fail(Benchmark *benchmark, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);

#endif
