/* One page that needs nothing else: this folder's template, styles and scripts, with the report as their
 * data. */
#include "base/text.h"
#include "render/html/html_data.h"
#include "render/html/template.h"

#include <string.h>

EMBED(html_template, PART("page.html"));
EMBED(html_style, PART("theme.css") PART("parts.css"));
/* These form one module. While it loads, each file uses only those before it. */
EMBED(html_script, PART("data.js") PART("state.js") PART("search.js") PART("figures.js") PART("elements.js")
                       PART("summary.js") PART("histogram.js") PART("columns.js") PART("table.js")
                           PART("trees.js") PART("layouts.js") PART("picture.js") PART("source.js")
                               PART("detail.js") PART("memory.js") PART("main.js"));

/* The page's policy lets only text with this hash run, so not even a flaw in escaping could add a script. */
static char *hash_of(const char *text) {
    guint8 digest[32];
    gsize length = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &length);
    return g_base64_encode(digest, length);
}

/* Within a script element only "<" can begin markup, and in JSON it occurs only within strings. */
static int print_json(const char *text, size_t size, void *out) {
    for (const char *end = text + size; text < end;) {
        const char *bracket = memchr(text, '<', (size_t)(end - text));
        fwrite(text, 1, (size_t)((bracket ? bracket : end) - text), out);
        if (!bracket)
            break;
        fputs("\\u003c", out);
        text = bracket + 1;
    }
    return 0;
}

void html_fill(FILE *out, const HtmlTemplate *page, const char *title,
               void (*print_data)(FILE *out, const void *data), const void *data) {
    g_autofree char *printable = text_printable(title);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    g_autofree char *style_hash = hash_of(page->style);
    g_autofree char *script_hash = hash_of(page->script);
    /* A profile's page inside a suite's is held to the suite's policy as well as its own. */
    g_autofree char *profile_style_hash = hash_of(html_style);
    g_autofree char *profile_script_hash = hash_of(html_script);
    const char *const slots[][2] = {{"title", escaped},
                                    {"version", CPROF_VERSION},
                                    {"style", page->style},
                                    {"script", page->script},
                                    {"style-hash", style_hash},
                                    {"script-hash", script_hash},
                                    {"profile-style-hash", profile_style_hash},
                                    {"profile-script-hash", profile_script_hash}};
    /* In the template, every second part is the name of a slot. */
    g_auto(GStrv) parts = g_strsplit(page->markup, "@@", -1);
    for (size_t i = 0; parts[i]; i++) {
        if (i % 2 == 0)
            fputs(parts[i], out);
        else if (strcmp(parts[i], "data") == 0)
            print_data(out, data);
        for (size_t slot = 0; i % 2 && slot < G_N_ELEMENTS(slots); slot++)
            if (strcmp(parts[i], slots[slot][0]) == 0)
                fputs(slots[slot][1], out);
    }
}

static void print_report(FILE *out, const void *report) {
    json_auto_t *data = html_data(report);
    json_dump_callback(data, print_json, out, JSON_FLAGS | JSON_COMPACT);
}

void html_write(FILE *out, const Report *report) {
    html_fill(out, &(HtmlTemplate){html_template, html_style, html_script},
              report->title ? report->title : "Profile", print_report, report);
}
