#include "model/metric.h"

#include "base/error.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum { MAX_FORMULA_STEPS = 1024, MAX_FORMULA_DEPTH = 64 };

static Value real(double number) {
    return (Value){.kind = isfinite(number) ? VALUE_REAL : VALUE_OVERFLOW, .real = number};
}

double value_as_real(Value value) {
    return value.kind == VALUE_COUNT ? (double)value.count : value.kind == VALUE_REAL ? value.real : 0;
}

Value value_apply(Value left, char operation, Value right) {
    if (!value_known(left))
        return left;
    if (!value_known(right))
        return right;
    if (left.kind == VALUE_COUNT && right.kind == VALUE_COUNT && operation != '/') {
        int64_t count;
        bool overflow = operation == '+'   ? __builtin_add_overflow(left.count, right.count, &count)
                        : operation == '-' ? __builtin_sub_overflow(left.count, right.count, &count)
                                           : __builtin_mul_overflow(left.count, right.count, &count);
        return overflow ? (Value){.kind = VALUE_OVERFLOW} : value_count(count);
    }
    double a = value_as_real(left);
    double b = value_as_real(right);
    if (operation == '/')
        return b == 0 ? NO_VALUE : real(a / b);
    return real(operation == '+' ? a + b : operation == '-' ? a - b : a * b);
}

Value value_magnitude(Value value) {
    return value_as_real(value) < 0 ? value_apply(value_count(0), '-', value) : value;
}

Value value_percent(Value part, Value whole) {
    return value_apply(value_apply(part, '*', real(100)), '/', value_magnitude(whole));
}

int value_compare(Value left, Value right) {
    if (left.kind == VALUE_COUNT && right.kind == VALUE_COUNT)
        return COMPARE(left.count, right.count);
    if (!value_known(left) || !value_known(right))
        return value_known(left) - value_known(right);
    return COMPARE(value_as_real(left), value_as_real(right));
}

/* The known values of one metric are all counts or all reals, and the bits of a positive double have the
 * order of its value. */
uint64_t value_size(Value value) {
    Value size = value_magnitude(value);
    return value_known(size)             ? 1 + ((uint64_t)size.count & INT64_MAX)
           : size.kind == VALUE_OVERFLOW ? UINT64_MAX
                                         : 0;
}

/* How a term grows with the costs. Only a linear formula adds up over rows. */
typedef enum { CONSTANT, LINEAR, OTHER } Growth;

typedef struct {
    Metric *metric;
    const GPtrArray *known;
    const char *at;
    int depth;
    GError **error;
} Parser;

static bool parse_sum(Parser *parser, Growth *growth);

static char next_token(Parser *parser) {
    while (g_ascii_isspace(*parser->at))
        parser->at++;
    return *parser->at;
}

static bool expected(Parser *parser, const char *what) {
    return *parser->at ? REFUSE(parser->error, "expected %s at '%.40s'", what, parser->at)
                       : REFUSE(parser->error, "expected %s at the end", what);
}

static bool emit(Parser *parser, const Step *steps, unsigned count) {
    if (parser->metric->steps->len + count > MAX_FORMULA_STEPS)
        return REFUSE(parser->error, "it has more than %d terms and operators", MAX_FORMULA_STEPS);
    g_array_append_vals(parser->metric->steps, steps, count);
    return true;
}

static bool is_word(char c) {
    return g_ascii_isalnum(c) || c == '_';
}

static bool parse_number(Parser *parser) {
    char *whole_end;
    char *real_end;
    double real = g_ascii_strtod(parser->at, &real_end);
    bool hex = g_ascii_strncasecmp(parser->at, "0x", 2) == 0;
    errno = 0;
    int64_t count = g_ascii_strtoll(parser->at, &whole_end, hex ? 16 : 10);
    bool whole = whole_end == real_end;
    if (real_end == parser->at || (whole && errno) || real > G_MAXDOUBLE)
        return expected(parser, "a number that fits 64 bits");
    parser->at = real_end;
    Value number = whole ? value_count(count) : (Value){.kind = VALUE_REAL, .real = real};
    return emit(parser, &(Step){.operation = 'n', .number = number}, 1);
}

/* Event names may hold any character, as in Time_(10ns) or cpu-clock, so the longest known one wins. */
static bool parse_name(Parser *parser, Growth *growth) {
    size_t longest = 0;
    FOR_EACH_POINTER (const Metric, metric, parser->known) {
        const char *name = metric->name;
        size_t length = strlen(name);
        if (length > longest && g_ascii_strncasecmp(parser->at, name, length) == 0 &&
            !is_word(parser->at[length]))
            longest = length;
    }
    size_t length = longest;
    while (!longest && is_word(parser->at[length]))
        length++;
    if (!length)
        return expected(parser, "an event or a number");
    g_autofree char *name = g_strndup(parser->at, length);
    const Metric *named = metrics_find(parser->known, name, parser->error);
    if (!named)
        return false;
    parser->at += length;
    parser->metric->per_row |= named->per_row;
    parser->metric->traits |= named->traits;
    *growth = named->additive ? LINEAR : OTHER;
    return emit(parser, (const Step *)(void *)named->steps->data, named->steps->len);
}

