#include "cli/gate.h"

#include "base/error.h"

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

/* The view in which a limit is judged, which is made when it is first needed. NULL if the limit is refused.
 */
static const View *view_for(Gate *gate, const Options *options, Limit *limit, GError **error) {
    bool of_data = limit_is_of_data(limit);
    GateView which = !of_data                                       ? GATE_FUNCTIONS
                     : limit->functions && limit->cost != COST_DATA ? GATE_DATA_FUNCTIONS
                                                                    : GATE_DATA;
    bool regions = gate->profilers[SIDE_NOW]->kind == PROFILER_REGIONS;
    Query query = {.by = which == GATE_DATA ? BY_DATA
                         : regions          ? BY_PLAIN
                                            : BY_FUNCTION,
                   .of_data = of_data,
                   .metrics = options->query.metrics,
                   .pure_callers = true,
                   .plain_names = !regions};
    if (!gate->views[which])
        gate->views[which] = view_new(&query, gate->profilers[SIDE_NOW], gate->profilers[SIDE_OLD], error);
    const View *view = gate->views[which];
    return view && limit_check(limit, view, &options->query, error) ? view : NULL;
}

bool gate_foresee(const Options *options, const Profiler *foreseen, const Profiler *old, GError **error) {
    g_auto(Gate) gate = {.verdicts = g_array_new(false, false, sizeof(Verdict)),
                         .profilers = {foreseen, old}};
    FOR_EACH_POINTER (Limit, limit, options->limits)
        if (!view_for(&gate, options, limit, error))
            return false;
    return true;
}

void gate_distrust(Gate *gate) {
    if (gate->status <= EXIT_OVER_LIMIT)
        gate->status = CPROF_ERROR_MEASUREMENT;
    FOR_EACH (Verdict, verdict, gate->verdicts)
        *verdict = (Verdict){verdict->limit, verdict->metric, verdict->cost,
                             verdict->old,   verdict->now,    .unsure = true};
}

void gate_init(Gate *gate, const Options *options, const Profiler *now, const Profiler *old,
               const char *old_path) {
    *gate = (Gate){.verdicts = g_array_new(false, false, sizeof(Verdict)), .profilers = {now, old}};
    gate->status = judge_measurement(gate, options, now, old, old_path);
    FOR_EACH_POINTER (Limit, limit, options->limits) {
        Verdict verdict;
        const View *view = view_for(gate, options, limit, &gate->error);
        if (!view || !limit_judge(limit, view, &verdict, &gate->error)) {
            g_array_set_size(gate->verdicts, 0);
            gate->status = CPROF_ERROR_USAGE;
            return;
        }
        if (!verdict.passed && gate->status == 0)
            gate->status = EXIT_OVER_LIMIT;
        g_array_append_val(gate->verdicts, verdict);
    }
    if (gate->status > EXIT_OVER_LIMIT)
        gate_distrust(gate);
}

void gate_clear(Gate *gate) {
    g_free(gate->why);
    g_clear_error(&gate->error);
    g_array_unref(gate->verdicts);
    for (GateView which = 0; which < GATE_VIEWS; which++)
        g_clear_pointer(&gate->views[which], view_free);
}
