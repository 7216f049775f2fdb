#include "view/diff.h"

#include <string.h>

/* What changes from build to build while the function stays the same. In order: "f.isra.0",
 * "f(int) [clone .cold]", "f (.llvm.1A2B)", "a::f::h0123456789abcdef" and "a[0123456789abcdef]::f". */
#define DECORATIONS                                                                                          \
    "(?:\\.(?:llvm|isra|constprop|part|cold|lto_priv|localalias|__uniq|specialized)(?:\\.[0-9A-F]+)?)+$"     \
    "| \\[clone [^\\]]+\\]| \\(\\.llvm\\.[0-9A-F]+\\)$|::h[0-9a-f]{16}\\b|\\[[0-9a-f]{12,16}\\](?=::)"

static void add_alias(GHashTable *aliases, const char *name, Pattern *decoration, GStringChunk *names) {
    if (!name || g_hash_table_contains(aliases, name))
        return;
    g_autofree char *plain = pattern_match(decoration, name) ? pattern_replace(decoration, name, "") : NULL;
    g_hash_table_insert(aliases, (char *)name, g_string_chunk_insert_const(names, plain ? plain : name));
}

static GHashTable *function_aliases(const Profiler *profiler, GStringChunk *names) {
    Pattern *decoration = pattern_constant(DECORATIONS);
    /* gcc numbers the static variables of functions, as in "buffer.3". */
    Pattern *of_variable = pattern_constant(DECORATIONS "|\\.\\d+$");
    GHashTable *aliases = g_hash_table_new(NULL, NULL);
    FOR_EACH_KEY (const Function, function, &profiler->functions)
        add_alias(aliases, function->name, decoration, names);
    FOR_EACH_KEY (const Inlined, inlined, &profiler->inlined)
        add_alias(aliases, inlined->name, decoration, names);
    FOR_EACH_KEY (const Datum, datum, &profiler->data)
        add_alias(aliases, datum->function ? datum->function : datum->name,
                  datum->kind == DATUM_GLOBAL ? of_variable : decoration, names);
    return aliases;
}

/* Program names count as paths: they match in the same way. */
static GHashTable *paths_of(const Profiler *profiler) {
    GHashTable *paths = g_hash_table_new(NULL, NULL);
    FOR_EACH_KEY (const Function, function, &profiler->functions) {
        g_hash_table_add(paths, (char *)function->file);
        g_hash_table_add(paths, (char *)function->object);
    }
    FOR_EACH_KEY (const Site, site, &profiler->sites)
        g_hash_table_add(paths, (char *)site->file);
    FOR_EACH_KEY (const Task, task, &profiler->tasks)
        g_hash_table_add(paths, (char *)task->program);
    FOR_EACH_KEY (const Datum, datum, &profiler->data) {
        g_hash_table_add(paths, (char *)datum->file);
        g_hash_table_add(paths, (char *)datum->object);
    }
    g_hash_table_remove(paths, NULL);
    return paths;
}

/* No checkout is deeper than this, and the whole path is tried first. */
enum { LONGEST_ENDING = 24, WHOLE_PATH };

/* The last `parts` parts of the path, or NULL if it has fewer. */
static const char *path_ending(const char *path, int parts) {
    if (parts == WHOLE_PATH)
        return path;
    for (const char *at = path + strlen(path); at > path; at--)
        if ((at[-1] == '/' || at[-1] == '\\') && --parts == 0)
            return at;
    return parts == 1 ? path : NULL;
}

/* Maps each ending to the one path that has it, or to NULL where several do. */
static GHashTable *paths_by_ending(GHashTable *paths, int parts) {
    GHashTable *by_ending = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, paths);
    for (void *path; g_hash_table_iter_next(&iterator, &path, NULL);) {
        const char *ending = path_ending(path, parts);
        if (ending)
            g_hash_table_insert(by_ending, (char *)ending,
                                g_hash_table_contains(by_ending, ending) ? NULL : path);
    }
    return by_ending;
}

