/* A suite as one page: its summary, with each benchmark's ordinary page packed inside. */
#include "base/text.h"
#include "render/html/template.h"
#include "render/suite.h"

#include <zlib.h>

EMBED(html_suite_template, PART("suite.html"));
EMBED(html_suite_style, PART("theme.css") PART("suite.css"));
EMBED(html_suite_script, PART("suite.js"));

static const char *const tone_classes[] = {[TONE_PLAIN] = "",    [TONE_STRONG] = "", [TONE_FAINT] = "faint",
                                           [TONE_GOOD] = "good", [TONE_BAD] = "bad", [TONE_WARM] = "warm"};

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
                tone_classes[cell->tone]);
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

static void print_summary(FILE *out, const void *data) {
    const SuiteReport *suite = data;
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

void suite_html_write(FILE *out, const SuiteReport *suite) {
    html_fill(out, &(HtmlTemplate){html_suite_template, html_suite_style, html_suite_script},
              suite->title ? suite->title : "Suite", print_summary, suite);
}
