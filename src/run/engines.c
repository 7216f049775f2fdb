#include "run/engines.h"

#include "base/error.h"
#include "run/only.h"

#include <string.h>
#include <unistd.h>

/* Beside cprof in the build folder, and beside its bin folder once installed. */
static char *fast_engine_folder(void) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *own_folder = g_path_get_dirname(self ? self : ".");
    const char *const places[] = {"libexec/cprof", "../libexec/cprof"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *folder = g_canonicalize_filename(places[i], own_folder);
        g_autofree char *tool = g_build_filename(folder, "cprof-amd64-linux", NULL);
        if (access(tool, X_OK) == 0)
            return g_steal_pointer(&folder);
    }
    return NULL;
}

static bool find_fast_engine(Valgrind *valgrind, GError **error) {
    g_autofree char *folder = fast_engine_folder();
    g_autofree char *stamp = folder ? g_build_filename(folder, "valgrind-version", NULL) : NULL;
    g_autofree char *linked = NULL;
    if (!stamp || !g_file_get_contents(stamp, &linked, NULL, NULL))
        return FAIL(error, CPROF_ERROR_MEASUREMENT,
                    "the fast engine is not installed; build cprof on x86-64 with Valgrind's tool libraries, "
                    "or choose another --engine");
    g_autofree char *running = valgrind_version(valgrind);
    if (strcmp(g_strstrip(linked), running) != 0)
        return FAIL(error, CPROF_ERROR_MEASUREMENT,
                    "the fast engine was built for Valgrind %s, but %s is version %s; rebuild cprof, or "
                    "choose another --engine",
                    linked, valgrind->launcher, running);
    /* The launcher looks for tools in its own folder. Climbing out of it spares VALGRIND_LIB, which the
     * program would see in its environment. */
    GString *tool = g_string_new("..");
    for (int level = 0; level < 24; level++)
        g_string_append(tool, "/..");
    g_string_append_printf(tool, "%s/cprof", folder);
    valgrind->tool = g_string_free(tool, false);
    return true;
}

/* With -v the log names the loaded objects, and tells when the counts are zeroed. */
static bool configure_cachegrind(Valgrind *valgrind, const Request *request, G_GNUC_UNUSED GError **error) {
    if (request->limited->len)
        valgrind_add(valgrind, "-v");
    return true;
}

static bool configure_callgrind(Valgrind *valgrind, const Request *request, GError **error) {
    valgrind_add(valgrind, "-v");
    if (request->only->len)
        only_configure(valgrind, request);
    callgrind_add_options(valgrind, request);
    return !valgrind->inside || request->reader != READER_ANNOTATE ||
           REFUSE(error, "--only does not name one plain symbol of the program, so it needs call stacks; use "
                         "--reader raw");
}

static bool configure_fast_engine(Valgrind *valgrind, const Request *request, G_GNUC_UNUSED GError **error) {
    for (size_t i = 0; request->caches && i < CACHE_LEVELS; i++)
        if (!request->cache_sizes[i].size)
            valgrind_add(valgrind, "--%s=host", setting_names[SETTING_I1 + i].key);
    return true;
}

enum { CACHEGRIND, CALLGRIND, FAST };

const Engine engines[] = {
    [CACHEGRIND] =
        {
            .name = "cachegrind",
            .title = "Cachegrind",
            .simulator = "Cachegrind",
            .detail = DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_PROCESSES,
            .abilities = CAN_BRANCHES | CAN_32_BIT | CAN_STOCK_FILES | CAN_HOST_CACHES,
            .handover = HANDOVER_LOST,
            .out_option = "--cachegrind-out-file=",
            .own_options = (const char *const[]){"--instr-at-start", NULL},
            .configure = configure_cachegrind,
            .review = only_review,
            .kind = PROFILER_CACHEGRIND,
            .kept_name = "cachegrind",
            .read = read_file,
            .script = {"cg_annotate", "--threshold=0", "summary:", DETAIL_LINES},
        },
    [CALLGRIND] =
        {
            .name = "callgrind",
            .title = "Callgrind",
            .simulator = "Callgrind",
            .detail = DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_ADDRESSES | DETAIL_CALLS |
                      DETAIL_STACKS | DETAIL_PROCESSES | DETAIL_THREADS,
            .abilities =
                CAN_BRANCHES | CAN_SCOPES | CAN_32_BIT | CAN_STOCK_FILES | CAN_REQUESTS | CAN_HOST_CACHES,
            .handover = HANDOVER_TRIGGERS,
            .out_option = "--callgrind-out-file=",
            .own_options =
                (const char *const[]){"--cacheuse", "--collect-", "--compress-", "--ct-", "--dump-",
                                      "--fn-skip", "--instr-atstart", "--separate-", "--simulate-", "--skip-",
                                      "--toggle-collect", "--zero-before", NULL},
            .configure = configure_callgrind,
            .review = only_review,
            .kind = PROFILER_CALLGRIND,
            .kept_name = "callgrind",
            .read = read_file,
            .script = {"callgrind_annotate", "--threshold=100", "totals:", DETAIL_ALL & ~DETAIL_PROCESSES},
        },
    [FAST] =
        {
            .name = "fast",
            .title = "the fast engine",
            .simulator = "Cachegrind",
            .detail = DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_PROCESSES,
            .handover = HANDOVER_EXACT,
            .caches_change_ir = true,
            .out_option = "--cachegrind-out-file=",
            .find = find_fast_engine,
            .configure = configure_fast_engine,
            .kind = PROFILER_CACHEGRIND,
            .kept_name = "cachegrind",
            .read = read_file,
            .script = {"cg_annotate", "--threshold=0", "summary:", DETAIL_LINES},
        },
    {0},
};

