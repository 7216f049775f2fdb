#include "cli/plan.h"

#include "base/error.h"
#include "cli/conflicts.h"
#include "cli/output.h"
#include "run/run.h"

#include <string.h>

enum { CALLGRIND_ONLY = DETAIL_OBJECTS | DETAIL_ADDRESSES | DETAIL_CALLS | DETAIL_STACKS | DETAIL_THREADS };

const char *plan_callgrind_option(const Options *options) {
    const Query *query = &options->query;
    const struct {
        bool given;
        const char *option;
    } needs[] = {
        {options->request.only, "--only"},
        {options->request.region, "--region"},
        {options->stacks, "--stacks"},
        {query->callers, "--callers"},
        {query->callees, "--callees"},
        {query->inclusive, "--inclusive"},
        {query->opcode, "--opcode"},
        {query->by == BY_INSTRUCTION, "--by instruction"},
        {query->by == BY_OBJECT, "--by object"},
        {query->by == BY_THREAD, "--by thread"},
        {needed_detail(options) & CALLGRIND_ONLY, "this --format"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        if (needs[i].given)
            return needs[i].option;
    return NULL;
}

static void record_event(Request *request, const Profiler *full, const Metric *metric) {
    request->caches |= metric && metric_uses(metric, full, cache_events + 1);
    request->branches |= metric && metric_uses(metric, full, branch_events);
}

/* Turns on the simulations that the named events need. */
static void record_events(Options *options) {
    Request *request = &options->request;
    const Query *query = &options->query;
    Request everything = *request;
    everything.caches = everything.branches = true;
    g_autoptr(Profiler) full = run_foresee(&everything);
    g_autoptr(GPtrArray) metrics = metrics_new(full, query->metrics, NULL);
    if (!metrics)
        return;
    if (query->sort)
        record_event(request, full, metrics_find(metrics, query->sort, NULL));
    for (unsigned i = 0; query->show && i < query->show->len; i++)
        record_event(request, full, metrics_find(metrics, query->show->pdata[i], NULL));
    for (unsigned i = 0; i < options->limits->len; i++)
        record_event(request, full,
                     metrics_find(metrics, ((const Limit *)options->limits->pdata[i])->event, NULL));
    for (unsigned i = 0; i < metrics->len; i++)
        if (((const Metric *)metrics->pdata[i])->by_user)
            record_event(request, full, metrics->pdata[i]);
}

static bool choose_engine(Options *options, Engine usual, GError **error) {
    Request *request = &options->request;
    const char *variable = g_getenv("CPROF_ENGINE");
    const char *source = request->engine ? "--engine " : "CPROF_ENGINE=";
    for (Engine engine = ENGINE_CACHEGRIND; !request->engine && engine < ENGINE_NATIVE; engine++)
        if (g_strcmp0(variable, engine_names[engine]) == 0)
            request->engine = engine;
    if (!request->engine && variable && *variable)
        return REFUSE(error, "CPROF_ENGINE is '%s', not one of cachegrind, callgrind, fast", variable);
    const char *option = plan_callgrind_option(options);
    if (!request->engine)
        request->engine = option || options_format(options)->records ? ENGINE_CALLGRIND : usual;
    if (option && request->engine != ENGINE_CALLGRIND)
        return REFUSE(
            error,
            "%s needs what only Callgrind records, so it cannot work with %s%s; use --engine callgrind",
            option, source, engine_names[request->engine]);
    if (request->branches && request->engine == ENGINE_FAST)
        return REFUSE(error, "the fast engine does not simulate branches; use --engine cachegrind");
    return true;
}

static bool check_reader(const Options *options, GError **error) {
    const Request *request = &options->request;
    unsigned beyond_text =
        request->engine == ENGINE_CALLGRIND ? DETAIL_ALL & ~DETAIL_PROCESSES : DETAIL_LINES;
    return request->reader != READER_ANNOTATE || !(request->wanted & beyond_text) ||
           REFUSE(error, "annotate text has only file:function costs, which is less than these options need; "
                         "use --reader raw");
}

bool plan_run(Options *options, Engine usual, GError **error) {
    Request *request = &options->request;
    request->wanted = wanted_detail(options);
    request->recorded = needed_detail(options) | options_format(options)->records;
    request->output =
        options->quiet ? OUTPUT_DROPPED
        : output_is_standard(options->output) || (options->save && output_is_standard(options->save))
            ? OUTPUT_TO_STDERR
            : OUTPUT_KEPT;
    if (usual == ENGINE_NATIVE) {
        request->engine = ENGINE_NATIVE;
        return true;
    }
    if (request->only && request->region)
        return REFUSE(error, "--only and --region each choose what is counted; give one of them");
    if (request->keep && options->runs > 1)
        return REFUSE(error, "--keep would mix the files of several --runs; --save keeps the median run");
    record_events(options);
    return choose_engine(options, usual, error) && check_reader(options, error);
}

bool plan_rehearse(const Options *options, const Profiler *old, GError **error) {
    const Request *request = &options->request;
    if (old && !detail_require_of_old(old, query_detail(&options->query), error))
        return false;
    /* Valgrind's own options can add any event. */
    if (request->valgrind_args->len)
        return true;
    g_autoptr(Profiler) foreseen = run_foresee(request);
    /* The host's cache sizes are not known yet, so they are judged after the run. */
    for (size_t level = 0; old && level < CACHE_LEVELS; level++)
        if (!request->cache_sizes[level])
            foreseen->setup.values[SETTING_I1 + level] = old->setup.values[SETTING_I1 + level];
    Query query = {.sort = options->query.sort,
                   .show = options->query.show,
                   .metrics = options->query.metrics,
                   .rows = 1};
    g_autoptr(View) view = view_new(&query, foreseen, old, error);
    if (!view || !options_check_view(options, view, error))
        return false;
    for (unsigned i = 0; i < options->limits->len; i++)
        if (!limit_check(options->limits->pdata[i], view, error))
            return false;
    return true;
}
