/* RFC 4180, with plain newlines. */
#include "base/text.h"
#include "render/columns.h"
#include "render/report.h"

/* With no row, it prints the headings. */
static void print_row(FILE *out, Columns *columns, const Row *row, GString *line) {
    g_string_truncate(line, 0);
    for (size_t i = 0; i < columns->list->len; i++) {
        const Column *column = columns_at(columns, i);
        Cell cell = row ? column->get(columns, column, row) : (Cell){.text = column->heading};
        if (cell.text)
            text_append_escaped(line, cell.text, CPROF_ESCAPE_CSV);
        else
            figure_append(line, cell.value, column->style, 0);
        text_append(line, i + 1 < columns->list->len ? "," : "\n");
    }
    fwrite(line->str, 1, line->len, out);
}

// NOLINTNEXTLINE(misc-no-recursion): a function has lines, and a line has calls
static void print_rows(FILE *out, Columns *columns, const GArray *rows, GString *line) {
    for (size_t i = 0; rows && i < rows->len; i++) {
        print_row(out, columns, row_at(rows, i), line);
        print_rows(out, columns, row_at(rows, i)->children, line);
    }
}

void csv_write(FILE *out, const Report *report) {
    g_autoptr(Columns) columns = columns_for_machines(report->view);
    g_autoptr(GString) line = g_string_new(NULL);
    print_row(out, columns, NULL, line);
    print_rows(out, columns, report->view->rows, line);
}
