/* A suite as one comment on a pull request: the verdict, what needs attention, and the rest folded away. */
#include "base/text.h"
#include "render/markdown.h"
#include "render/shorten.h"
#include "render/suite.h"

#include <stdlib.h>

/* GitHub takes 65,536 characters. The margin leaves room for a line or two that a CI job adds. */
enum { MOST_BYTES = 64000, LONGEST_SENTENCE = 400 };

/* How much of each section is shown. */
typedef struct {
    unsigned notable; /* rows of the open table */
    unsigned quiet;   /* rows of the folded table */
    unsigned details; /* benchmarks whose own reports are folded in */
} Extent;

typedef struct {
    const SuiteReport *suite;
    GPtrArray *notable;
    GPtrArray *quiet;
    GPtrArray *detailed;
} Sections;

static void print_sentence(FILE *out, const char *sentence) {
    g_autofree char *printable = text_printable(sentence);
    g_autofree char *fitted = shorten_end(printable, LONGEST_SENTENCE);
    markdown_print_prose(out, fitted);
}

static void print_rows(FILE *out, const SuiteReport *suite, const GPtrArray *rows, unsigned count) {
    g_autoptr(Grid) grid = suite_grid(suite, &(GPtrArray){rows->pdata, count}, false, NULL);
    if (count)
        markdown_print_grid(out, grid);
    if (count < rows->len)
        fprintf(out, "\n%u more do not fit in a comment; the other formats have them all.\n",
                rows->len - count);
}

static void print_details(FILE *out, const SuiteReport *suite, const SuiteRow *row) {
    g_autofree char *printable = text_printable(row->name);
    g_autofree char *fitted = shorten_end(printable, LONGEST_SENTENCE);
    g_autofree char *name = g_markup_escape_text(fitted, -1);
    fprintf(out, "\n<details><summary><code>%s</code>: %s</summary>\n", name, suite_row_verdict(row));
    for (unsigned i = 0; !row->excesses->len && i < row->reasons->len; i++) {
        fputc('\n', out);
        print_sentence(out, row->reasons->pdata[i]);
        fputc('\n', out);
    }
    /* The part's first line is a heading, which the summary replaces. */
    g_autofree char *part = suite_read_part(suite, row);
    fprintf(out, "%s\n</details>\n", *part ? strchr(part, '\n') + 1 : "");
}

static void print_comment(FILE *out, const Sections *sections, const Extent *extent) {
    const SuiteReport *suite = sections->suite;
    int status = suite_report_status(suite);
    g_autofree char *headline = suite_headline(suite);
    g_autofree char *title = suite->title ? text_printable(suite->title) : NULL;
    fprintf(out, "### %s ", status ? "❌" : "✅");
    if (title)
        markdown_print_code(out, title);
    fprintf(out, "%s%s\n", title ? ", " : "", headline);
    print_rows(out, suite, sections->notable, extent->notable);
    for (unsigned i = 0; i < extent->details; i++)
        print_details(out, suite, sections->detailed->pdata[i]);
    if (extent->details < sections->detailed->len)
        fprintf(out, "\nThe details of %u more do not fit in a comment.\n",
                sections->detailed->len - extent->details);
    if (sections->quiet->len) {
        fprintf(out, "\n<details><summary>%u %sbenchmark%s</summary>\n", sections->quiet->len,
                sections->notable->len ? "other " : "", sections->quiet->len == 1 ? "" : "s");
        print_rows(out, suite, sections->quiet, extent->quiet);
        fputs("\n</details>\n", out);
    }
    for (unsigned i = 0; i < suite->notes->len; i++) {
        fputs("\n> Note: ", out);
        print_sentence(out, suite->notes->pdata[i]);
        fputc('\n', out);
    }
}

static bool fits(const Sections *sections, const Extent *extent) {
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    print_comment(out, sections, extent);
    fclose(out);
    return size <= MOST_BYTES;
}

/* Raises `count`, a field of `extent`, as far towards `most` as the comment has room for. */
static void grow(const Sections *sections, Extent *extent, unsigned *count, unsigned most) {
    for (unsigned step = 1U << 10; step; step /= 2) {
        unsigned before = *count;
        *count = MIN(before + step, most);
        if (*count > before && !fits(sections, extent))
            *count = before;
    }
}

void suite_markdown_write(FILE *out, const SuiteReport *suite) {
    enum { FIRST_DETAILS = 3 };
    g_autoptr(GPtrArray) rows = suite_ranked_rows(suite);
    g_autoptr(GPtrArray) notable = g_ptr_array_new();
    g_autoptr(GPtrArray) quiet = g_ptr_array_new();
    g_autoptr(GPtrArray) detailed = g_ptr_array_new();
    FOR_EACH_POINTER (SuiteRow, row, rows) {
        g_ptr_array_add(row->status || row->outcome <= OUTCOME_NEW ? notable : quiet, row);
        if (row->status || (suite->all_details && row->part_size))
            g_ptr_array_add(detailed, row);
    }
    /* Room goes first to the names of the failures, then to the causes of a few, then to the other names. */
    Sections sections = {suite, notable, quiet, detailed};
    Extent extent = {0};
    grow(&sections, &extent, &extent.notable, notable->len);
    grow(&sections, &extent, &extent.details, MIN(detailed->len, FIRST_DETAILS));
    grow(&sections, &extent, &extent.quiet, quiet->len);
    grow(&sections, &extent, &extent.details, MIN(detailed->len, 100));
    print_comment(out, &sections, &extent);
}
