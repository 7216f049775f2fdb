#include "read/regions.h"

#include "base/error.h"
#include "regions/statistics.h"
#include "regions/text.h"

#include <errno.h>
#include <math.h>
#include <string.h>

typedef struct {
    char *name;
    int pid;
    unsigned thread;
} Key;

typedef struct {
    unsigned wanted; /* the Detail that splits a region into rows */
    GTree *rows;     /* Key to struct cprof_statistics */
    bool lost;
    bool heap_unknown;
    bool heap; /* some call recorded heap growth */
} Reader;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static int key_compare(const void *left, const void *right, G_GNUC_UNUSED void *data) {
    const Key *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : COMPARE(a->pid, b->pid);
    return order ? order : COMPARE(a->thread, b->thread);
}

static void key_free(void *key) {
    g_free(((Key *)key)->name);
    g_free(key);
}

static void add_record(Reader *reader, struct cprof_record *record, int pid) {
    Key key = {record->name, reader->wanted & (DETAIL_PROCESSES | DETAIL_THREADS) ? pid : 0,
               reader->wanted & DETAIL_THREADS ? record->thread : 0};
    struct cprof_statistics *merged = g_tree_lookup(reader->rows, &key);
    if (!merged) {
        merged = g_new0(struct cprof_statistics, 1);
        key.name = g_strdup(key.name);
        g_tree_insert(reader->rows, g_memdup2(&key, sizeof key), merged);
    }
    cprof_statistics_add(merged, record);
    merged->stats.misuse[CPROF_LEFT_OPEN] += record->open;
    reader->heap |= merged->stats.heap_calls > 0;
}

static bool record_is_sound(const struct cprof_record *record) {
    /* No record can count this many calls, and below it no sum of records overflows. */
    const uint64_t most_calls = UINT64_C(1) << 48;
    for (unsigned i = 0; i < CPROF_BUCKETS; i++)
        if (record->buckets[i].count > most_calls)
            return false;
    return record->name[0] && memchr(record->name, '\0', sizeof record->name) &&
           record->thread <= CPROF_MAX_THREADS && record->open <= CPROF_MAX_DEPTH;
}

static bool fail_to_read(GError **error, int code) {
    return FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot read the program's record of its regions: %s",
                g_strerror(code));
}

static bool fail_as_damaged(GError **error) {
    return FAIL(error, CPROF_ERROR_MEASUREMENT,
                "the program's record of its regions is damaged; check it for stray writes to memory");
}

/* Copies rather than maps: a process that outlived the run may still be writing. */
static bool read_records(Reader *reader, const char *path, GError **error) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail_as_damaged(error);
    g_autoptr(FILE) file = fopen(path, "rbe");
    if (!file)
        return fail_to_read(error, errno);

    struct cprof_file_header header;
    if (fread(&header, sizeof header, 1, file) != 1 || header.magic == 0) {
        reader->lost = true;
        return true;
    }
    if (header.magic != CPROF_FILE_MAGIC)
        return fail_as_damaged(error);
    if (header.version != CPROF_FILE_VERSION)
        return FAIL(error, CPROF_ERROR_MEASUREMENT,
                    "the program's libcprof writes format %u and this cprof reads format %u; link the "
                    "program with the libcprof that came with this cprof",
                    header.version, CPROF_FILE_VERSION);

    reader->lost |= header.lost != 0;
    reader->heap_unknown |= header.heap_unknown != 0;
    for (uint64_t i = 0; i < header.records; i++) {
        struct cprof_record record;
        if (fread(&record, sizeof record, 1, file) != 1 || !record_is_sound(&record))
            return ferror(file) ? fail_to_read(error, errno) : fail_as_damaged(error);
        add_record(reader, &record, header.pid);
    }
    return true;
}

/* Null past the last event. */
static const struct cprof_field *field_of_event(size_t column) {
    for (const struct cprof_field *field = cprof_fields; field->name; field++)
        if (field->event == column + 1)
            return field;
    return NULL;
}

Profiler *regions_new_profiler(unsigned wanted, bool heap) {
    Profiler *profiler = profiler_new(PROFILER_REGIONS, wanted);
    profiler->detail = DETAIL_PROCESSES | DETAIL_THREADS;
    const struct cprof_field *field;
    for (size_t i = 0; (field = field_of_event(i)) && (heap || !g_str_has_prefix(field->name, "heap_"));
         i++) {
        profiler_add_event(profiler, field->name, NULL);
        profiler_event(profiler, i)->meaning = field->meaning;
        /* A region's total includes the regions inside it, so only counts and self time add up over rows. */
        profiler_event(profiler, i)->per_row =
            field->unit != CPROF_UNIT_COUNT && strcmp(field->name, "self_ns") != 0;
    }
    for (size_t i = 0; i < profiler_width(profiler); i++)
        if (field_of_event(i)->unit == CPROF_UNIT_BYTES)
            profiler_event(profiler, i)->samples = (size_t)profiler_find_event(profiler, "heap_calls");
    return profiler;
}

