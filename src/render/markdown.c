/* GitHub- and GitLab-flavoured Markdown, for a pull request's comment or a job's summary. */

#include "base/text.h"
#include "render/row_text.h"
#include "render/suite.h"
#include "render/summary.h"

#include <string.h>

/* A page of a pull request is about this many characters of code wide, less the figures. */
enum { WIDEST_NAME = 90 };

/* Entities keep their meaning in every context, a table's cell included, which backslashes do not. */
static void print_escaped(FILE *out, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&|`\\[]*_~$", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

/* As code, a name is also safe from becoming a link or a mention. */
static void print_code(FILE *out, const char *text) {
    if (!text[strspn(text, " ")])
        return;
    bool plain = !strpbrk(text, "<>&|`\\");
    fputs(plain ? "`" : "<code>", out);
    if (plain)
        fputs(text, out);
    else
        print_escaped(out, text);
    fputs(plain ? "`" : "</code>", out);
}

static bool has_markup(const char *text) {
    return strpbrk(text, "<>&|`\\[]*_~$@#/") || strstr(text, "www.");
}

/* Sentences name programs and files. Any word that could be taken for markup or a link becomes code. */
static void print_prose(FILE *out, const char *text) {
    if (!has_markup(text)) {
        fputs(text, out);
        return;
    }
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++) {
        fputs(word == words ? "" : " ", out);
        if (has_markup(*word))
            print_code(out, *word);
        else
            fputs(*word, out);
    }
}

static void print_cell(FILE *out, const Grid *grid, size_t row, size_t column) {
    const GridCell *cell = grid_cell(grid, row, column);
    GridKind kind = grid_column(grid, column)->kind;
    const char *text = kind == GRID_NUMBERS ? cell->text : cell->brief;
    bool bold = row > 0 && kind == GRID_WORDS && cell->tone == TONE_BAD;
    fputs(bold ? " **" : " ", out);
    if (row > 0 && kind >= GRID_CODE) {
        g_autofree char *shortened = grid_shorten(cell, kind, text, WIDEST_NAME);
        g_autoptr(GString) fitted = g_string_new_len(shortened, cell->indent);
        /* A browser would join the spaces of an indent into one. */
        g_string_replace(fitted, " ", "\u00a0", 0);
        print_code(out, g_string_append(fitted, shortened + cell->indent)->str);
    } else {
        print_prose(out, text);
    }
    fputs(bold ? "** |" : " |", out);
}

/* Figures hold no markup, so each run of them is written at once. */
static void print_row(FILE *out, const Grid *grid, size_t row, GString *figures) {
    text_append(figures, "\n|");
    for (size_t column = 0; column <= grid->columns->len; column++) {
        if (row > 0 && column < grid->columns->len && grid_column(grid, column)->kind == GRID_NUMBERS) {
            text_append(figures, " ");
            text_append(figures, grid_cell(grid, row, column)->text);
            text_append(figures, " |");
            continue;
        }
        fwrite(figures->str, 1, figures->len, out);
        g_string_truncate(figures, 0);
        if (column < grid->columns->len)
            print_cell(out, grid, row, column);
    }
}

static void print_grid(FILE *out, const Grid *grid) {
    g_autoptr(GString) figures = g_string_new(NULL);
    for (size_t row = 0; row < grid_rows(grid); row++) {
        print_row(out, grid, row, figures);
        fputs(row == 0 ? "\n|" : "", out);
        for (size_t column = 0; row == 0 && column < grid->columns->len; column++)
            fputs(grid_column(grid, column)->kind <= GRID_TIMES ? " ---: |" : " --- |", out);
    }
    fputc('\n', out);
}

static const char *outcome(const Report *report) {
    const char *words = report->verdicts->len ? ": ✅ within its limits" : "";
    FOR_EACH (const Verdict, verdict, report->verdicts)
        if (!verdict->passed)
            words = verdict->unsure ? ": ⚠️ not judged" : ": ❌ over a limit";
    return words;
}

void markdown_write(FILE *out, const Report *report) {
    g_autofree char *title = text_printable(report->title ? report->title : "");
    fputs(*title ? "### Profile of " : "### Profile", out);
    print_code(out, title);
    fprintf(out, "%s\n", outcome(report));
    g_autoptr(Grid) facts = summary_facts(report);
    for (size_t row = 0; row < grid_rows(facts); row++) {
        fputs(row ? "- " : "\n- ", out);
        print_prose(out, grid_cell(facts, row, 0)->text);
        fputs(": **", out);
        print_prose(out, grid_cell(facts, row, 1)->brief);
        fputs("**\n", out);
    }
    Grid *grids[] = {summary_limits(report), summary_culprits(report), summary_totals(report),
                     rows_grid(report->view, true), summary_variation(report)};
    for (size_t i = 0; i < G_N_ELEMENTS(grids); i++) {
        if (!grids[i])
            continue;
        print_grid(out, grids[i]);
        grid_free(grids[i]);
    }
    FOR_EACH (const Note, note, report->notes) {
        g_autofree char *text = text_printable(note->text);
        fputs(note->problem ? "\n> **Problem:** " : "\n> Note: ", out);
        print_prose(out, text);
        fputc('\n', out);
    }
}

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
    g_autofree char *fitted = shorten_end(sentence, LONGEST_SENTENCE);
    print_prose(out, fitted);
}

static void print_rows(FILE *out, const SuiteReport *suite, const GPtrArray *rows, unsigned count) {
    g_autoptr(Grid) grid = suite_grid(suite, &(GPtrArray){rows->pdata, count}, false, NULL);
    if (count)
        print_grid(out, grid);
    if (count < rows->len)
        fprintf(out, "\n%u more do not fit in a comment; the other formats have them all.\n",
                rows->len - count);
}

static void print_details(FILE *out, const SuiteReport *suite, const SuiteRow *row) {
    g_autofree char *fitted = shorten_end(row->name, LONGEST_SENTENCE);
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
        print_code(out, title);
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

/* A suite is one comment: the verdict, what needs attention, and the rest folded away. */
void suite_write_markdown(FILE *out, const SuiteReport *suite) {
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
