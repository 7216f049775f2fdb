#include "render/records.h"

#include "base/text.h"

#include <string.h>

enum { ROWS_PER_SHARE = 4096, MOST_SHARES = 8 };

/* Neighbouring rows often have the same names, so a column keeps its last one in the format's spelling. */
typedef struct RecordedColumn {
    size_t lead_length;
    const char *text;
    GString *spelled;
} RecordedColumn;

void recorder_append_cells(Recorder *recorder, const Row *row) {
    const RecordFormat *format = recorder->format;
    GString *out = recorder->out;
    size_t count = format->columns->list->len;
    for (size_t i = 0; i < count; i++) {
        const Column *column = columns_at(format->columns, i);
        RecordedColumn *recorded = &recorder->recorded[i];
        Cell cell = column->get(format->columns, column, row);
        text_append_bytes(out, format->leads[i], recorded->lead_length);
        if (!value_known(cell.value)) {
            if (cell.text != recorded->text)
                format->append_text(g_string_truncate(recorded->spelled, 0), cell.text);
            recorded->text = cell.text;
            text_append_bytes(out, recorded->spelled->str, recorded->spelled->len);
        } else if (column->style == STYLE_ADDRESS) {
            text_append(out, format->address_quote);
            figure_append(out, cell.value, STYLE_ADDRESS, 0);
            text_append(out, format->address_quote);
        } else {
            figure_append(out, cell.value, STYLE_EXACT, 0);
        }
    }
    text_append(out, format->leads[count]);
}

/* The rows that one thread spells out. */
typedef struct {
    const RecordFormat *format;
    GString *out;
    size_t first;
    GThread *thread;
} Share;

static void *record_share(void *data) {
    Share *share = data;
    const RecordFormat *format = share->format;
    const GArray *rows = format->columns->view->rows;
    size_t count = format->columns->list->len;
    /* What a thread writes to is its own allocation, and so is not in another core's cache line. */
    g_autofree RecordedColumn *columns = g_new(RecordedColumn, count);
    for (size_t i = 0; i < count; i++) {
        columns[i] = (RecordedColumn){strlen(format->leads[i]), NULL, g_string_new(NULL)};
        format->append_text(columns[i].spelled, NULL);
    }
    GString out = *share->out;
    Recorder recorder = {format, g_string_truncate(&out, 0), columns};
    for (size_t i = share->first; i < MIN(share->first + ROWS_PER_SHARE, rows->len); i++) {
        rows_prefetch(rows, i);
        format->append_row(&recorder, row_at(rows, i));
    }
    *share->out = out;
    for (size_t i = 0; i < count; i++)
        g_string_free(columns[i].spelled, true);
    return NULL;
}

void records_write(FILE *out, const RecordFormat *format) {
    size_t total = (format->columns->view->rows->len + ROWS_PER_SHARE - 1) / ROWS_PER_SHARE;
    size_t cores = total > 1 ? g_get_num_processors() : 0;
    size_t at_once = CLAMP(2 * cores, 1, MOST_SHARES);
    Share shares[MOST_SHARES];
    for (size_t i = 0; i < at_once; i++)
        shares[i] = (Share){.format = format, .out = g_string_new(NULL)};
    for (size_t started = 0, written = 0; written < total; written++) {
        for (; started < MIN(total, written + at_once); started++) {
            Share *share = &shares[started % at_once];
            share->first = started * ROWS_PER_SHARE;
            share->thread = total > 1 ? g_thread_try_new("cprof", record_share, share, NULL) : NULL;
        }
        Share *share = &shares[written % at_once];
        if (share->thread)
            g_thread_join(share->thread);
        else
            record_share(share);
        fwrite(share->out->str, 1, share->out->len, out);
    }
    for (size_t i = 0; i < at_once; i++)
        g_string_free(shares[i].out, true);
}
