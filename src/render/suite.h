/* The report of a suite. Each benchmark's own report is written as it is judged and kept in a temporary file,
 * so that memory holds only a row for each. */
#ifndef CPROF_RENDER_SUITE_H
#define CPROF_RENDER_SUITE_H

#include "render/report.h"

/* What became of a benchmark, apart from its exit status. */
typedef enum {
    OUTCOME_NOT_RUN,
    OUTCOME_VANISHED,
    OUTCOME_NEW,
    OUTCOME_PASSED,
    OUTCOME_MEASURED
} SuiteOutcome;

typedef struct {
    char *name;
    SuiteOutcome outcome;
    int status;         /* as for the benchmark alone */
    GPtrArray *reasons; /* the sentences that explain the status */
    GPtrArray *notes;   /* other sentences about it */

    char *event; /* of the totals; NULL if there is no new profile */
    Value old;
    Value now;
    Style style;
    GArray *excesses; /* the limits that it exceeded, and the functions that account for them */

    off_t part_start; /* of its own report, in the temporary file */
    size_t part_size;
} SuiteRow;

struct SuiteReport {
    const Format *format;
    const char *title; /* may be NULL */
    bool is_diff;
    bool all_details; /* a table or Markdown shows the rows of every benchmark */
    size_t width;     /* as in Report */
    bool color;
    GPtrArray *rows; /* of SuiteRow, in the file's order */
    GPtrArray *notes;
    GStringChunk *texts; /* of the excesses */
    FILE *parts;
};

SuiteReport *suite_report_new(const Format *format, GError **error);
void suite_report_free(SuiteReport *suite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SuiteReport, suite_report_free)

SuiteRow *suite_report_add(SuiteReport *suite, const char *name);

/* Takes what the suite shows from the benchmark's own report. `why` is the gate's sentence, or NULL. */
void suite_row_fill(SuiteReport *suite, SuiteRow *row, const Report *report, const char *why);
void suite_row_fail(SuiteRow *row, int status, const char *reason);

/* In lower case, as JSON and CSV have it. */
const char *suite_row_verdict(const SuiteRow *row);

/* The gravest of the benchmarks' statuses: 2, then 3, then 4, then 1. */
int suite_report_status(const SuiteReport *suite);

/* Fails if the temporary file could not take every part. */
bool suite_report_check(const SuiteReport *suite, GError **error);

/* For the formats in other files. */

/* One line on the whole suite, such as "12 benchmarks: 2 exceeded, 10 passed". */
char *suite_headline(const SuiteReport *suite);
/* The rows, gravest first. The caller frees the list. */
GPtrArray *suite_ranked_rows(const SuiteReport *suite);
/* A line for each of the `rows`; with `excesses`, followed by the lines that account for it. `owners` may be
 * NULL, or gets for each line after the headings its SuiteRow, or NULL for such a further line. */
Grid *suite_grid(const SuiteReport *suite, const GPtrArray *rows, bool excesses, GPtrArray *owners);
/* The benchmark's own report; empty if it has none. */
char *suite_read_part(const SuiteReport *suite, const SuiteRow *row);

#endif
