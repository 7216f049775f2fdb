#include "cli/plan.h"

#include "base/error.h"
#include "cli/conflicts.h"
#include "cli/gate.h"
#include "cli/output.h"
#include "model/scope.h"
#include "run/program.h"
#include "run/run.h"

#include <string.h>

static void record_event(Request *request, const Metric *metric) {
    request->caches |= metric && metric->traits & EVENT_SIMULATED;
    request->branches |= metric && metric->traits & EVENT_BRANCH;
    request->heap |= metric && metric->traits & EVENT_HEAP;
}

/* Turns on the recording that the named events need. */
static void record_events(Options *options) {
    Request *request = &options->request;
    const Query *query = &options->query;
    Request everything = *request;
    everything.caches = everything.branches = everything.heap = true;
    g_autoptr(Profiler) full = run_foresee(&everything);
    g_autoptr(GPtrArray) metrics = metrics_new(full, query->metrics, NULL);
    if (!metrics)
        return;
    if (query->sort)
        record_event(request, metrics_find(metrics, query->sort, NULL));
    for (unsigned i = 0; query->show && i < query->show->len; i++)
        record_event(request, metrics_find(metrics, query->show->pdata[i], NULL));
    FOR_EACH_POINTER (const Limit, limit, options->limits)
        record_event(request, metrics_find(metrics, limit->event, NULL));
    FOR_EACH_POINTER (const Metric, metric, metrics)
        if (metric->by_user)
            record_event(request, metric);
}

static bool check_named_engine(const Request *request, const char *source, GError **error) {
    const char *lacking = engine_lacks(request->engine, request);
    return !lacking || REFUSE(error, "%s cannot record %s, so this does not work with %s%s; use --engine %s",
                              request->engine->title, lacking, source, request->engine->name,
                              engine_choose(request, engine_of_command(request->caches), NULL)->name);
}

static bool check_reader(const Request *request, GError **error) {
    const AnnotateScript *script = &request->engine->script;
    if (request->reader != READER_ANNOTATE)
        return true;
    if (!script->name)
        return REFUSE(error, "%s has no annotate script; use --reader raw", request->engine->title);
    return !(request->wanted & script->lacks) ||
           REFUSE(error, "annotate text has only file:function costs, which is less than these options need; "
                         "use --reader raw");
}

/* Takes the cache sizes that the user left open from the baseline. */
static void copy_cache_sizes(Request *request, const Setup *old) {
    /* "32768 B, 64 B, 8-way associative" or "32768 B, 64 B, direct-mapped" */
    Pattern *form = pattern_constant("^(\\d{1,10}) B, (\\d{1,6}) B, (?:(\\d{1,6})-way|direct)");
    for (size_t level = 0; level < CACHE_LEVELS; level++) {
        if (request->cache_sizes_given & 1U << level || !pattern_match(form, old->values[SETTING_I1 + level]))
            continue;
        uint32_t numbers[3];
        for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
            numbers[i] =
                pattern_at(form, i + 1) ? (uint32_t)g_ascii_strtoull(pattern_at(form, i + 1), NULL, 10) : 1;
        CacheGeometry cache = {.size = numbers[0], .line_size = numbers[1], .associativity = numbers[2]};
        if (!geometry_problem(cache))
            request->cache_sizes[level] = cache;
    }
}

bool plan_engine(Options *options, const Engine *usual, const Profiler *old, GError **error) {
    Request *request = &options->request;
    const char *variable = g_getenv("CPROF_ENGINE");
    const Engine *named = options->engine ? &engines[options->engine - 1] : engine_named(variable);
    if (!named && variable && *variable)
        return REFUSE(error, "CPROF_ENGINE is '%s', not one of cachegrind, callgrind, fast", variable);
    request->traits = program_traits(request->argv[0]);
    const char *option = engine_option_of_fast(request);
    if (option && !engine_check_fast(request, option, error))
        return false;
    request->heap |= old && profiler_find_event(old, "allocs") >= 0 &&
                     (!named || named->abilities & CAN_HEAP) && engine_check_fast(request, "--heap", NULL);
    const Engine *baseline = old ? engine_named(old->setup.values[SETTING_ENGINE]) : NULL;
    if (baseline)
        copy_cache_sizes(request, &old->setup);
    /* Cachegrind also counts instructions that Valgrind runs speculatively. Both sides must, or neither. */
    bool speculative = baseline && engine_named(profiler_counts_like(old)) == engine_of_command(true);
    if (baseline && !speculative && request->caches)
        baseline = engine_of_command(false);
    request->engine = named ? named : engine_choose(request, usual, baseline);
    request->caches |= speculative && request->engine->caches_change_ir;
    /* --by region leaves libcprof's own work uncounted. Both sides must, or neither. */
    unsigned regions = old ? old->detail & request->engine->detail & DETAIL_REGIONS : 0;
    request->wanted |= regions;
    request->recorded |= regions;
    return (!named || check_named_engine(request, options->engine ? "--engine " : "CPROF_ENGINE=", error)) &&
           check_reader(request, error);
}

