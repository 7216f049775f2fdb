/* RFC 4180, with plain newlines. */
#include "base/text.h"
#include "render/records.h"
#include "render/report.h"

#include <string.h>

static void append_text(GString *line, const char *raw) {
    size_t start = line->len;
    text_append_printable(line, raw ? raw : "");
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

static void append_row(Recorder *recorder, const Row *row) {
    recorder_append_cells(recorder, row);
    for (size_t child = 0; row->children && child < row->children->len; child++)
        recorder_append_cells(recorder, row_at(row->children, child));
}

void csv_write(FILE *out, const Report *report) {
    g_autoptr(Columns) columns = columns_for_machines(report->view);
    size_t count = columns->list->len;
    g_autofree char **leads = g_new(char *, count + 1);
    g_autoptr(GString) headings = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        leads[i] = i ? "," : "";
        append_text(g_string_append(headings, leads[i]), columns_at(columns, i)->heading);
    }
    leads[count] = "\n";
    fprintf(out, "%s\n", headings->str);
    records_write(out, &(RecordFormat){columns, leads, "", append_text, append_row});
}
