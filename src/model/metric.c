#include "model/metric.h"

#include "base/error.h"
#include "model/formula.h"

#include <string.h>

const char *const cache_events[] = {"Ir", "I1mr", "ILmr", "Dr", "D1mr", "DLmr", "Dw", "D1mw", "DLmw", NULL};
const char *const miss_events[] = {"I1mr", "ILmr", "D1mr", "DLmr", "D1mw",
                                   "DLmw", "I2mr", "D2mr", "D2mw", NULL};
const char *const branch_events[] = {"Bc", "Bcm", "Bi", "Bim", NULL};

static const struct {
    const char *name;
    const char *meaning;
    const char *formula;
    bool percent;
} well_known[] = {
    {"Ir", "instructions executed", NULL, false},
    {"I1mr", "instruction fetches that missed the first-level cache", NULL, false},
    {"ILmr", "instruction fetches that missed the last-level cache", NULL, false},
    {"Dr", "memory reads", NULL, false},
    {"D1mr", "reads that missed the first-level cache", NULL, false},
    {"DLmr", "reads that missed the last-level cache", NULL, false},
    {"Dw", "memory writes", NULL, false},
    {"D1mw", "writes that missed the first-level cache", NULL, false},
    {"DLmw", "writes that missed the last-level cache", NULL, false},
    {"Bc", "conditional branches", NULL, false},
    {"Bcm", "mispredicted conditional branches", NULL, false},
    {"Bi", "indirect branches", NULL, false},
    {"Bim", "mispredicted indirect branches", NULL, false},
    {"accesses", "memory accesses", "Ir + Dr + Dw", false},
    {"l1_misses", "first-level misses", "I1mr + D1mr + D1mw", false},
    {"ll_misses", "last-level misses", "ILmr + DLmr + DLmw", false},
    {"l1_miss_rate", "first-level misses, in percent of accesses", "100.0 * l1_misses / accesses", true},
    {"ll_miss_rate", "last-level misses, in percent of accesses", "100.0 * ll_misses / accesses", true},
    {"d1_miss_rate", "first-level data misses, in percent of reads and writes",
     "100.0 * (D1mr + D1mw) / (Dr + Dw)", true},
    {"cycles", "estimated cycles", "accesses + 4 * l1_misses + 30 * ll_misses", false},
    {"branches", "branches", "Bc + Bi", false},
    {"branch_misses", "mispredicted branches", "Bcm + Bim", false},
    {"branch_miss_rate", "mispredictions, in percent of branches", "100.0 * branch_misses / branches", true},
};

static void metric_free(void *data) {
    Metric *metric = data;
    g_free(metric->name);
    g_free(metric->meaning);
    g_free(metric->formula);
    g_array_unref(metric->steps);
    g_free(metric);
}

static Metric *metric_new(const char *name, const char *meaning, const char *formula) {
    Metric *metric = g_new0(Metric, 1);
    metric->name = g_strdup(name);
    metric->meaning = g_strdup(meaning);
    metric->formula = g_strdup(formula);
    metric->steps = g_array_new(false, false, sizeof(Step));
    return metric;
}

static void add_event(GPtrArray *metrics, const Event *event) {
    const char *meaning = event->meaning;
    for (size_t i = 0; i < G_N_ELEMENTS(well_known) && !meaning; i++)
        if (!well_known[i].formula && strcmp(well_known[i].name, event->name) == 0)
            meaning = well_known[i].meaning;
    Metric *metric = metric_new(event->name, meaning, NULL);
    Step step = {.operation = 'e', .column = metrics->len, .samples = event->samples};
    g_array_append_val(metric->steps, step);
    metric->per_row = event->per_row;
    metric->additive = !event->per_row;
    g_ptr_array_add(metrics, metric);
}

static bool add_formula(GPtrArray *metrics, const Event *event, bool percent, GError **error) {
    if (metrics_find(metrics, event->name, NULL))
        return REFUSE(error, "%s is already defined; choose another name", event->name);
    Metric *metric = metric_new(event->name, event->meaning, event->formula);
    metric->percent = percent;
    if (!formula_compile(metric, metrics, error)) {
        metric_free(metric);
        return false;
    }
    g_ptr_array_add(metrics, metric);
    return true;
}

