/* --list-events. `metrics` is a list of Metric. */
#ifndef CPROF_RENDER_EVENTS_H
#define CPROF_RENDER_EVENTS_H

#include "render/layout.h"

void events_write_table(const Page *page, const GPtrArray *metrics);
void events_write_json(FILE *out, const GPtrArray *metrics);

#endif
