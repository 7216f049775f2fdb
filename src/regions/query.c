/* Lets a program read, reset and print its own statistics. The lock keeps resets and readings apart; threads
 * that are recording do not take it. */
#include "copies.h"
#include "process.h"
#include "statistics.h"
#include "text.h"
#include "thread.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const uint32_t ALL_THREADS = UINT32_MAX;

struct row {
    uint16_t id;
    uint32_t thread;
    struct cprof_stats stats;
};

/* CPROF_ID_NONE, which has no records, for a name that cannot be used. */
static uint16_t id_to_query(const char *name) {
    uint16_t id = cprof_names_find(name);
    return id == CPROF_ID_OTHER && (!name || strcmp(name, cprof_names_text(id)) != 0) ? CPROF_ID_NONE : id;
}

static bool read_stats(uint16_t id, uint32_t thread, struct cprof_stats *stats) {
    struct cprof_statistics merged = {0};
    struct cprof_process *process = cprof_process_lock();
    if (process) {
        for (const struct cprof_record *record = process->records[id]; record; record = record->next)
            if (thread == ALL_THREADS || record->thread == thread)
                cprof_statistics_add(&merged, record);
        cprof_process_unlock(process);
    }
    cprof_statistics_summarise(&merged, stats);
    return stats->calls > 0;
}

bool cprof_read(const char *name, struct cprof_stats *stats) {
    const struct cprof_host *host = cprof_copies_host();
    return host ? host->read(name, stats) : read_stats(id_to_query(name), ALL_THREADS, stats);
}

bool cprof_read_thread(const char *name, struct cprof_stats *stats) {
    if (cprof_copies_host())
        return cprof_copies_host()->read_thread(name, stats);
    const struct cprof_thread *thread = cprof_thread_current;
    if (!thread || !thread->own.in_use)
        return read_stats(CPROF_ID_NONE, ALL_THREADS, stats);
    return read_stats(id_to_query(name), thread->number, stats);
}

static void reset_ids(unsigned first, unsigned end) {
    struct cprof_process *process = cprof_process_lock();
    if (!process)
        return;
    for (unsigned id = first; id < end; id++)
        for (struct cprof_record *record = process->records[id]; record; record = record->next)
            atomic_store(&record->stale, 1);
    cprof_process_unlock(process);
}

void cprof_reset(const char *name) {
    uint16_t id = id_to_query(name);
    if (cprof_copies_host())
        cprof_copies_host()->reset(name);
    else
        reset_ids(id, id + 1u);
}

void cprof_reset_all(void) {
    if (cprof_copies_host())
        cprof_copies_host()->reset_all();
    else
        reset_ids(CPROF_ID_OTHER, cprof_names_end());
}

/* Names up to `room` rows, and returns how many there are. */
static size_t list_rows(struct row *rows, size_t room, bool by_thread) {
    struct cprof_process *process = cprof_process_lock();
    if (!process)
        return 0;
    size_t count = 0;
    for (uint16_t id = CPROF_ID_OTHER; id < cprof_names_end(); id++) {
        bool listed[CPROF_MAX_THREADS + 1] = {false};
        for (const struct cprof_record *record = process->records[id]; record; record = record->next) {
            uint32_t thread = by_thread ? record->thread : 0;
            if (listed[thread])
                continue;
            listed[thread] = true;
            if (count < room)
                rows[count] = (struct row){.id = id, .thread = thread};
            count++;
        }
    }
    cprof_process_unlock(process);
    return count;
}

static int compare_rows(const void *left, const void *right) {
    const struct row *a = left, *b = right;
    if (a->stats.total_ns != b->stats.total_ns)
        return a->stats.total_ns > b->stats.total_ns ? -1 : 1;
    if (a->id != b->id)
        return strcmp(cprof_names_text(a->id), cprof_names_text(b->id));
    return (int)a->thread - (int)b->thread;
}

static bool is_blank(const struct cprof_stats *stats) {
    for (unsigned kind = 0; kind < CPROF_MISUSE_KINDS; kind++)
        if (stats->misuse[kind] > 0)
            return false;
    return stats->calls == 0;
}

