/* A report as the JSON that the page's script reads; data.js is the other end. */
#ifndef CPROF_RENDER_HTML_HTML_DATA_H
#define CPROF_RENDER_HTML_HTML_DATA_H

#include "render/json.h"
#include "render/report.h"

json_t *html_data(const Report *report);

/* The style sheet's class for each Tone. */
extern const char *const html_tones[];

#endif
