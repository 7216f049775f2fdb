/* What comes before and after a report's rows, for the formats that people read. */
#ifndef CPROF_RENDER_SUMMARY_H
#define CPROF_RENDER_SUMMARY_H

#include "render/grid.h"
#include "render/report.h"

/* Pairs of a caption and its text, with no headings: the status if it is not plain success, and the totals
 * that have no grid. The report's titles are left to the caller. */
Grid *summary_facts(const Report *report);

/* These give NULL where the report has no such part. */

/* A diff's totals, or else the cache simulation's accesses and misses. */
Grid *summary_totals(const Report *report);
Grid *summary_limits(const Report *report);
/* The functions that account for the limits that were exceeded. */
Grid *summary_culprits(const Report *report);
Grid *summary_variation(const Report *report);

/* One sentence on a limit that was exceeded. */
char *verdict_describe(const Verdict *verdict, const Profiler *profiler);

#endif
