/* The form in which the page gets its bulk: tables stored by column, and each name stored once.
 *
 * A column is one JSON string of numbers, each followed by a comma; an unknown one is empty. JSON's own
 * numbers would lose counts beyond 2^53, and this way the page parses only the columns that it shows. */
#ifndef CPROF_RENDER_HTML_HTML_TABLE_H
#define CPROF_RENDER_HTML_HTML_TABLE_H

#include "render/json.h"
#include "render/report.h"
#include "render/shorten.h"

typedef struct {
    Tally keys;      /* a name, and whether it is that of an inlined function */
    json_t *texts;   /* printable; number 0 is the unknown name */
    json_t *briefs;  /* a short form of each, or null where the text is short enough */
    json_t *inlined; /* the numbers that name inlined functions */
} HtmlNames;

void html_names_init(HtmlNames *names);
void html_names_clear(HtmlNames *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HtmlNames, html_names_clear)

/* The number of an interned name or path, which may be NULL. */
int64_t html_name(HtmlNames *names, const char *name);
/* The same for a function. Its inlined copies have a number of their own. */
int64_t html_function(HtmlNames *names, const char *name, uint64_t form);

/* `raw` made printable, or null. */
json_t *html_text(const char *raw);

typedef enum { HTML_SELF = 1 << 0, HTML_INCLUSIVE = 1 << 1, HTML_CALLS = 1 << 2 } HtmlFigure;

typedef struct HtmlTable HtmlTable;

/* It has a column for each of the NULL-terminated `fields`, and for each HtmlFigure in `figures`:
 * self[side][measure], inclusive[side][measure] and calls[side]. */
HtmlTable *html_table_new(const View *view, const char *const *fields, unsigned figures);
void html_table_add(HtmlTable *table, const int64_t *fields, const Row *row);
/* Frees the table. */
json_t *html_table_finish(HtmlTable *table);

#endif
