/* The table and the CSV that a program prints for itself. Only integers go through printf, whose decimal
 * point depends on the locale. */
#include "text.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>

enum { CELL_SIZE = 32, CELL_WIDTH = 10 };

enum unit { COUNT, WHOLE_NS, REAL_NS, BYTES };

static const struct column {
    const char *key;
    const char *title; /* null for a column of the CSV alone */
    size_t offset;
    enum unit unit;
} COLUMNS[] = {
#define FIELD(name) offsetof(struct cprof_stats, name)
    {"calls", "Calls", FIELD(calls), COUNT},
    {"total_ns", "Total", FIELD(total_ns), WHOLE_NS},
    {"self_ns", "Self", FIELD(self_ns), WHOLE_NS},
    {"last_ns", NULL, FIELD(last_ns), WHOLE_NS},
    {"mean_ns", "Mean", FIELD(mean_ns), REAL_NS},
    {"stddev_ns", "Stddev", FIELD(stddev_ns), REAL_NS},
    {"min_ns", "Min", FIELD(min_ns), WHOLE_NS},
    {"median_ns", "Median", FIELD(median_ns), REAL_NS},
    {"p90_ns", NULL, FIELD(p90_ns), REAL_NS},
    {"p99_ns", "p99", FIELD(p99_ns), REAL_NS},
    {"max_ns", "Max", FIELD(max_ns), WHOLE_NS},
    {"outliers", NULL, FIELD(outliers), COUNT},
    {"trimmed_mean_ns", NULL, FIELD(trimmed_mean_ns), REAL_NS},
    {"trimmed_stddev_ns", NULL, FIELD(trimmed_stddev_ns), REAL_NS},
    {"heap_calls", NULL, FIELD(heap_calls), COUNT},
    {"heap_total_bytes", "Heap", FIELD(heap_total_bytes), BYTES},
    {"heap_min_bytes", NULL, FIELD(heap_min_bytes), BYTES},
    {"heap_max_bytes", NULL, FIELD(heap_max_bytes), BYTES},
    {"unmatched", NULL, FIELD(misuse[CPROF_UNMATCHED]), COUNT},
    {"crossed", NULL, FIELD(misuse[CPROF_CROSSED]), COUNT},
    {"left_open", NULL, FIELD(misuse[CPROF_LEFT_OPEN]), COUNT},
    {"too_deep", NULL, FIELD(misuse[CPROF_TOO_DEEP]), COUNT},
    {"bad_name", NULL, FIELD(misuse[CPROF_BAD_NAME]), COUNT},
#undef FIELD
};
static const struct column *const COLUMNS_END = COLUMNS + sizeof COLUMNS / sizeof *COLUMNS;

struct printer {
    FILE *stream;
    bool by_thread;
};

static void format_decimal(char cell[static CELL_SIZE], double value, const char *suffix) {
    uint64_t hundredths = (uint64_t)(value * 100 + 0.5); /* NOLINT(bugprone-incorrect-roundings): not < 0 */
    snprintf(cell, CELL_SIZE, "%" PRIu64 ".%02" PRIu64 "%s", hundredths / 100, hundredths % 100, suffix);
}

static void format_duration(char cell[static CELL_SIZE], double ns) {
    static const char *const units[] = {" ns", " us", " ms", " s "};
    size_t unit = 0;
    for (; ns >= 999.995 && unit + 1 < sizeof units / sizeof *units; unit++)
        ns /= 1000;
    format_decimal(cell, ns, units[unit]);
}

static void format_cell(char cell[static CELL_SIZE], const struct column *column,
                        const struct cprof_stats *stats, bool for_people) {
    union {
        uint64_t whole;
        int64_t bytes;
        double real;
    } value;
    memcpy(&value, (const char *)stats + column->offset, sizeof value);

    if (column->unit == BYTES && stats->heap_calls == 0)
        snprintf(cell, CELL_SIZE, "%s", for_people ? "-" : "");
    else if (column->unit == BYTES)
        snprintf(cell, CELL_SIZE, "%" PRId64 "%s", value.bytes, for_people ? " B" : "");
    else if (column->unit != COUNT && for_people)
        format_duration(cell, column->unit == REAL_NS ? value.real : (double)value.whole);
    else if (column->unit == REAL_NS)
        format_decimal(cell, value.real, "");
    else
        snprintf(cell, CELL_SIZE, "%" PRIu64, value.whole);
}

/* The name comes last, so that the columns line up whatever its width. */
static bool print_table_row(const char *name, unsigned thread, const struct cprof_stats *stats, void *data) {
    const struct printer *printer = data;
    char text[CPROF_SENTENCE_SIZE];
    for (const struct column *column = COLUMNS; column < COLUMNS_END; column++) {
        if (!column->title)
            continue;
        format_cell(text, column, stats, true);
        fprintf(printer->stream, "%*s ", CELL_WIDTH, text);
    }
    if (printer->by_thread)
        fprintf(printer->stream, "%6u ", thread);
    cprof_text_escape(text, name);
    fprintf(printer->stream, " %s\n", text);

    for (enum cprof_misuse kind = 0; kind < CPROF_MISUSE_KINDS; kind++) {
        if (stats->misuse[kind] == 0)
            continue;
        cprof_text_misuse(text, name, kind, stats->misuse[kind]);
        fprintf(printer->stream, "warning: %s\n", text);
    }
    return true;
}

static bool print_table(struct printer *printer, unsigned flags) {
    for (const struct column *column = COLUMNS; column < COLUMNS_END; column++)
        if (column->title)
            fprintf(printer->stream, "%*s ", CELL_WIDTH, column->title);
    fputs(printer->by_thread ? "Thread  Region\n" : " Region\n", printer->stream);
    return cprof_visit(flags, print_table_row, printer);
}

static void print_csv_name(FILE *stream, const char *name) {
    char escaped[CPROF_ESCAPED_SIZE];
    cprof_text_escape(escaped, name);
    const char *quote = strpbrk(escaped, "\",;") ? "\"" : "";
    fputs(quote, stream);
    /* A spreadsheet would run such a cell as a formula. */
    if (strspn(escaped + strspn(escaped, " "), "=+-@") > 0)
        fputc('\'', stream);
    for (const char *c = escaped; *c; c++) {
        if (*c == '"')
            fputc('"', stream);
        fputc(*c, stream);
    }
    fputs(quote, stream);
}

static bool print_csv_row(const char *name, unsigned thread, const struct cprof_stats *stats, void *data) {
    const struct printer *printer = data;
    print_csv_name(printer->stream, name);
    if (printer->by_thread)
        fprintf(printer->stream, ",%u", thread);
    for (const struct column *column = COLUMNS; column < COLUMNS_END; column++) {
        char cell[CELL_SIZE];
        format_cell(cell, column, stats, false);
        fprintf(printer->stream, ",%s", cell);
    }
    fputc('\n', printer->stream);
    return true;
}

static bool print_csv(struct printer *printer, unsigned flags) {
    fputs(printer->by_thread ? "name,thread" : "name", printer->stream);
    for (const struct column *column = COLUMNS; column < COLUMNS_END; column++)
        fprintf(printer->stream, ",%s", column->key);
    fputc('\n', printer->stream);
    return cprof_visit(flags, print_csv_row, printer);
}

bool cprof_print(FILE *stream, unsigned flags) {
    struct printer printer = {stream, flags & CPROF_BY_THREAD};
    flockfile(stream);
    bool visited = flags & CPROF_CSV ? print_csv(&printer, flags) : print_table(&printer, flags);
    bool written = fflush(stream) == 0 && !ferror(stream);
    funlockfile(stream);
    return visited && written;
}