static GHashTable *path_aliases(const Profiler *old, const Profiler *now) {
    GHashTable *aliases = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) old_paths = paths_of(old);
    g_autoptr(GHashTable) new_paths = paths_of(now);
    for (int parts = WHOLE_PATH; parts > 0 && g_hash_table_size(old_paths); parts--) {
        g_autoptr(GHashTable) olds = paths_by_ending(old_paths, parts);
        g_autoptr(GHashTable) news = paths_by_ending(new_paths, parts);
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, olds);
        for (void *ending, *old_path; g_hash_table_iter_next(&iterator, &ending, &old_path);) {
            void *new_path = g_hash_table_lookup(news, ending);
            if (!old_path || !new_path)
                continue;
            g_hash_table_insert(aliases, old_path, new_path);
            g_hash_table_remove(old_paths, old_path);
            g_hash_table_remove(new_paths, new_path);
        }
    }
    return aliases;
}

void aliases_init(Aliases *of_old, Aliases *of_now, const Profiler *old, const Profiler *now,
                  GStringChunk *names) {
    bool by_name = old && !(old->detail & now->detail & DETAIL_FUNCTIONS);
    *of_now = (Aliases){function_aliases(now, names), NULL, by_name};
    if (old)
        *of_old = (Aliases){function_aliases(old, names), path_aliases(old, now), by_name};
}

void aliases_clear(Aliases *aliases) {
    g_clear_pointer(&aliases->functions, g_hash_table_unref);
    g_clear_pointer(&aliases->paths, g_hash_table_unref);
}

enum { PATHS = PART_FILE | PART_OBJECT, EVERY_PART = PATHS | PART_FUNCTION | PART_LINE };

/* For a key: how many rows of each side have it, and the last of them. */
enum { NOW_COUNT, NOW_ROW, OLD_COUNT, OLD_ROW, CANDIDATES_WIDTH };

static Label label_key(Label label, unsigned parts) {
    label.function = parts & PART_FUNCTION || !(label.line || label.address) ? label.function : NULL;
    label.file = parts & PART_FILE ? label.file : NULL;
    label.object = parts & PART_OBJECT ? label.object : NULL;
    label.form = parts & PATHS ? label.form : FORM_REAL;
    label.line = parts & PART_LINE ? label.line : 0;
    return label;
}