// NOLINTBEGIN(misc-no-recursion): the depth is bounded
static bool parse_factor(Parser *parser, Growth *growth) {
    char token = next_token(parser);
    if (g_ascii_isdigit(token) || token == '.') {
        *growth = CONSTANT;
        return parse_number(parser);
    }
    if (token != '(' && token != '-')
        return parse_name(parser, growth);
    if (++parser->depth > MAX_FORMULA_DEPTH)
        return REFUSE(parser->error, "it nests deeper than %d", MAX_FORMULA_DEPTH);
    parser->at++;
    if (token == '-') {
        const Step negate[] = {{.operation = 'n', .number = value_count(-1)}, {.operation = '*'}};
        if (!parse_factor(parser, growth) || !emit(parser, negate, G_N_ELEMENTS(negate)))
            return false;
    } else {
        if (!parse_sum(parser, growth))
            return false;
        if (next_token(parser) != ')')
            return expected(parser, "')'");
        parser->at++;
    }
    parser->depth--;
    return true;
}

static bool parse_product(Parser *parser, Growth *growth) {
    if (!parse_factor(parser, growth))
        return false;
    for (;;) {
        char token = next_token(parser);
        /* A profile's `event:` line may write 2 * B as 2 B. */
        bool implied = *growth == CONSTANT && g_ascii_isalpha(token);
        if (token != '*' && token != '/' && !implied)
            return true;
        parser->at += !implied;
        Growth right = OTHER;
        if (!parse_factor(parser, &right) || !emit(parser, &(Step){.operation = token == '/' ? '/' : '*'}, 1))
            return false;
        if (right != CONSTANT)
            *growth = token != '/' && *growth == CONSTANT ? right : OTHER;
    }
}

static bool parse_sum(Parser *parser, Growth *growth) {
    if (!parse_product(parser, growth))
        return false;
    for (char token; (token = next_token(parser)) == '+' || token == '-';) {
        parser->at++;
        Growth right = OTHER;
        if (!parse_product(parser, &right) || !emit(parser, &(Step){.operation = token}, 1))
            return false;
        if (right != *growth)
            *growth = OTHER;
    }
    return true;
}
// NOLINTEND(misc-no-recursion)

/* Fills the steps and properties of `metric` from its formula. Metrics that it names are copied in, so
 * evaluation never recurses. */
static bool formula_compile(Metric *metric, const GPtrArray *known, GError **error) {
    Parser parser = {.metric = metric, .known = known, .at = metric->formula, .error = error};
    Growth growth = OTHER;
    if (!parse_sum(&parser, &growth))
        return false;
    metric->additive = growth == LINEAR;
    return !next_token(&parser) || expected(&parser, "an operator");
}

static void metric_free(void *data) {
    Metric *metric = data;
    g_free(metric->name);
    g_free(metric->meaning);
    g_free(metric->formula);
    g_array_unref(metric->steps);
    g_free(metric);
}

static Metric *metric_new(const Event *event) {
    Event described = event_describe(*event);
    Metric *metric = g_new0(Metric, 1);
    metric->name = g_strdup(event->name);
    metric->meaning = g_strdup(described.meaning);
    metric->formula = g_strdup(event->formula);
    metric->unit = described.unit;
    metric->caption = described.caption;
    metric->traits = described.traits;
    metric->priority = described.priority;
    metric->steps = g_array_new(false, false, sizeof(Step));
    return metric;
}

static void add_event(GPtrArray *metrics, const Event *event) {
    Metric *metric = metric_new(event);
    Step step = {.operation = 'e', .column = metrics->len, .samples = event->samples};
    g_array_append_val(metric->steps, step);
    metric->per_row = event->per_row;
    metric->additive = !event->per_row;
    g_ptr_array_add(metrics, metric);
}

static bool add_formula(GPtrArray *metrics, const Event *event, bool built_in, GError **error) {
    if (metrics_find(metrics, event->name, NULL))
        return REFUSE(error, "%s is already defined; choose another name", event->name);
    Metric *metric = metric_new(event);
    metric->percent = built_in && g_strcmp0(metric->unit, "%") == 0;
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
    for (const Event *event = known_events; event->name; event++)
        if (event->formula)
            add_formula(metrics, event, true, NULL);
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
    FOR_EACH_POINTER (const Metric, metric, metrics) {
        if (strcmp(metric->name, name) == 0)
            return metric;
        if (!similar && g_ascii_strcasecmp(metric->name, name) == 0)
            similar = metric;
    }
    if (similar || !error)
        return similar;
    g_autofree char *names = metrics_names(metrics, ", ");
    return REFUSE_NULL(error, "there is no event '%s'; choose from %s", name, names);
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
