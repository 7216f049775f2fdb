/* RFC 4180, with plain newlines. */
#include "model/text.h"
#include "render/report.h"
#include "render/sheet.h"

#include <string.h>

static void append_text(GString *line, const char *raw) {
    size_t start = line->len;
    text_append_printable(line, raw);
    /* A spreadsheet would run such a cell as a formula. */
    char first = line->str[start + strspn(line->str + start, " ")];
    if (first && strchr("=+-@", first))
        g_string_insert_c(line, (gssize)start, '\'');
    if (!strpbrk(line->str + start, ",\";"))
        return;
    for (char *quote = line->str + start; (quote = strchr(quote, '"'));) {
        gssize at = quote - line->str;
        quote = g_string_insert_c(line, at, '"')->str + at + 2;
    }
    g_string_insert_c(line, (gssize)start, '"');
    g_string_append_c(line, '"');
}

/* A NULL row gives the headings. */
static void print_row(FILE *out, Sheet *sheet, const Row *row, GString *line) {
    g_string_truncate(line, 0);
    for (size_t i = 0; i < sheet->columns->len; i++) {
        const Column *column = sheet_column(sheet, i);
        Cell cell = row ? column->get(sheet, column, row) : (Cell){.text = column->heading};
        if (cell.text)
            append_text(line, cell.text);
        else
            figure_append(line, cell.value, column->style, 0);
        g_string_append_c(line, i + 1 < sheet->columns->len ? ',' : '\n');
    }
    fwrite(line->str, 1, line->len, out);
}

void csv_write(FILE *out, const Report *report) {
    g_autoptr(Sheet) sheet = sheet_for_machines(report->view);
    g_autoptr(GString) line = g_string_new(NULL);
    print_row(out, sheet, NULL, line);
    for (size_t i = 0; i < report->view->rows->len; i++) {
        const Row *row = row_at(report->view->rows, i);
        print_row(out, sheet, row, line);
        for (size_t child = 0; row->children && child < row->children->len; child++)
            print_row(out, sheet, row_at(row->children, child), line);
    }
}
