/* Lets a program read and reset its own statistics. The lock keeps resets and readings apart; threads that
 * are recording do not take it. */
#include "process.h"
#include "statistics.h"
#include "thread.h"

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
    struct cprof_tally tally = {0};
    struct cprof_process *process = cprof_process_lock();
    if (process) {
        for (const struct cprof_record *record = process->records[id]; record; record = record->next)
            if (thread == ALL_THREADS || record->thread == thread)
                cprof_tally_add(&tally, record);
        cprof_process_unlock(process);
    }
    cprof_tally_summarise(&tally, stats);
    return stats->calls > 0;
}

bool cprof_read(const char *name, struct cprof_stats *stats) {
    return read_stats(id_to_query(name), ALL_THREADS, stats);
}

bool cprof_read_thread(const char *name, struct cprof_stats *stats) {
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
    reset_ids(id, id + 1u);
}

void cprof_reset_all(void) {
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
