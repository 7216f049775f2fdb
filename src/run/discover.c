#include "run/discover.h"

#include "base/error.h"
#include "base/pattern.h"
#include "base/text.h"
#include "run/program.h"
#include "run/run.h"

#include <jansson.h>

static Benchmark *add(GPtrArray *benchmarks, const Benchmark *source, const char *name) {
    g_autofree char *full = g_strconcat(source->name, *source->name ? "/" : "", name, NULL);
    return benchmarks_add(benchmarks, full, source);
}

/* `extra` ends with NULL. */
static char **argv_with(char **argv, const char *const *extra) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)argv);
    g_strv_builder_addv(words, (const char **)extra);
    return g_strv_builder_end(words);
}

/* The lines that a program prints; NULL on failure. */
static char **lines_of(char **argv, char **env, HelperErrors errors, GError **error) {
    Helper helper;
    if (!helper_start(&helper, (const char *const *)argv, env, NULL, errors, error))
        return NULL;
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    for (const char *line; (line = input_line(helper.output, NULL));)
        g_strv_builder_add(lines, line);
    bool whole = !helper.output->failed;
    if (helper_finish(&helper) && whole)
        return g_strv_builder_end(lines);
    g_autofree char *command = text_command_line((const char *const *)argv);
    return FAIL_NULL(error, CPROF_ERROR_PROGRAM, "cannot list the benchmarks: %s failed", command);
}

/* Google Benchmark's expressions are POSIX's extended ones, where only these characters may be escaped. */
static char *filter_for(const char *name) {
    GString *option = g_string_new("--benchmark_filter=^");
    for (; *name; name++)
        g_string_append_printf(option, "%s%c", strchr("\\^$.|?*+()[{", *name) ? "\\" : "", *name);
    return g_string_free(g_string_append_c(option, '$'), false);
}

bool discover_google_benchmarks(GPtrArray *benchmarks, const Benchmark *source, const Request *request,
                                GError **error) {
    g_auto(Program) program;
    if (!program_init(&program, request, error))
        return false;
    g_auto(GStrv) list = argv_with(source->argv, (const char *[]){"--benchmark_list_tests=true", NULL});
    g_auto(GStrv) names = lines_of(list, program.env, ERRORS_SHOWN, error);
    /* What the program also prints when no benchmark matches is its own banner. */
    g_auto(GStrv) list_none = argv_with(list, (const char *[]){"--benchmark_filter=^$", NULL});
    g_auto(GStrv) banner = names ? lines_of(list_none, program.env, ERRORS_DROPPED, error) : NULL;
    if (!banner)
        return false;
    for (char **name = names; *name; name++) {
        if (!**name || g_strv_contains((const char *const *)banner, *name))
            continue;
        Benchmark *benchmark = add(benchmarks, source, *name);
        g_autofree char *filter = filter_for(*name);
        benchmark->argv = argv_with(source->argv, (const char *[]){filter, NULL});
        benchmark->google_benchmark = true;
        /* The loader must not bind a function on its first call inside the loop. */
        suite_keys_add(benchmark->keys, "env", "LD_BIND_NOW=1", 0);
    }
    return true;
}

/* What the test's variable holds so far: its own setting, or else cprof's; or NULL. */
static const char *variable_of(const Benchmark *test, const char *name) {
    for (unsigned i = test->keys->len; i-- > 0;) {
        const SuiteKey *key = test->keys->pdata[i];
        if (strcmp(key->name, "env") == 0 && g_str_has_prefix(key->value, name) &&
            key->value[strlen(name)] == '=')
            return key->value + strlen(name) + 1;
    }
    return g_getenv(name);
}

static void modify_variable(Benchmark *test, const char *modification) {
    /* "PATH=path_list_prepend:/opt/bin" */
    Pattern *form =
        pattern_constant("(?s)^([^=]+)=(?:set|(string|path_list|cmake_list)_(?:append|(prepend))):(.*)");
    if (!pattern_match(form, modification)) {
        benchmark_fail(test, CPROF_ERROR_MEASUREMENT, "cprof cannot apply its ENVIRONMENT_MODIFICATION %s",
                       modification);
        return;
    }
    g_autofree char *name = pattern_dup(form, 1);
    const char *kind = pattern_at(form, 2);
    const char *old = kind && variable_of(test, name) ? variable_of(test, name) : "";
    const char *separator = !kind || !*old || *kind == 's' ? "" : *kind == 'p' ? ":" : ";";
    const char *added = pattern_at(form, 4);
    bool first = pattern_at(form, 3);
    g_autofree char *setting =
        g_strconcat(name, "=", first ? added : old, separator, first ? old : added, NULL);
    suite_keys_add(test->keys, "env", setting, 0);
}

