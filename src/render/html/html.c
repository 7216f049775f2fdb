/* Pages that need nothing else: this folder's templates, styles and scripts, with a report as their data. A
 * suite's page has its summary, with each benchmark's page packed inside. */
#include "base/text.h"
#include "render/html/html_data.h"
#include "render/suite.h"

#include <string.h>
#include <zlib.h>

/* The assembler reads the files, so building needs no tool to turn them into C. */
#define PART(file) ".incbin \"src/render/html/" file "\"\n"
#define EMBED(symbol, parts)                                                                                 \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n" parts            \
            ".byte 0\n.popsection");                                                                         \
    extern const char symbol[] /* NOLINT(bugprone-macro-parentheses): it is a name */

EMBED(html_template, PART("head.html") PART("page.html"));
EMBED(html_style, PART("theme.css") PART("parts.css"));
/* These form one module. While it loads, each file uses only those before it. */
EMBED(html_script, PART("data.js") PART("state.js") PART("search.js") PART("figures.js") PART("elements.js")
                       PART("summary.js") PART("histogram.js") PART("columns.js") PART("table.js")
                           PART("trees.js") PART("layouts.js") PART("picture.js") PART("source.js")
                               PART("detail.js") PART("memory.js") PART("main.js"));
EMBED(html_suite_template, PART("head.html") PART("suite.html"));
EMBED(html_suite_style, PART("theme.css") PART("suite.css"));
EMBED(html_suite_script, PART("suite.js"));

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

static void print_text(FILE *out, const char *raw) {
    g_autofree char *printable = text_printable(raw);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    fputs(escaped, out);
}

static void print_link(FILE *out, const SuiteReport *suite, const SuiteRow *row) {
    g_autofree char *page = suite_read_part(suite, row);
    uLongf size = compressBound(row->part_size);
    g_autofree Bytef *packed = g_malloc(size);
    compress2(packed, &size, (const Bytef *)page, strlen(page), Z_BEST_SPEED);
    g_autofree char *encoded = g_base64_encode(packed, size);
    g_autofree char *address = g_uri_escape_string(row->name, "/", false);
    fprintf(out, "<a href=\"#%s\"><template>%s</template>", address, encoded);
    print_text(out, row->name);
    fputs("</a>", out);
}

/* `owner` is the benchmark whose own line this is, or NULL. */
static void print_line(FILE *out, const SuiteReport *suite, const Grid *grid, size_t line,
                       const SuiteRow *owner) {
    const char *tag = line ? "td" : "th";
    fputs("<tr>", out);
    for (size_t column = 0; column < grid->columns->len; column++) {
        const GridCell *cell = grid_cell(grid, line, column);
        GridKind kind = grid_column(grid, column)->kind;
        fprintf(out, "<%s class=\"%s %s\">", tag,
                kind == GRID_NUMBERS        ? "number"
                : kind == GRID_CODE && line ? "code"
                                            : "",
                cell->tone <= TONE_STRONG ? "" : html_tones[cell->tone]);
        if (column == 0 && owner && owner->part_size)
            print_link(out, suite, owner);
        else
            print_text(out, cell->text);
        fprintf(out, "</%s>", tag);
    }
    for (unsigned i = 0; owner && !owner->excesses->len && i < owner->reasons->len; i++) {
        fprintf(out, "</tr><tr><td colspan=\"%u\" class=\"faint\">", grid->columns->len);
        print_text(out, owner->reasons->pdata[i]);
        fputs("</td>", out);
    }
    fputs("</tr>\n", out);
}

static void print_summary(FILE *out, const SuiteReport *suite) {
    g_autofree char *headline = suite_headline(suite);
    g_autoptr(GPtrArray) rows = suite_ranked_rows(suite);
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    g_autoptr(Grid) grid = suite_grid(suite, rows, true, owners);
    fprintf(out, "<main>\n<p class=\"strong %s\">%s</p>\n<div class=\"panel\"><table>\n<thead>",
            suite_report_status(suite) ? "bad" : "good", headline);
    print_line(out, suite, grid, 0, NULL);
    /* Each benchmark's lines form one body, which the filter shows or hides whole. */
    for (unsigned i = 0; i < owners->len; i++) {
        fputs(owners->pdata[i] ? "<tbody>" : "", out);
        print_line(out, suite, grid, i + 1, owners->pdata[i]);
    }
    fputs("</table></div>\n", out);
    for (unsigned i = 0; i < suite->notes->len; i++) {
        fputs("<p class=\"faint\">Note: ", out);
        print_text(out, suite->notes->pdata[i]);
        fputs("</p>\n", out);
    }
    fputs("</main>", out);
}

/* A profile's page inside a suite's is held to the suite's policy too, so that also allows `inner`. */
static char *sources_of(const char *own, const char *inner) {
    g_autofree char *first = hash_of(own);
    g_autofree char *second = inner ? hash_of(inner) : NULL;
    return g_strconcat("'sha256-", first, "'", inner ? " 'sha256-" : NULL, second, "'", NULL);
}

/* Writes the page of a report, or else that of a suite. */
static void write_page(FILE *out, const char *title, const Report *report, const SuiteReport *suite) {
    const char *style = suite ? html_suite_style : html_style;
    const char *script = suite ? html_suite_script : html_script;
    g_autofree char *styles = sources_of(style, suite ? html_style : NULL);
    g_autofree char *scripts = sources_of(script, suite ? html_script : NULL);
    const char *const slots[][2] = {
        {"version", CPROF_VERSION},  {"style", style},
        {"script", script},          {"style-sources", styles},
        {"script-sources", scripts}, {"frames", suite ? "frame-src blob:; " : ""}};
    /* In a template, every second part is the name of a slot. */
    g_auto(GStrv) parts = g_strsplit(suite ? html_suite_template : html_template, "@@", -1);
    for (size_t i = 0; parts[i]; i++) {
        if (i % 2 == 0) {
            fputs(parts[i], out);
        } else if (strcmp(parts[i], "title") == 0) {
            print_text(out, title);
        } else if (strcmp(parts[i], "data") == 0 && suite) {
            print_summary(out, suite);
        } else if (strcmp(parts[i], "data") == 0) {
            json_auto_t *data = html_data(report);
            json_dump_callback(data, print_json, out, JSON_FLAGS | JSON_COMPACT);
        }
        for (size_t slot = 0; i % 2 && slot < G_N_ELEMENTS(slots); slot++)
            if (strcmp(parts[i], slots[slot][0]) == 0)
                fputs(slots[slot][1], out);
    }
}

void html_write(FILE *out, const Report *report) {
    write_page(out, report->title ? report->title : "Profile", report, NULL);
}

void suite_write_html(FILE *out, const SuiteReport *suite) {
    write_page(out, suite->title ? suite->title : "Suite", NULL, suite);
}
