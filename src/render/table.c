/* The default format: aligned text. */
#include "base/text.h"
#include "render/grid.h"
#include "render/report.h"
#include "render/row_text.h"
#include "render/shorten.h"
#include "render/summary.h"

#include <string.h>

static void print_title(const Page *page, const char *caption, size_t margin, const char *title) {
    g_autofree char *fitted =
        shorten_end(title ? title : "(unknown)", page->width > margin ? page->width - margin : SIZE_MAX);
    layout_paragraph(page, &(GridCell){.text = caption, .tone = TONE_FAINT}, margin, fitted, TONE_PLAIN);
}

static void print_facts(const Page *page, const Report *report) {
    g_autoptr(Grid) facts = summary_facts(report);
    bool diff = view_is_diff(report->view);
    size_t margin = strlen(diff ? "Old" : "Command");
    for (size_t row = 0; row < grid_rows(facts); row++)
        margin = MAX(margin, text_width(grid_cell(facts, row, 0)->text));
    margin += 2;
    if (diff)
        print_title(page, "Old", margin, report->old_title);
    print_title(page, diff ? "New" : "Command", margin, report->title);
    for (size_t row = 0; row < grid_rows(facts); row++) {
        const GridCell *fact = grid_cell(facts, row, 1);
        bool in_nanoseconds = !page->width && fact->brief != fact->text;
        g_autofree char *text =
            g_strconcat(page->width ? fact->brief : fact->text, in_nanoseconds ? " ns" : "", NULL);
        layout_paragraph(page, grid_cell(facts, row, 0), margin, text, fact->tone);
    }
}

void table_write(FILE *out, const Report *report) {
    Page page = {out, report->width, report->color};
    print_facts(&page, report);
    Grid *grids[] = {summary_totals(report), rows_grid(report->view, report->width > 0),
                     summary_variation(report), summary_limits(report), summary_culprits(report)};
    for (size_t i = 0; i < G_N_ELEMENTS(grids); i++) {
        if (!grids[i])
            continue;
        fputc('\n', out);
        layout_grid(&page, grids[i]);
        grid_free(grids[i]);
    }
    if (report->notes->len)
        fputc('\n', out);
    FOR_EACH (const Note, note, report->notes)
        layout_note(&page, note->problem, note->text);
}

void events_write_table(const Page *page, const GPtrArray *metrics) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    size_t margin = 0;
    for (unsigned i = 0; i < metrics->len; i++) {
        g_ptr_array_add(names, text_printable(((const Metric *)metrics->pdata[i])->name));
        margin = MAX(margin, text_width(names->pdata[i]) + 2);
    }
    for (unsigned i = 0; i < metrics->len; i++) {
        const Metric *metric = metrics->pdata[i];
        const char *meaning = metric->meaning   ? metric->meaning
                              : metric->formula ? "derived"
                                                : "recorded by the profile";
        g_autofree char *text = g_strconcat(meaning, metric->formula ? ": " : NULL, metric->formula, NULL);
        layout_paragraph(page, &(GridCell){.text = names->pdata[i], .tone = TONE_STRONG}, margin, text,
                         TONE_PLAIN);
    }
}