/* NULL if the test lacks the property, or has it as false. */
static const json_t *property_of(const json_t *test, const char *name) {
    const json_t *properties = json_object_get(test, "properties");
    for (size_t i = 0; i < json_array_size(properties); i++) {
        const json_t *property = json_array_get(properties, i);
        if (g_strcmp0(json_string_value(json_object_get(property, "name")), name) == 0)
            return json_is_false(json_object_get(property, "value")) ? NULL
                                                                     : json_object_get(property, "value");
    }
    return NULL;
}

static char **strings_of(const json_t *array) {
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            g_strv_builder_add(strings, json_string_value(json_array_get(array, i)));
    return g_strv_builder_end(strings);
}

static void describe_test(Benchmark *benchmark, const json_t *test) {
    benchmark->argv = strings_of(json_object_get(test, "command"));
    if (!benchmark->argv[0])
        benchmark_fail(benchmark, CPROF_ERROR_USAGE, "ctest has no command for it; build it first");
    const char *folder = json_string_value(property_of(test, "WORKING_DIRECTORY"));
    if (folder) {
        g_free(benchmark->folder);
        benchmark->folder = g_strdup(folder);
    }
    g_auto(GStrv) variables = strings_of(property_of(test, "ENVIRONMENT"));
    for (char **variable = variables; *variable; variable++)
        if (**variable)
            suite_keys_add(benchmark->keys, "env", *variable, 0);
    g_auto(GStrv) modifications = strings_of(property_of(test, "ENVIRONMENT_MODIFICATION"));
    for (char **modification = modifications; *modification; modification++)
        modify_variable(benchmark, *modification);
    if (property_of(test, "WILL_FAIL"))
        suite_keys_add(benchmark->keys, "ignore-failure", "true", 0);

    static const struct {
        const char *property;
        SuiteStage stage;
    } stages[] = {{"RUN_SERIAL", STAGE_SERIAL},
                  {"RESOURCE_LOCK", STAGE_SERIAL},
                  {"DEPENDS", STAGE_SERIAL},
                  {"FIXTURES_SETUP", STAGE_SET_UP},
                  {"FIXTURES_CLEANUP", STAGE_CLEAN_UP}};
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++)
        if (property_of(test, stages[i].property))
            benchmark->stage = stages[i].stage;
}

bool discover_ctest_tests(GPtrArray *benchmarks, const Benchmark *source,
                          G_GNUC_UNUSED const Request *request, GError **error) {
    g_auto(GStrv) lines =
        lines_of((char *[]){"ctest", "--test-dir", source->argv[0], "--show-only=json-v1", NULL}, NULL,
                 ERRORS_SHOWN, error);
    if (!lines)
        return false;
    g_autofree char *text = g_strjoinv("\n", lines);
    /* With --test-dir, ctest first says which folder it enters. */
    const char *start = *text == '{' ? text : strstr(text, "\n{");
    json_auto_t *listing = start ? json_loads(start, 0, NULL) : NULL;
    const json_t *tests = json_object_get(listing, "tests");
    if (!json_is_array(tests))
        return REFUSE(error, "ctest gave no list of tests for %s; it needs CMake 3.20 or later",
                      source->argv[0]);
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        const char *name = json_string_value(json_object_get(test, "name"));
        if (name && !property_of(test, "DISABLED"))
            describe_test(add(benchmarks, source, name), test);
    }
    return true;
}

bool discover_regions(GPtrArray *benchmarks, const Benchmark *source, const Request *request,
                      GError **error) {
    Request native = *request;
    native.engine = NULL;
    native.wanted = 0;
    native.output = OUTPUT_DROPPED;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Profiler) profiler = run_program(&native, &failure);
    if (profiler ? g_strcmp0(profiler->ending.stopped, STOPPED_SIGNAL) == 0
                 : strstr(failure->message, STOPPED_SIGNAL) != NULL)
        return FAIL(error, CPROF_ERROR_PROGRAM, "interrupted; nothing was reported or saved");
    if (!profiler) {
        benchmark_fail(benchmarks_add(benchmarks, source->name, source), failure->code, "%s",
                       failure->message);
        return true;
    }
    FOR_EACH_KEY (const Function, function, &profiler->functions) {
        Benchmark *benchmark = add(benchmarks, source, function->name);
        benchmark->argv = g_strdupv(source->argv);
        suite_keys_add(benchmark->keys, "region", function->name, 0);
    }
    g_autofree char *ending = ending_describe(&profiler->ending);
    if (ending_failed(&profiler->ending))
        benchmark_fail(benchmarks_add(benchmarks, source->name, source), CPROF_ERROR_PROGRAM,
                       "%s %s, so regions may be missing", source->argv[0], ending);
    else if (!profiler->complete)
        benchmark_fail(benchmarks_add(benchmarks, source->name, source), CPROF_ERROR_MEASUREMENT,
                       "the list of its regions is incomplete; 'cprof regions' tells why");
    return true;
}