static bool add_definition(GPtrArray *metrics, const char *definition, GError **error) {
    g_auto(GStrv) parts = g_strsplit(definition, "=", 2);
    const char *name = parts[0] && parts[1] ? g_strstrip(parts[0]) : "";
    if (!*name || g_ascii_isdigit(*name) || name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")])
        return REFUSE(error, "write NAME=EXPR, with a name of letters, digits and _");
    /* The user's definition takes the place of a formula of the same name. */
    const Metric *earlier = metrics_find(metrics, name, NULL);
    if (earlier && earlier->formula)
        g_ptr_array_remove(metrics, (void *)earlier);
    if (!add_formula(metrics, &(Event){.name = name, .formula = g_strstrip(parts[1])}, false, error))
        return false;
    ((Metric *)metrics->pdata[metrics->len - 1])->by_user = true;
    return true;
}

GPtrArray *metrics_new(const Profiler *profiler, const GPtrArray *definitions, GError **error) {
    g_autoptr(GPtrArray) metrics = g_ptr_array_new_with_free_func(metric_free);
    for (size_t column = 0; column < profiler_width(profiler); column++)
        add_event(metrics, profiler_event(profiler, column));
    /* A formula over events that this profile lacks is not offered. One may name a later one. */
    for (unsigned known = 0; known < metrics->len;) {
        known = metrics->len;
        for (unsigned i = 0; i < profiler->derived->len; i++)
            add_formula(metrics, &g_array_index(profiler->derived, Event, i), false, NULL);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(well_known); i++) {
        Event event = {
            .name = well_known[i].name, .meaning = well_known[i].meaning, .formula = well_known[i].formula};
        if (event.formula)
            add_formula(metrics, &event, well_known[i].percent, NULL);
    }
    for (unsigned i = 0; definitions && i < definitions->len; i++) {
        const char *definition = g_ptr_array_index(definitions, i);
        if (!add_definition(metrics, definition, error)) {
            g_prefix_error(error, "--metric '%.80s': ", definition);
            return NULL;
        }
    }
    return g_steal_pointer(&metrics);
}

char *metrics_names(const GPtrArray *metrics, const char *separator) {
    GString *names = g_string_new(NULL);
    for (unsigned i = 0; i < metrics->len; i++)
        g_string_append_printf(names, "%s%s", i ? separator : "", ((const Metric *)metrics->pdata[i])->name);
    return g_string_free(names, false);
}

const Metric *metrics_find(const GPtrArray *metrics, const char *name, GError **error) {
    const Metric *similar = NULL;
    for (unsigned i = 0; i < metrics->len; i++) {
        const Metric *metric = g_ptr_array_index(metrics, i);
        if (strcmp(metric->name, name) == 0)
            return metric;
        if (!similar && g_ascii_strcasecmp(metric->name, name) == 0)
            similar = metric;
    }
    if (similar || !error)
        return similar;
    g_autofree char *names = metrics_names(metrics, ", ");
    (void)REFUSE(error, "there is no event '%s'; choose from %s", name, names);
    return NULL;
}

static Value event_value(const Step *step, const int64_t *costs) {
    return costs && step->samples && !costs[step->samples] ? NO_VALUE
                                                           : value_count(costs ? costs[step->column] : 0);
}

Value metric_value(const Metric *metric, const int64_t *costs) {
    const Step *steps = (const Step *)(void *)metric->steps->data;
    if (!metric->formula)
        return event_value(steps, costs);
    Value stack[MAX_FORMULA_STEPS];
    size_t depth = 0;
    stack[0] = NO_VALUE;
    for (const Step *step = steps; step < steps + metric->steps->len; step++) {
        if (step->operation == 'e') {
            stack[depth++] = event_value(step, costs);
        } else if (step->operation == 'n') {
            stack[depth++] = step->number;
        } else {
            g_assert(depth >= 2);
            depth--;
            stack[depth - 1] = value_apply(stack[depth - 1], step->operation, stack[depth]);
        }
    }
    return stack[0];
}

bool metric_uses(const Metric *metric, const Profiler *profiler, const char *const *names) {
    for (unsigned i = 0; i < metric->steps->len; i++) {
        const Step *step = &g_array_index(metric->steps, Step, i);
        if (step->operation == 'e' && g_strv_contains(names, profiler_event(profiler, step->column)->name))
            return true;
    }
    return false;
}