/* Pairs the rows that have no partner yet and are alone on their side with their key. */
static void pair(const GArray *now, const GArray *old, unsigned parts, uint32_t *partners, bool *taken) {
    g_auto(Tally) candidates = tally_make(sizeof(Label), CANDIDATES_WIDTH);
    for (size_t i = 0; i < (size_t)now->len + old->len; i++) {
        bool is_old = i >= now->len;
        size_t index = is_old ? i - now->len : i;
        Label key = label_key(row_at(is_old ? old : now, index)->label, parts);
        if ((is_old ? partners[index] != TALLY_ABSENT : taken[index]) ||
            (!(parts & PATHS) && !key.function && !key.program && !key.region))
            continue;
        int64_t *counts = tally_at(&candidates, &key);
        counts[is_old ? OLD_COUNT : NOW_COUNT]++;
        counts[is_old ? OLD_ROW : NOW_ROW] = (int64_t)index;
    }
    for (uint32_t i = 0; i < candidates.count; i++) {
        const int64_t *counts = tally_counts(&candidates, i);
        if (counts[NOW_COUNT] == 1 && counts[OLD_COUNT] == 1) {
            partners[counts[OLD_ROW]] = (uint32_t)counts[NOW_ROW];
            taken[counts[NOW_ROW]] = true;
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): a function has lines, and a line has calls
static void join(Rows *owner, GArray *now, const GArray *old, unsigned key) {
    g_autofree uint32_t *partners = g_new(uint32_t, old->len);
    g_autofree bool *taken = g_new0(bool, now->len);
    for (size_t i = 0; i < old->len; i++)
        partners[i] = TALLY_ABSENT;
    pair(now, old, key, partners, taken);
    pair(now, old, (key | PART_FUNCTION) & ~(unsigned)PART_OBJECT, partners, taken);
    pair(now, old, (key | PART_FUNCTION) & ~(unsigned)PATHS, partners, taken);
    for (size_t i = 0; i < old->len; i++) {
        const Row *before = row_at(old, i);
        if (partners[i] == TALLY_ABSENT) {
            partners[i] = now->len;
            g_array_append_vals(
                now, &(Row){.label = before->label, .text = before->text, .files = before->files}, 1);
        }
        Row *row = row_at(now, partners[i]);
        row->sides[SIDE_OLD] = before->sides[SIDE_NOW];
        if (!before->children)
            continue;
        if (!row->children)
            row->children = rows_new_list(owner);
        join(owner, row->children, before->children, EVERY_PART);
    }
}

static int line_compare(const void *a, const void *b) {
    return COMPARE((*(const Row *const *)a)->label.line, (*(const Row *const *)b)->label.line);
}

static bool same_size(const Row *one, const Row *other) {
    return memcmp(row_size(one), row_size(other), SIZE_COLUMNS * sizeof(int64_t)) == 0;
}

/* The lists have the rows that one function allocates. If it has gained or lost some, those that kept their
 * size are matched first. The others match in order if they are as many, and else only by their lines. */
static void follow_allocations(GPtrArray *now, GPtrArray *old) {
    g_ptr_array_sort(now, line_compare);
    g_ptr_array_sort(old, line_compare);
    for (unsigned i = 0; now->len != old->len && i < old->len;) {
        unsigned match = 0;
        while (match < now->len && !same_size(old->pdata[i], now->pdata[match]))
            match++;
        if (match == now->len)
            i++;
        else
            ((Row *)g_ptr_array_remove_index(old, i))->label.line =
                ((Row *)g_ptr_array_remove_index(now, match))->label.line;
    }
    for (unsigned i = 0; i < old->len; i++) {
        Label *label = &((Row *)old->pdata[i])->label;
        bool stays = false;
        FOR_EACH_POINTER (const Row, row, now)
            stays |= row->label.line == label->line;
        if (now->len == old->len)
            label->line = ((const Row *)now->pdata[i])->label.line;
        else
            label->old_line = !stays;
    }
}

/* Gives each old row of data the line that allocates it now. */
static void follow_data(const GArray *now, const GArray *old) {
    g_auto(Tally) functions = tally_make(sizeof(Label), 0);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const GArray *rows = side == SIDE_NOW ? now : old;
        FOR_EACH (Row, row, rows) {
            if (!row->label.line)
                continue;
            Label key = label_key(row->label, PART_FUNCTION | PART_FILE);
            uint32_t list = tally_add(&functions, &key) * SIDE_COUNT + side;
            while (lists->len < functions.count * SIDE_COUNT)
                g_ptr_array_add(lists, g_ptr_array_new());
            g_ptr_array_add(lists->pdata[list], row);
        }
    }
    for (unsigned i = 0; i < lists->len; i += SIDE_COUNT)
        if (((GPtrArray *)lists->pdata[i + SIDE_NOW])->len)
            follow_allocations(lists->pdata[i + SIDE_NOW], lists->pdata[i + SIDE_OLD]);
}

void diff_join(Rows *now, const Rows *old, unsigned key) {
    if (key & PART_DATA)
        follow_data(now->rows, old->rows);
    join(now, now->rows, old->rows, key);
}

void diff_keep_present(Rows *joined, Side side) {
    unsigned kept = 0;
    FOR_EACH (const Row, row, joined->rows)
        if (row_is_in(row, side))
            *row_at(joined->rows, kept++) = *row;
    g_array_set_size(joined->rows, kept);
}
