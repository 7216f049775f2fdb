/* The pieces of Markdown, for a suite's report. They take printable text. */
#ifndef CPROF_RENDER_MARKDOWN_H
#define CPROF_RENDER_MARKDOWN_H

#include "render/grid.h"

void markdown_print_code(FILE *out, const char *text);
void markdown_print_prose(FILE *out, const char *text);
void markdown_print_grid(FILE *out, const Grid *grid);

#endif