static bool plan_determinism(Options *options, GError **error) {
    Request *request = &options->request;
    request->hermetic |= request->deterministic;
    request->seed = 1;
    if (!options->seed)
        return true;
    if (!request->deterministic)
        return REFUSE(error, "--seed is the seed of --deterministic; add that option");
    if (strcmp(options->seed, "each") == 0) {
        request->seed_count = options->runs;
        return options->runs > 1 || REFUSE(error, "--seed each gives every run its own seed; add --runs N");
    }
    return g_ascii_string_to_unsigned(options->seed, 10, 0, G_MAXUINT64, &request->seed, NULL) ||
           REFUSE(error, "--seed: '%s' is neither each nor a whole number from 0 to %" G_GUINT64_FORMAT,
                  options->seed, G_MAXUINT64);
}

bool plan_run(Options *options, const Engine *usual, GError **error) {
    Request *request = &options->request;
    request->wanted = wanted_detail(options);
    request->needed = needed_detail(options);
    request->recorded = recorded_detail(options);
    request->output =
        options->quiet ? OUTPUT_DROPPED
        : output_is_standard(options->output) || (options->save && output_is_standard(options->save))
            ? OUTPUT_TO_STDERR
            : OUTPUT_KEPT;
    request->engine = usual;
    if (!usual)
        return true;
    scope_sort_names(request->only);
    scope_sort_names(request->regions);
    FOR_EACH_POINTER (const Limit, limit, options->limits)
        if (limit->functions)
            g_ptr_array_add(request->limited, g_string_chunk_insert(options->strings, limit->functions));
    /* That changes the self costs of functions, which must stay fit to be compared. */
    request->stubs_apart =
        options->query.opcode && !options->save && !options->baseline && !request->limited->len;
    if (request->only->len && request->regions->len)
        return REFUSE(error, "--only and --region each choose what is counted; give one of them");
    if (!request->ready != !request->during)
        return REFUSE(
            error, "--ready and --during go together: one waits for the server, and the other is its load");
    if (request->keep && options->runs > 1)
        return REFUSE(error, "--keep would mix the files of several --runs; --save keeps the median run");
    request->caches |= request->needed & DETAIL_DATA;
    options->query.heap_sort = request->heap ? "allocs" : NULL;
    record_events(options);
    return plan_determinism(options, error);
}

bool plan_check(const Options *options, const Profiler *old, GError **error) {
    const Request *request = &options->request;
    if (old &&
        !detail_require(old, query_detail(&options->query) | (request->needed & DETAIL_INLINED), error))
        return side_blame(SIDE_OLD, error);
    /* Valgrind's own options can add any event. */
    if (request->valgrind_args->len)
        return true;
    g_autoptr(Profiler) foreseen = run_foresee(request);
    /* The host's cache sizes are not known yet, so they are judged after the run. */
    for (size_t level = 0; old && level < CACHE_LEVELS; level++)
        if (!request->cache_sizes[level].size)
            foreseen->setup.values[SETTING_I1 + level] = old->setup.values[SETTING_I1 + level];
    Query query = {.sort = options->query.sort,
                   .show = options->query.show,
                   .metrics = options->query.metrics,
                   .of_data = options->query.of_data,
                   .rows = 1};
    g_autoptr(View) view = view_new(&query, foreseen, old, error);
    return view && options_check_view(options, view, error) && gate_foresee(options, foreseen, old, error);
}
