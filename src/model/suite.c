#include "model/suite.h"

#include "base/text.h"

static void key_clear(void *key) {
    g_free(((SuiteKey *)key)->name);
    g_free(((SuiteKey *)key)->value);
}

static void key_release(void *key) {
    g_rc_box_release_full(key, key_clear);
}

GPtrArray *suite_keys_new(void) {
    return g_ptr_array_new_with_free_func(key_release);
}

void suite_keys_add(GPtrArray *keys, const char *name, const char *value, unsigned line) {
    SuiteKey key = {g_strdup(name), g_strdup(value), line};
    g_ptr_array_add(keys, g_rc_box_dup(sizeof key, &key));
}

void suite_keys_share(GPtrArray *keys, SuiteKey *key) {
    g_ptr_array_add(keys, g_rc_box_acquire(key));
}

const SuiteKey *suite_keys_find(const GPtrArray *keys, const char *name) {
    for (unsigned i = keys->len; i-- > 0;)
        if (strcmp(((const SuiteKey *)keys->pdata[i])->name, name) == 0)
            return keys->pdata[i];
    return NULL;
}

static void benchmark_free(void *data) {
    Benchmark *benchmark = data;
    if (!benchmark)
        return;
    g_free(benchmark->name);
    g_ptr_array_unref(benchmark->keys);
    g_strfreev(benchmark->argv);
    g_free(benchmark->folder);
    g_free(benchmark->profile);
    g_free(benchmark->problem);
    g_free(benchmark);
}

GPtrArray *benchmarks_new(void) {
    return g_ptr_array_new_with_free_func(benchmark_free);
}

Benchmark *benchmarks_add(GPtrArray *benchmarks, const char *name, const Benchmark *model) {
    Benchmark *benchmark = g_new(Benchmark, 1);
    *benchmark = (Benchmark){.name = text_valid(name),
                             .keys = suite_keys_new(),
                             .folder = model ? g_strdup(model->folder) : NULL,
                             .stage = STAGE_PARALLEL};
    for (unsigned i = 0; model && i < model->keys->len; i++)
        suite_keys_share(benchmark->keys, model->keys->pdata[i]);
    g_ptr_array_add(benchmarks, benchmark);
    return benchmark;
}

GHashTable *benchmarks_index(const GPtrArray *benchmarks) {
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = benchmarks->len; i-- > 0;)
        g_hash_table_replace(index, ((Benchmark *)benchmarks->pdata[i])->name, benchmarks->pdata[i]);
    return index;
}

void benchmark_fail(Benchmark *benchmark, int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_free(benchmark->problem);
    benchmark->problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    benchmark->status = status;
}
