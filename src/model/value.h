/* Arithmetic on costs. Counts stay exact; a division or a fraction gives a real number. */
#ifndef CPROF_MODEL_VALUE_H
#define CPROF_MODEL_VALUE_H

#include <stdbool.h>
#include <stdint.h>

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

#endif
