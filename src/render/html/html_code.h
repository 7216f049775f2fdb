/* What the page shows of a chosen function: its calls and its lines. Functions are numbered as the view's
 * rows, and one that is not among them as -1. */
#ifndef CPROF_RENDER_HTML_HTML_CODE_H
#define CPROF_RENDER_HTML_HTML_CODE_H

#include "render/html/html_table.h"

/* Adds "links" to `page`: the calls to and from each row. */
void html_add_links(json_t *page, const View *view, HtmlNames *names);

/* Adds "lines", the costs of each row's lines and of the calls made from them, and "sources", the text of
 * just those lines and their neighbours. Lines move between builds, so a diff has the new side's alone. */
void html_add_lines(json_t *page, const View *view, Sources *loader, HtmlNames *names);

#endif
