#include "model/value.h"

#include <math.h>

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
        return (left.count > right.count) - (left.count < right.count);
    if (!value_known(left) || !value_known(right))
        return value_known(left) - value_known(right);
    double a = value_as_real(left);
    double b = value_as_real(right);
    return (a > b) - (a < b);
}

/* The known values of one metric are all counts or all reals, and the bits of a positive double have the
 * order of its value. */
uint64_t value_size(Value value) {
    Value size = value_magnitude(value);
    return value_known(size)             ? 1 + ((uint64_t)size.count & INT64_MAX)
           : size.kind == VALUE_OVERFLOW ? UINT64_MAX
                                         : 0;
}