/* Neither malloc nor the visitor runs under the lock: either may use regions. */
bool cprof_visit(unsigned flags, cprof_visitor *visitor, void *data) {
    if (cprof_copies_host())
        return cprof_copies_host()->visit(flags, visitor, data);
    bool by_thread = flags & CPROF_BY_THREAD;
    struct row *rows = NULL;
    size_t room = 0, count;
    while ((count = list_rows(rows, room, by_thread)) > room) {
        free(rows);
        room = count + count / 4;
        if (!(rows = calloc(room, sizeof *rows)))
            return false;
    }
    if (!rows)
        return true;

    for (size_t i = 0; i < count; i++)
        read_stats(rows[i].id, by_thread ? rows[i].thread : ALL_THREADS, &rows[i].stats);
    qsort(rows, count, sizeof *rows, compare_rows);
    bool going = true;
    for (size_t i = 0; going && i < count; i++)
        if (!is_blank(&rows[i].stats))
            going = visitor(cprof_names_text(rows[i].id), rows[i].thread, &rows[i].stats, data);
    free(rows);
    return going;
}

enum { CELL_SIZE = 32, CELL_WIDTH = 10 };

struct printer {
    FILE *stream;
    bool by_thread;
};

/* Only integers go through printf, whose decimal point depends on the locale. */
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

static void format_cell(char cell[static CELL_SIZE], const struct cprof_field *field,
                        const struct cprof_stats *stats, bool for_people) {
    union {
        uint64_t whole;
        int64_t bytes;
        double real;
    } value;
    memcpy(&value, (const char *)stats + field->offset, sizeof value);

    if (field->unit == CPROF_UNIT_BYTES && stats->heap_calls == 0)
        snprintf(cell, CELL_SIZE, "%s", for_people ? "-" : "");
    else if (field->unit == CPROF_UNIT_BYTES)
        snprintf(cell, CELL_SIZE, "%" PRId64 "%s", value.bytes, for_people ? " B" : "");
    else if (field->unit != CPROF_UNIT_COUNT && for_people)
        format_duration(cell, field->unit == CPROF_UNIT_REAL_NS ? value.real : (double)value.whole);
    else if (field->unit == CPROF_UNIT_REAL_NS)
        format_decimal(cell, value.real, "");
    else
        snprintf(cell, CELL_SIZE, "%" PRIu64, value.whole);
}

/* The name comes last, so that the columns line up whatever its width. */
static bool print_table_row(const char *name, unsigned thread, const struct cprof_stats *stats, void *data) {
    const struct printer *printer = data;
    char text[CPROF_SENTENCE_SIZE];
    for (const struct cprof_field *field = cprof_fields; field->name; field++) {
        if (!field->title)
            continue;
        format_cell(text, field, stats, true);
        fprintf(printer->stream, "%*s ", CELL_WIDTH, text);
    }
    if (printer->by_thread)
        fprintf(printer->stream, "%6u ", thread);
    cprof_text_escape(text, name, CPROF_ESCAPE_TERMINAL);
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
    for (const struct cprof_field *field = cprof_fields; field->name; field++)
        if (field->title)
            fprintf(printer->stream, "%*s ", CELL_WIDTH, field->title);
    fputs(printer->by_thread ? "Thread  Region\n" : " Region\n", printer->stream);
    return cprof_visit(flags, print_table_row, printer);
}

static bool print_csv_row(const char *name, unsigned thread, const struct cprof_stats *stats, void *data) {
    const struct printer *printer = data;
    char cell[CPROF_ESCAPED_SIZE(CPROF_MAX_NAME)];
    cprof_text_escape(cell, name, CPROF_ESCAPE_CSV);
    fputs(cell, printer->stream);
    if (printer->by_thread)
        fprintf(printer->stream, ",%u", thread);
    for (const struct cprof_field *field = cprof_fields; field->name; field++) {
        format_cell(cell, field, stats, false);
        fprintf(printer->stream, ",%s", cell);
    }
    fputc('\n', printer->stream);
    return true;
}

static bool print_csv(struct printer *printer, unsigned flags) {
    fputs(printer->by_thread ? "name,thread" : "name", printer->stream);
    for (const struct cprof_field *field = cprof_fields; field->name; field++)
        fprintf(printer->stream, ",%s", field->name);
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
