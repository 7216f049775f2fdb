#include "cli/suite_keys.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/conflicts.h"
#include "cli/output.h"
#include "run/engines.h"
#include "run/program.h"

#include <string.h>

static const OptionRule *rule_of(const char *name) {
    for (const OptionRule *rule = option_rules; rule->take; rule++)
        if (g_strcmp0(rule->name, name) == 0)
            return rule;
    return NULL;
}

static bool is_for_whole_suite(const OptionRule *rule) {
    static const char *const names[] = {"save",  "baseline", "format",  "output", "name",
                                        "color", "help",     "version", NULL};
    return !(rule->audience & FOR_VALGRIND) || g_strv_contains(names, rule->name);
}

/* An index may come from anywhere, so it must not choose the folders whose files a report shows. The profile
 * has already been narrowed by `only`. */
bool suite_key_is_saved(const char *name) {
    const OptionRule *rule = rule_of(name);
    return rule && rule->audience & FOR_REPORT && !is_for_whole_suite(rule) &&
           strcmp(name, "source-dir") != 0 && strcmp(name, "only") != 0;
}

bool suite_line_has(const Options *suite, bool (*test)(const OptionRule *rule)) {
    for (char **word = suite->line; *word && strcmp(*word, "--") != 0; word++) {
        const char *attached;
        const OptionRule *rule = option_find(*word, &attached);
        if (rule && test(rule))
            return true;
    }
    return false;
}

static bool apply_key(Options *own, const SuiteKey *key, bool is_last, GError **error) {
    if (g_strv_contains((const char *[]){KEY_COMMAND, KEY_GOOGLE_BENCHMARK, KEY_CTEST, NULL}, key->name))
        return true;
    const OptionRule *rule = rule_of(key->name);
    if (!rule)
        return REFUSE(error,
                      "unknown key '%s'; a key is " KEY_COMMAND ", " KEY_GOOGLE_BENCHMARK ", " KEY_CTEST
                      " or a long option of 'cprof call', without its dashes",
                      key->name);
    if (is_for_whole_suite(rule))
        return REFUSE(error, "'%s' cannot be a key; give --%s on the command line", key->name, key->name);
    if (!rule->value && strcmp(key->value, "true") != 0 && strcmp(key->value, "false") != 0)
        return REFUSE(error, "%s is true or false, not '%s'", key->name, key->value);
    if (!*key->value)
        return REFUSE(error, "%s needs a value: %s = %s", key->name, key->name, rule->value);
    /* The table can only turn a flag on, so a later false must keep an earlier true from being applied. */
    if (!rule->value && (!is_last || strcmp(key->value, "false") == 0))
        return true;
    return rule->take(own, rule, rule->value ? key->value : NULL, error) ||
           PREFIX_ERROR(error, "%s: ", key->name);
}

bool suite_keys_apply(Options *own, const Options *suite, const GPtrArray *keys, unsigned count,
                      GError **error) {
    for (unsigned i = 0; i < count; i++) {
        const SuiteKey *key = keys->pdata[i];
        if (!apply_key(own, key, key == suite_keys_find(keys, key->name), error))
            return false;
    }
    if (!parse_command_line(command_find(suite->command), suite->line, own, error))
        return false;
    g_ptr_array_set_size(own->words, 0);
    own->save = own->baseline = NULL;
    return true;
}

enum { DEFAULT_TIMEOUT_SECONDS = 600 };

static const char *keep_absolute(GStringChunk *strings, const char *path, const char *folder) {
    return g_path_is_absolute(path) ? path : text_keep(strings, "%s/%s", folder, path);
}

static const char *const cargo_targets[] = {"bin", "example", "bench", "test", "package", NULL};

bool suite_keys_name_cargo_target(const GPtrArray *keys) {
    for (const char *const *target = cargo_targets; *target; target++)
        if (suite_keys_find(keys, *target))
            return true;
    return false;
}

bool option_names_cargo_target(const OptionRule *rule) {
    return rule->name && g_strv_contains(cargo_targets, rule->name);
}

bool suite_keys_name_server(const GPtrArray *keys) {
    return suite_keys_find(keys, "during");
}

static bool is_turned_off(const Benchmark *benchmark, const char *flag) {
    const SuiteKey *key = suite_keys_find(benchmark->keys, flag);
    return key && strcmp(key->value, "false") == 0;
}

/* A benchmark is deterministic where it can be and otherwise hermetic, unless its keys say otherwise. */
static bool choose_repeatability(Options *own, const Benchmark *benchmark, GError **error) {
    Request *request = &own->request;
    const Engine *named = own->engine ? &engines[own->engine - 1] : engine_named(g_getenv("CPROF_ENGINE"));
    request->traits = program_traits(request->argv[0]);
    request->google_benchmark = benchmark->google_benchmark;
    request->hermetic |= !is_turned_off(benchmark, "hermetic");
    request->deterministic |= request->hermetic && !is_turned_off(benchmark, "deterministic") &&
                              !suite_keys_name_server(benchmark->keys) &&
                              (!named || named->abilities & CAN_REPEAT) &&
                              engine_check_fast(request, "--deterministic", NULL);
    if (request->deterministic || !request->google_benchmark)
        return true;
    if (engine_check_fast(request, "--deterministic", error))
        return REFUSE(error, "a Google Benchmark needs a deterministic run, with the fast engine");
    return PREFIX_ERROR(error, "a Google Benchmark needs a deterministic run, and ");
}

bool suite_keys_prepare(Options *own, const Options *suite, const char *home, const Benchmark *benchmark,
                        unsigned count, GError **error) {
    Request *request = &own->request;
    request->timeout = DEFAULT_TIMEOUT_SECONDS;
    if (!suite_keys_apply(own, suite, benchmark->keys, count, error))
        return false;
    if (request->keep || own->list_events)
        return REFUSE(error, "--%s does not apply to a suite", request->keep ? "keep" : "list-events");
    if (needed_detail(own) & (DETAIL_THREADS | DETAIL_PROCESSES))
        return REFUSE(error,
                      "a suite's profiles are saved ones, which do not tell threads or processes apart");
    if (benchmark->google_benchmark && request->regions->len)
        return REFUSE(error,
                      "--region and a Google Benchmark's timed loop each choose what is counted; use --only");
    if (request->valgrind && strchr(request->valgrind, '/'))
        request->valgrind = keep_absolute(own->strings, request->valgrind, home);
    if (!output_is_standard(own->output))
        own->output = keep_absolute(own->strings, own->output, home);
    /* Only the report reads sources. */
    g_ptr_array_set_size(own->source_folders, 0);
    for (char **word = benchmark->argv; *word; word++)
        g_ptr_array_add(own->words, *word);
    own->dashes_first = suite_keys_name_cargo_target(benchmark->keys);
    static const char *const no_program[] = {"", NULL};
    request->argv = benchmark->argv[0] ? (const char *const *)benchmark->argv : no_program;
    return choose_repeatability(own, benchmark, error);
}
