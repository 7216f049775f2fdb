#include "read/number.h"

#include "base/error.h"

#include <string.h>

const char *number_scan_checked(const char *at, uint64_t *value) {
    bool hex = at[0] == '0' && at[1] == 'x';
    const char *start = hex ? at + 2 : at;
    *value = 0;
    for (at = start; hex ? g_ascii_isxdigit(*at) : g_ascii_isdigit(*at); at++)
        if (__builtin_mul_overflow(*value, hex ? 16 : 10, value) ||
            __builtin_add_overflow(*value, g_ascii_xdigit_value(*at), value))
            return NULL;
    return at > start ? at : NULL;
}

bool number_refuse(const char *at, const char *what, GError **error) {
    size_t length = 0;
    bool numeric = g_ascii_isdigit(at[*at == '-' || *at == '+']);
    for (; length < 40 && !is_blank(at[length]) && !is_line_end(at[length]); length++)
        numeric &= g_ascii_isxdigit(at[length]) || strchr("+-x", at[length]);
    if (length == 0)
        return REFUSE(error, "a %s is missing", what);
    if (numeric && length > 16)
        return REFUSE(error, "the %s %.*s overflows 64 bits", what, (int)length, at);
    return REFUSE(error, "'%.*s' is not a %s", (int)length, at, what);
}