static GArray *histogram_of(const struct cprof_stats *stats) {
    GArray *histogram = g_array_new(false, false, sizeof(Bucket));
    for (unsigned i = 0; i < CPROF_BUCKETS; i++) {
        Bucket bucket = {cprof_bucket_min_ns(i), cprof_bucket_max_ns(i), stats->histogram[i]};
        if (bucket.calls)
            g_array_append_val(histogram, bucket);
    }
    return histogram;
}

static bool add_row(Profiler *profiler, const Key *key, const struct cprof_statistics *merged,
                    GError **error) {
    struct cprof_stats stats;
    cprof_statistics_summarise(merged, &stats);
    int64_t costs[MAX_EVENTS];
    for (size_t i = 0; i < profiler_width(profiler); i++) {
        const struct cprof_field *field = field_of_event(i);
        const void *value = (const char *)&stats + field->offset;
        costs[i] =
            field->unit == CPROF_UNIT_REAL_NS ? llround(*(const double *)value) : *(const int64_t *)value;
    }
    Site site = {
        .function =
            tally_add(&profiler->functions, &(Function){.name = profiler_intern(profiler, key->name)}),
        .stack = NO_STACK,
        .task = profiler_add_task(profiler, (Task){.process = (uint32_t)key->pid, .thread = key->thread})};
    g_ptr_array_add(profiler->regions.histograms, histogram_of(&stats));
    return profiler_add_cost(profiler, &site, costs, error);
}

static void note_misuses(Profiler *profiler, const char *name, const uint64_t counts[CPROF_MISUSE_KINDS]) {
    for (enum cprof_misuse kind = 0; kind < CPROF_MISUSE_KINDS; kind++) {
        if (counts[kind] == 0)
            continue;
        char sentence[CPROF_SENTENCE_SIZE];
        cprof_text_misuse(sentence, name, kind, counts[kind]);
        if (kind == CPROF_UNMATCHED || kind == CPROF_BAD_NAME)
            profiler_note(profiler, "%s", sentence);
        else
            profiler_note_gap(profiler, "%s", sentence);
    }
}

/* Misuse is told once for each name, however the rows are split. */
static bool add_rows(Profiler *profiler, GTree *rows, GError **error) {
    for (GTreeNode *node = g_tree_node_first(rows); node;) {
        const char *name = ((const Key *)g_tree_node_key(node))->name;
        uint64_t misuse[CPROF_MISUSE_KINDS] = {0};
        for (; node && strcmp(((const Key *)g_tree_node_key(node))->name, name) == 0;
             node = g_tree_node_next(node)) {
            const struct cprof_statistics *merged = g_tree_node_value(node);
            if (merged->stats.calls > 0 && !add_row(profiler, g_tree_node_key(node), merged, error))
                return false;
            for (unsigned kind = 0; kind < CPROF_MISUSE_KINDS; kind++)
                misuse[kind] += merged->stats.misuse[kind];
        }
        note_misuses(profiler, name, misuse);
    }
    return true;
}

Profiler *regions_read(const char *folder, unsigned wanted, GError **error) {
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    if (!dir) {
        fail_to_read(error, errno);
        return NULL;
    }
    g_autoptr(GTree) rows = g_tree_new_full(key_compare, NULL, key_free, g_free);
    Reader reader = {.wanted = wanted, .rows = rows};
    for (const char *entry; (entry = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, entry, NULL);
        if (!read_records(&reader, path, error))
            return NULL;
    }
    g_autoptr(Profiler) profiler = regions_new_profiler(wanted, reader.heap);
    if (reader.lost)
        profiler_note_gap(profiler, "a process could not record all its regions; the temporary folder may be "
                                    "full, or out of its reach");
    if (reader.heap_unknown) {
        /* Figures from the other processes alone would pass for those of the whole run. */
        profiler->complete &= !reader.heap;
        profiler_note_as(profiler, reader.heap,
                         "heap growth was not measured in a process that does not use glibc's malloc");
    }
    return add_rows(profiler, rows, error) ? g_steal_pointer(&profiler) : NULL;
}
