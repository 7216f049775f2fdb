/* Everything that a format may show, and the table of formats. */
#ifndef CPROF_RENDER_REPORT_H
#define CPROF_RENDER_REPORT_H

#include "render/grid.h"
#include "view/limit.h"
#include "view/source.h"
#include "view/variation.h"

#include <stdio.h>

typedef struct {
    const View *view;
    const View *data;           /* by data, for a format that uses DETAIL_DATA beside its rows; may be NULL */
    const char *title;          /* the command, or for a shared format the program's name alone */
    const char *old_title;      /* the same for the old side of a diff */
    const GArray *notes;        /* of Note */
    const GArray *verdicts;     /* of Verdict */
    const Variation *variation; /* NULL for a single run */
    Sources *sources;
    size_t width; /* of the terminal that it must fit; 0 for a file or pipe */
    bool color;
} Report;

static inline const Profiler *report_profiler(const Report *report) {
    return report->view->profilers[SIDE_NOW];
}

typedef enum {
    FORMAT_SHORT = 1 << 0,  /* for people: 20 rows unless asked, and in a diff only those that changed */
    FORMAT_SHARED = 1 << 1, /* passed on to others, so it holds no arguments and no arbitrary local files */
    FORMAT_NOTES = 1 << 2,  /* it carries the notes; for others they go to standard error */
    FORMAT_FUNCTIONS = 1 << 3, /* it draws whole functions, and has no other view */
    FORMAT_TOTALS = 1 << 4,    /* it has no rows, other than regions */
    FORMAT_NO_DIFF = 1 << 5,
    FORMAT_NO_REGIONS = 1 << 6,
    FORMAT_SUMS = 1 << 7,          /* it draws the one event that is sorted by, which must add up */
    FORMAT_SPELLS_STACKS = 1 << 8, /* each stack in full, so its size grows with the square of their depth */
} FormatTrait;

typedef struct SuiteReport SuiteReport;

/* The caller checks the stream for errors. */
typedef void ReportWriter(FILE *out, const Report *report);
typedef void SuiteWriter(FILE *out, const SuiteReport *suite);

typedef struct {
    const char *name;
    ReportWriter *write;
    SuiteWriter *write_suite;
    unsigned traits;
    unsigned needs;   /* Detail without which it is refused */
    unsigned records; /* Detail that a run records for it, unless the chosen engine cannot */
    unsigned uses;    /* Detail that it shows where the profile has it */
} Format;

/* Ends with a row that has no name. The first is the default. */
extern const Format formats[];

ReportWriter table_write, json_write, csv_write, markdown_write, html_write, dot_write, folded_write,
    bencher_write, github_benchmark_write;
SuiteWriter suite_write_table, suite_write_json, suite_write_csv, suite_write_markdown, suite_write_html,
    suite_write_folded, suite_write_figures, suite_write_in_turn;

/* --list-events. `metrics` is a list of Metric. */
void events_write_table(const Page *page, const GPtrArray *metrics);
void events_write_json(FILE *out, const GPtrArray *metrics);

#endif
