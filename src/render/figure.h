/* Numbers as text, the same in every locale. */
#ifndef CPROF_RENDER_FIGURE_H
#define CPROF_RENDER_FIGURE_H

#include "model/metric.h"

typedef enum {
    STYLE_EXACT,   /* 1234567, for machines */
    STYLE_COUNT,   /* 1,234,567, or briefly 1.23M */
    STYLE_TIME,    /* nanoseconds as a count, or briefly 1.23 ms */
    STYLE_SHARE,   /* 12.3% */
    STYLE_RATE,    /* 12.34% */
    STYLE_ADDRESS, /* 0x12ab */
    STYLE_FLAG,    /* true or false */
    STYLE_TEXT,
} Style;

typedef enum { FIGURE_SIGNED = 1 << 0, FIGURE_BRIEF = 1 << 1 } FigureFlag;

/* Appends nothing for a value that is not known. */
void figure_append(GString *out, Value value, Style style, unsigned flags);
char *figure_text(Value value, Style style, unsigned flags);

/* The style in which people read a metric. */
Style figure_style(const Metric *metric, const Profiler *profiler);

#endif
