#include "render/figure.h"

#include "base/text.h"

#include <math.h>

static void append_digits(GString *out, uint64_t number, bool grouped) {
    char digits[32];
    char *at = digits + sizeof digits;
    for (int count = 0; count == 0 || number; count++, number /= 10) {
        if (grouped && count && count % 3 == 0)
            *--at = ',';
        *--at = (char)('0' + number % 10);
    }
    text_append_bytes(out, at, (size_t)(digits + sizeof digits - at));
}

static void append_scaled(GString *out, double size, const char *const *units) {
    for (; size >= 999.5 && units[1]; units++)
        size /= 1000;
    g_string_append_printf(out, "%.*f%s", size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2, size, *units);
}

static void append_size(GString *out, Value value, Style style, bool brief) {
    static const char *const counts[] = {"", "k", "M", "G", "T", "P", "E", NULL};
    static const char *const times[] = {" ns", " µs", " ms", " s", NULL};
    double size = fabs(value_as_real(value));
    if (style == STYLE_SHARE || style == STYLE_RATE) {
        g_string_append_printf(out, "%.*f%%", style == STYLE_SHARE ? 1 : 2, size);
    } else if (brief && size >= 1000) {
        append_scaled(out, size, style == STYLE_TIME ? times : counts);
    } else if (value.kind == VALUE_COUNT) {
        append_digits(out, value.count < 0 ? 0 - (uint64_t)value.count : (uint64_t)value.count,
                      style != STYLE_EXACT);
        g_string_append(out, brief && style == STYLE_TIME ? times[0] : "");
    } else if (style == STYLE_EXACT || size >= 1e15 || (size > 0 && size < 0.1)) {
        g_string_append_printf(out, "%.*g", style == STYLE_EXACT ? 15 : 3, size);
    } else {
        uint64_t hundredths = (uint64_t)llround(size * 100);
        append_digits(out, hundredths / 100, true);
        g_string_append_printf(out, ".%02u", (unsigned)(hundredths % 100));
    }
}

void figure_append(GString *out, Value value, Style style, unsigned flags) {
    if (value.kind == VALUE_COUNT && value.count >= 0 && style == STYLE_EXACT && !flags) {
        append_digits(out, (uint64_t)value.count, false);
        return;
    }
    if (!value_known(value))
        return;
    if (style == STYLE_FLAG) {
        text_append(out, value.count ? "true" : "false");
        return;
    }
    if (style == STYLE_ADDRESS) {
        text_append(out, "0x");
        text_append_hex(out, (uint64_t)value.count);
        return;
    }
    if (value_as_real(value) < 0 || (flags & FIGURE_SIGNED && value_as_real(value) > 0))
        g_string_append_c(out, value_as_real(value) < 0 ? '-' : '+');
    append_size(out, value, style, flags & FIGURE_BRIEF && style != STYLE_EXACT);
}

char *figure_text(Value value, Style style, unsigned flags) {
    GString *out = g_string_new(NULL);
    figure_append(out, value, style, flags);
    return g_string_free(out, false);
}

Style figure_style(const Metric *metric, const Profiler *profiler) {
    if (profiler->kind == PROFILER_REGIONS && !metric->formula && g_strcmp0(metric->unit, "ns") == 0)
        return STYLE_TIME;
    return metric->percent ? STYLE_RATE : STYLE_COUNT;
}
