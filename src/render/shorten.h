/* Fits names into a width by giving up what tells least first. */
#ifndef CPROF_RENDER_SHORTEN_H
#define CPROF_RENDER_SHORTEN_H

#include <glib.h>

/* The width for a function that is blamed for a limit, even in a log. A template's name can fill a screen. */
enum { LONGEST_CULPRIT = 50 };

/* Both give a printable copy of at most `width` columns. */

/* Drops hashes, template arguments from the inside out, parameters, namespaces and folders, in that order. */
char *shorten_name(const char *name, size_t width);
char *shorten_end(const char *raw, size_t width);

#endif