const Engine *engine_named(const char *name) {
    for (const Engine *engine = engines; engine->name; engine++)
        if (g_strcmp0(engine->name, name) == 0)
            return engine;
    return NULL;
}

const Engine *engine_of_command(bool cache) {
    return &engines[cache ? CACHEGRIND : CALLGRIND];
}

const char *engine_lacks(const Engine *engine, const Request *request) {
    const CacheGeometry *caches = request->cache_sizes;
    const struct {
        bool needed;
        Ability ability;
        const char *name;
    } needs[] = {
        {request->only->len || request->regions->len, CAN_SCOPES, "the scope of --only or --region"},
        {request->branches, CAN_BRANCHES, "branches"},
        {request->traits.is_32_bit, CAN_32_BIT, "32-bit programs"},
        {request->caches && !(caches[0].size && caches[1].size && caches[2].size), CAN_HOST_CACHES,
         "the host's caches"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        if (needs[i].needed && !(engine->abilities & needs[i].ability))
            return needs[i].name;
    unsigned detail = request->needed & ~engine->detail;
    return detail ? detail_names[__builtin_ctz(detail)] : NULL;
}

static bool owns_option(const Engine *engine, const char *option) {
    for (const char *const *start = engine->own_options; start && *start; start++)
        if (g_str_has_prefix(option, *start))
            return true;
    return false;
}

static bool takes_options(const Engine *engine, const GPtrArray *options) {
    for (unsigned i = 0; i < options->len; i++)
        for (const Engine *owner = engines; owner->name; owner++)
            if (owns_option(owner, options->pdata[i]) && !owns_option(engine, options->pdata[i]))
                return false;
    return true;
}

static bool is_installed(const Engine *engine, const Request *request) {
    g_auto(Valgrind) valgrind = {0};
    return !engine->find ||
           (valgrind_find(&valgrind, request->valgrind, NULL) && engine->find(&valgrind, NULL));
}

/* Whether the engine runs, and counts all of the program. */
static bool suits(const Engine *engine, const Request *request) {
    return !engine_lacks(engine, request) && !(request->recorded & ~engine->detail) &&
           takes_options(engine, request->valgrind_args) &&
           (!request->keep || engine->abilities & CAN_STOCK_FILES) &&
           (request->reader != READER_ANNOTATE || !engine->find) &&
           (!(request->traits.requests & REQUESTS_OF_CALLGRIND) || engine->abilities & CAN_REQUESTS) &&
           (!request->traits.starts_processes || engine->handover != HANDOVER_LOST) &&
           is_installed(engine, request);
}

const Engine *engine_choose(const Request *request, const Engine *usual, const Engine *baseline) {
    bool plain = !request->wanted && !request->only->len && !request->regions->len;
    bool fast_records_all = !(request->wanted & usual->detail & ~engines[FAST].detail);
    const Engine *order[] = {baseline, plain ? usual : NULL, fast_records_all ? &engines[FAST] : NULL, usual};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (order[i] && suits(order[i], request))
            return order[i];
    return &engines[CALLGRIND];
}

const Engine *engine_faster(const Request *request) {
    return request->engine != &engines[FAST] && suits(&engines[FAST], request) ? &engines[FAST] : NULL;
}
