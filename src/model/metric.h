/* Everything that can be sorted by, shown or limited: a profile's events, and formulas over them. A formula
 * has numbers, names of earlier metrics, + - * / and brackets. */
#ifndef CPROF_MODEL_METRIC_H
#define CPROF_MODEL_METRIC_H

#include "model/profiler.h"

/* Counts stay exact; a division or a fraction gives a real number. */
typedef enum {
    VALUE_NONE, /* unknown, or a division by zero */
    VALUE_COUNT,
    VALUE_REAL,
    VALUE_OVERFLOW,
} ValueKind;

typedef struct {
    ValueKind kind;
    union {
        int64_t count;
        double real;
    };
} Value;

#define NO_VALUE ((Value){.kind = VALUE_NONE})

static inline Value value_count(int64_t count) {
    return (Value){.kind = VALUE_COUNT, .count = count};
}

static inline bool value_known(Value value) {
    return value.kind == VALUE_COUNT || value.kind == VALUE_REAL;
}

/* Zero for what is not known. */
double value_as_real(Value value);

/* `operation` is one of + - * /. An operand that is not known is passed on. */
Value value_apply(Value left, char operation, Value right);
Value value_magnitude(Value value);

/* 100 * part / |whole|. */
Value value_percent(Value part, Value whole);

/* As strcmp; what is not known comes below every number. */
int value_compare(Value left, Value right);

/* A key that ranks the values of one metric without their sign: an overflow highest, and no value lowest. */
uint64_t value_size(Value value);

typedef struct {
    char operation; /* + - * /, or 'e' to push an event and 'n' a number */
    size_t column;
    size_t samples; /* of the event */
    Value number;
} Step;

typedef struct {
    char *name;
    char *meaning;    /* may be NULL */
    char *formula;    /* NULL for a recorded event */
    const char *unit; /* may be NULL, as may `caption` */
    const char *caption;
    unsigned traits;   /* the EventTraits of all the events that it uses */
    unsigned priority; /* as in Event */
    GArray *steps;     /* of Step, in postfix order */
    bool additive;     /* rows add up to the total, so shares of it make sense */
    bool per_row;      /* it has no value for a sum of rows */
    bool percent;
    bool by_user;
} Metric;

/* A list of Metric: the profile's events in column order, then its own formulas, the built-in ones that it
 * supports, and the user's `definitions`, each NAME=EXPR. `definitions` may be NULL. */
GPtrArray *metrics_new(const Profiler *profiler, const GPtrArray *definitions, GError **error);

/* Names ignore case. With an `error`, an unknown name is refused with the known ones. */
const Metric *metrics_find(const GPtrArray *metrics, const char *name, GError **error);

char *metrics_names(const GPtrArray *metrics, const char *separator);

/* NULL costs count as zeros. */
Value metric_value(const Metric *metric, const int64_t *costs);

#endif
