#include "read/region_record.h"

#include "base/error.h"
#include "regions/statistics.h"
#include "regions/text.h"

#include <errno.h>
#include <string.h>

typedef struct {
    char *name;
    int pid;
    unsigned thread;
} Key;

typedef struct {
    RegionSplit split;
    GTree *tallies; /* Key to struct cprof_tally */
    bool lost;
} Reader;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static int key_compare(const void *left, const void *right, G_GNUC_UNUSED void *data) {
    const Key *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (order != 0)
        return order;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

static void key_free(void *key) {
    g_free(((Key *)key)->name);
    g_free(key);
}

static void row_free(void *row) {
    g_free(((RegionRow *)row)->name);
    g_free(row);
}

static void add_record(Reader *reader, struct cprof_record *record, int pid) {
    Key key = {record->name, reader->split == REGION_SPLIT_NONE ? 0 : pid,
               reader->split == REGION_SPLIT_THREAD ? record->thread : 0};
    struct cprof_tally *tally = g_tree_lookup(reader->tallies, &key);
    if (!tally) {
        tally = g_new0(struct cprof_tally, 1);
        key.name = g_strdup(key.name);
        g_tree_insert(reader->tallies, g_memdup2(&key, sizeof key), tally);
    }
    cprof_tally_add(tally, record);
    tally->stats.misuse[CPROF_LEFT_OPEN] += record->open;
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
static bool read_file(Reader *reader, const char *path, GError **error) {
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
    for (uint64_t i = 0; i < header.records; i++) {
        struct cprof_record record;
        if (fread(&record, sizeof record, 1, file) != 1 || !record_is_sound(&record))
            return ferror(file) ? fail_to_read(error, errno) : fail_as_damaged(error);
        add_record(reader, &record, header.pid);
    }
    return true;
}

static void add_row(RegionRecord *result, const Key *key, const struct cprof_tally *tally) {
    if (tally->stats.calls == 0)
        return;
    RegionRow *row = g_new(RegionRow, 1);
    *row = (RegionRow){.name = g_strdup(key->name), .pid = key->pid, .thread = key->thread};
    cprof_tally_summarise(tally, &row->stats);
    g_ptr_array_add(result->rows, row);
}

static void add_misuses(RegionRecord *result, const char *name, const uint64_t counts[CPROF_MISUSE_KINDS]) {
    for (enum cprof_misuse kind = 0; kind < CPROF_MISUSE_KINDS; kind++) {
        if (counts[kind] == 0)
            continue;
        char sentence[CPROF_SENTENCE_SIZE];
        cprof_text_misuse(sentence, name, kind, counts[kind]);
        g_ptr_array_add(result->misuses, g_strdup(sentence));
    }
}

static bool node_has_name(GTreeNode *node, const char *name) {
    return node && strcmp(((const Key *)g_tree_node_key(node))->name, name) == 0;
}

/* Misuse is told once for each name, however the rows are split. */
static RegionRecord *summarise(const Reader *reader) {
    RegionRecord *result = g_new(RegionRecord, 1);
    *result = (RegionRecord){g_ptr_array_new_with_free_func(row_free), g_ptr_array_new_with_free_func(g_free),
                             reader->lost};
    for (GTreeNode *node = g_tree_node_first(reader->tallies); node;) {
        const char *name = ((const Key *)g_tree_node_key(node))->name;
        uint64_t misuse[CPROF_MISUSE_KINDS] = {0};
        for (; node_has_name(node, name); node = g_tree_node_next(node)) {
            const struct cprof_tally *tally = g_tree_node_value(node);
            add_row(result, g_tree_node_key(node), tally);
            for (unsigned kind = 0; kind < CPROF_MISUSE_KINDS; kind++)
                misuse[kind] += tally->stats.misuse[kind];
        }
        add_misuses(result, name, misuse);
    }
    return result;
}

RegionRecord *region_record_read(const char *folder, RegionSplit split, GError **error) {
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    if (!dir) {
        fail_to_read(error, errno);
        return NULL;
    }
    g_autoptr(GTree) tallies = g_tree_new_full(key_compare, NULL, key_free, g_free);
    Reader reader = {split, tallies, false};
    for (const char *entry; (entry = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, entry, NULL);
        if (!read_file(&reader, path, error))
            return NULL;
    }
    return summarise(&reader);
}

void region_record_free(RegionRecord *record) {
    if (!record)
        return;
    g_ptr_array_unref(record->rows);
    g_ptr_array_unref(record->misuses);
    g_free(record);
}
