/* Prints text in aligned columns, within a terminal's width where there is one. */
#ifndef CPROF_RENDER_LAYOUT_H
#define CPROF_RENDER_LAYOUT_H

#include "render/grid.h"

#include <stdio.h>

typedef struct {
    FILE *out;
    size_t width; /* 0 shortens nothing */
    bool color;
} Page;

/* To fit, it shortens names, then counts, and then leaves out spare columns and says so. */
void layout_grid(const Page *page, const Grid *grid);

/* A caption in a margin, and printable text beside it that wraps at words. */
void layout_paragraph(const Page *page, const GridCell *caption, size_t margin, const char *text, Tone tone);

#endif
