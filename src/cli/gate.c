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

static bool judge_limits(Gate *gate, const Options *options) {
    const GPtrArray *limits = options->limits;
    bool trusted = gate->status == 0;
    for (unsigned i = 0; i < limits->len; i++) {
        Verdict verdict;
        if (!limit_check(limits->pdata[i], gate->functions, options->query.inclusive, &gate->error) ||
            !limit_judge(limits->pdata[i], gate->functions, &verdict, &gate->error))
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
    *gate = (Gate){.verdicts = g_array_new(false, false, sizeof(Verdict)),
                   .query = {.by = now->kind == PROFILER_REGIONS ? BY_PLAIN : BY_FUNCTION,
                             .metrics = options->query.metrics,
                             .pure_callers = true,
                             .plain_names = now->kind != PROFILER_REGIONS}};
    if (options->request.ignore_failure)
        ending_accept(&now->ending);
    if (options->request.ignore_failure && old)
        ending_accept(&old->ending);
    gate->status = judge_measurement(gate, options, now, old, old_path);
    if (!options->limits->len)
        return;
    gate->functions = view_new(&gate->query, now, old, &gate->error);
    if (!gate->functions || !judge_limits(gate, options)) {
        g_array_set_size(gate->verdicts, 0);
        gate->status = CPROF_ERROR_USAGE;
    }
}

void gate_clear(Gate *gate) {
    g_free(gate->why);
    g_clear_error(&gate->error);
    g_array_unref(gate->verdicts);
    g_clear_pointer(&gate->functions, view_free);
}
