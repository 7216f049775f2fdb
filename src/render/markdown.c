/* GitHub- and GitLab-flavoured Markdown, for a pull request's comment or a job's summary. */
#include "render/markdown.h"

#include "base/text.h"
#include "render/row_text.h"
#include "render/shorten.h"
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
void markdown_print_code(FILE *out, const char *text) {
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
void markdown_print_prose(FILE *out, const char *text) {
    if (!has_markup(text)) {
        fputs(text, out);
        return;
    }
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++) {
        fputs(word == words ? "" : " ", out);
        if (has_markup(*word))
            markdown_print_code(out, *word);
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
        markdown_print_code(out, g_string_append(fitted, shortened + cell->indent)->str);
    } else {
        markdown_print_prose(out, text);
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

void markdown_print_grid(FILE *out, const Grid *grid) {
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
    markdown_print_code(out, title);
    fprintf(out, "%s\n", outcome(report));
    g_autoptr(Grid) facts = summary_facts(report);
    for (size_t row = 0; row < grid_rows(facts); row++) {
        fputs(row ? "- " : "\n- ", out);
        markdown_print_prose(out, grid_cell(facts, row, 0)->text);
        fputs(": **", out);
        markdown_print_prose(out, grid_cell(facts, row, 1)->brief);
        fputs("**\n", out);
    }
    Grid *grids[] = {summary_limits(report), summary_culprits(report), summary_totals(report),
                     rows_grid(report->view, true), summary_variation(report)};
    for (size_t i = 0; i < G_N_ELEMENTS(grids); i++) {
        if (!grids[i])
            continue;
        markdown_print_grid(out, grids[i]);
        grid_free(grids[i]);
    }
    FOR_EACH (const Note, note, report->notes) {
        g_autofree char *text = text_printable(note->text);
        fputs(note->problem ? "\n> **Problem:** " : "\n> Note: ", out);
        markdown_print_prose(out, text);
        fputc('\n', out);
    }
}
