#include "cli/gate.h"

#include "base/error.h"
#include "view/derive.h"

static int judge_measurement(Gate *gate, const Options *options, const Profiler *now, const Profiler *old,
                             const char *old_path) {
    if (ending_failed(&now->ending) && !now->valgrind_failed) {
        g_autofree char *ending = ending_describe(&now->ending);
        bool acceptable = now->ending.kind == ENDING_EXIT && !now->ending.stopped;
        gate->why = g_strdup_printf("%s %s%s", now->program ? now->program : "the program", ending,
                                    acceptable ? "; --ignore-failure accepts that"
                                               : ", so the report covers part of a run");
        return CPROF_ERROR_PROGRAM;
    }
    if (old && (ending_failed(&old->ending) || !old->complete))
        gate->why = g_strdup_printf("%s is the profile of a run that %s; record it again", old_path,
                                    ending_failed(&old->ending) ? "failed" : "was not wholly counted");
    else if (options->limits->len && !now->sites.count && !now->unlisted)
        gate->why = g_strdup("the profile counted nothing, so it cannot be held against a limit");
    return gate->why || !now->complete ? CPROF_ERROR_MEASUREMENT : 0;
}

/* The view in which a limit is judged, which is made when it is first needed. */
static const View *view_for(Gate *gate, const Options *options, const Limit *limit, GError **error) {
    bool of_data = limit_is_of_data(limit);
    GateView which = !of_data                                       ? GATE_FUNCTIONS
                     : limit->functions && limit->cost != COST_DATA ? GATE_DATA_FUNCTIONS
                                                                    : GATE_DATA;
    if (gate->views[which])
        return gate->views[which];
    const Profiler *sides[SIDE_COUNT] = {gate->profilers[SIDE_NOW], gate->profilers[SIDE_OLD]};
    bool regions = sides[SIDE_NOW]->kind == PROFILER_REGIONS;
    for (Side side = 0; of_data && side < SIDE_COUNT && sides[side]; side++) {
        if (!(side == SIDE_OLD ? detail_require_of_old : detail_require)(sides[side], DETAIL_DATA, error))
            return NULL;
        if (!gate->data[side] && !(gate->data[side] = derive_data(sides[side], NULL, error)))
            return NULL;
        sides[side] = gate->data[side];
    }
    gate->queries[which] = (Query){.by = which == GATE_DATA ? BY_DATA
                                         : regions          ? BY_PLAIN
                                                            : BY_FUNCTION,
                                   .metrics = options->query.metrics,
                                   .pure_callers = true,
                                   .plain_names = !regions};
    return gate->views[which] = view_new(&gate->queries[which], sides[SIDE_NOW], sides[SIDE_OLD], error);
}

bool gate_foresee(const Options *options, const Profiler *foreseen, const Profiler *old, GError **error) {
    g_auto(Gate) gate = {.verdicts = g_array_new(false, false, sizeof(Verdict)),
                         .profilers = {foreseen, old}};
    for (unsigned i = 0; i < options->limits->len; i++) {
        const View *view = view_for(&gate, options, options->limits->pdata[i], error);
        if (!view || !limit_check(options->limits->pdata[i], view, &options->query, error))
            return false;
    }
    return true;
}

static bool judge_limits(Gate *gate, const Options *options) {
    const GPtrArray *limits = options->limits;
    bool trusted = gate->status == 0;
    for (unsigned i = 0; i < limits->len; i++) {
        Verdict verdict;
        const View *view = view_for(gate, options, limits->pdata[i], &gate->error);
        if (!view || !limit_check(limits->pdata[i], view, &options->query, &gate->error) ||
            !limit_judge(limits->pdata[i], view, &verdict, &gate->error))
            return false;
        if (!trusted)
            verdict = (Verdict){.limit = verdict.limit,
                                .metric = verdict.metric,
                                .cost = verdict.cost,
                                .old = verdict.old,
                                .now = verdict.now,
                                .unsure = true};
        else if (!verdict.passed)
            gate->status = EXIT_OVER_LIMIT;
        g_array_append_val(gate->verdicts, verdict);
    }
    return true;
}

void gate_init(Gate *gate, const Options *options, Profiler *now, Profiler *old, const char *old_path) {
    *gate = (Gate){.verdicts = g_array_new(false, false, sizeof(Verdict)), .profilers = {now, old}};
    if (options->request.ignore_failure)
        ending_accept(&now->ending);
    if (options->request.ignore_failure && old)
        ending_accept(&old->ending);
    gate->status = judge_measurement(gate, options, now, old, old_path);
    if (!judge_limits(gate, options)) {
        g_array_set_size(gate->verdicts, 0);
        gate->status = CPROF_ERROR_USAGE;
    }
}

void gate_clear(Gate *gate) {
    g_free(gate->why);
    g_clear_error(&gate->error);
    g_array_unref(gate->verdicts);
    for (GateView which = 0; which < GATE_VIEWS; which++)
        g_clear_pointer(&gate->views[which], view_free);
    for (Side side = 0; side < SIDE_COUNT; side++)
        g_clear_pointer(&gate->data[side], profiler_free);
}
