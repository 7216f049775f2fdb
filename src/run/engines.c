#include "run/engines.h"

#include "base/error.h"
#include "read/engine_dump.h"
#include "run/fast.h"
#include "run/only.h"
#include "run/switches.h"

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
    if (request->recorded & DETAIL_ADDRESSES || switches_matter(request))
        valgrind_add(valgrind, "--dump-instr=yes");
    return !valgrind->inside || request->reader != READER_ANNOTATE ||
           REFUSE(error, "--only does not name one plain symbol of the program, so it needs call stacks; use "
                         "--reader raw");
}

static void review_callgrind(Profiler *profiler, const Dumps *dumps, const Valgrind *valgrind,
                             const Request *request) {
    only_review(profiler, dumps, valgrind, request);
    switches_review(profiler, dumps, valgrind, request);
}

enum { CACHEGRIND, CALLGRIND, FAST };

const Engine engines[] = {
    [CACHEGRIND] =
        {
            .name = "cachegrind",
            .title = "Cachegrind",
            .simulator = "Cachegrind",
            .stock = true,
            .detail = DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_PROCESSES,
            .abilities = CAN_BRANCHES | CAN_32_BIT,
            .handover = HANDOVER_LOST,
            .obeys_pauses_from = "3.22",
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
            .stock = true,
            .detail = DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_ADDRESSES | DETAIL_CALLS |
                      DETAIL_STACKS | DETAIL_PROCESSES | DETAIL_THREADS,
            .abilities = CAN_BRANCHES | CAN_SCOPES | CAN_32_BIT | CAN_REQUESTS,
            .handover = HANDOVER_TRIGGERS,
            .out_option = "--callgrind-out-file=",
            .own_options =
                (const char *const[]){"--cacheuse", "--collect-", "--compress-", "--ct-", "--dump-",
                                      "--fn-skip", "--instr-atstart", "--separate-", "--simulate-", "--skip-",
                                      "--toggle-collect", "--zero-before", NULL},
            .configure = configure_callgrind,
            .review = review_callgrind,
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
            .detail = DETAIL_ALL,
            .abilities = CAN_BRANCHES | CAN_SCOPES | CAN_REQUESTS | CAN_SWITCH | CAN_REPEAT | CAN_HEAP,
            .handover = HANDOVER_EXACT,
            .caches_change_ir = true,
            .out_option = "--cprof-out-file=",
            .find = fast_find,
            .configure = fast_configure,
            .review = fast_review,
            .kind = PROFILER_CACHEGRIND,
            .kept_name = "cachegrind",
            .read = engine_dump_read,
            .write_text = fast_write_text,
            .script = {"cg_annotate", "--threshold=0",
                       "summary:", DETAIL_ALL & ~(DETAIL_FUNCTIONS | DETAIL_PROCESSES)},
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
    const struct {
        bool needed;
        Ability ability;
        const char *name;
    } needs[] = {
        {request->only->len || request->regions->len, CAN_SCOPES, "the scope of --only or --region"},
        {request->deterministic, CAN_REPEAT, "a deterministic run"},
        {request->heap, CAN_HEAP, "allocations"},
        {request->during, CAN_SWITCH, "just the time of --during"},
        {request->branches, CAN_BRANCHES, "branches"},
        {request->traits.is_32_bit, CAN_32_BIT, "32-bit programs"},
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
           (engine->stock || !(request->keep || request->reader == READER_ANNOTATE)) &&
           (!(request->traits.requests & REQUESTS_OF_CALLGRIND) || engine->abilities & CAN_REQUESTS) &&
           (!request->traits.starts_processes || engine->handover != HANDOVER_LOST) &&
           is_installed(engine, request);
}

const char *engine_option_of_fast(const Request *request) {
    return request->deterministic          ? "--deterministic"
           : request->heap                 ? "--heap"
           : request->needed & DETAIL_DATA ? "--by data"
           : request->during               ? "--during"
                                           : NULL;
}

const Engine *engine_choose(const Request *request, const Engine *usual, const Engine *baseline) {
    bool plain = !request->wanted && !request->only->len && !request->regions->len;
    if (engine_option_of_fast(request))
        return &engines[FAST];
    /* A stock tool would show the program its folder. */
    plain &= !(request->hermetic && request->traits.reads_mappings);
    /* Only a recent Cachegrind obeys its own requests, and the fast engine always does. */
    plain &= !(request->traits.requests & REQUEST_CACHEGRIND_STOP);
    plain &= !(request->traits.jumps_between_stacks && usual == &engines[CALLGRIND]);
    const Engine *order[] = {baseline, plain ? usual : NULL, &engines[FAST], usual};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (order[i] && suits(order[i], request))
            return order[i];
    return &engines[CALLGRIND];
}

bool engine_check_fast(const Request *request, const char *option, GError **error) {
    const Engine *fast = &engines[FAST];
    g_auto(Valgrind) valgrind = {0};
    g_autoptr(GError) absence = NULL;
    if (valgrind_find(&valgrind, request->valgrind, NULL) && !fast->find(&valgrind, &absence))
        return REFUSE(error, "%s cannot work, as %s", option, absence->message);
    const char *lacking = engine_lacks(fast, request);
    if (lacking)
        return REFUSE(error, "%s needs the fast engine, which cannot record %s", option, lacking);
    return takes_options(fast, request->valgrind_args) ||
           REFUSE(error, "%s needs the fast engine, and --valgrind-arg has an option of another tool",
                  option);
}

const Engine *engine_faster(const Request *request) {
    return request->engine != &engines[FAST] && suits(&engines[FAST], request) ? &engines[FAST] : NULL;
}
