#include "symbols/line_table.h"

#include "symbols/die.h"
#include "symbols/sorted.h"

#include <dwarf.h>
#include <string.h>

struct SourcePaths {
    GStringChunk *texts;
    GHashTable *by_entry; /* from the string that libdw has for an entry of a unit's file table */
};

/* It reaches to the next one. */
typedef struct {
    uint64_t address;
    const char *path;
    unsigned line;
} LineRange;

struct LineTable {
    GArray *ranges; /* the first starts at 0 */
    size_t recent;
    uint64_t run;   /* the size of the range that the last row with a place went into */
    LineRange open; /* continues the unit before, if it has a path */
    uint64_t open_run;
};

SourcePaths *source_paths_new(void) {
    SourcePaths paths = {g_string_chunk_new(1 << 12), g_hash_table_new(NULL, NULL)};
    return g_memdup2(&paths, sizeof paths);
}

void source_paths_free(SourcePaths *paths) {
    g_string_chunk_free(paths->texts);
    g_hash_table_unref(paths->by_entry);
    g_free(paths);
}

static bool is_in_folder(const char *path, const char *folder) {
    return folder && g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

/* Before DWARF 5, folder 0 is the compiler's working folder itself, which libdw has then put in front. */
static bool has_working_folder(Dwarf_Die *unit, Dwarf_Files *files, const char *entry) {
    Dwarf_Half version;
    const char *const *folders;
    size_t count;
    if (dwarf_cu_info(unit->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL) != 0 || version >= 5 ||
        dwarf_getsrcdirs(files, &folders, &count) != 0)
        return false;
    for (size_t i = 1; i < count; i++)
        if (is_in_folder(entry, folders[i]) && !strchr(entry + strlen(folders[i]) + 1, '/'))
            return false;
    return is_in_folder(entry, folders[0]);
}

/* Valgrind puts the working folder before every relative folder, even before itself: ./elf/./elf/rtld.c. */
static const char *find_path(SourcePaths *paths, Dwarf_Die *unit, Dwarf_Files *files, size_t index) {
    const char *entry = dwarf_filesrc(files, index, NULL, NULL);
    char *path = g_hash_table_lookup(paths->by_entry, entry);
    if (path || !entry || strcmp(entry, "???") == 0)
        return path;
    const char *folder = die_string(unit, DW_AT_comp_dir);
    bool whole = *entry == '/' || !folder || !*folder || has_working_folder(unit, files, entry);
    g_autofree char *joined = whole ? NULL : g_strconcat(folder, "/", entry, NULL);
    path = g_string_chunk_insert_const(paths->texts, whole ? entry : joined);
    g_hash_table_insert(paths->by_entry, (char *)entry, path);
    return path;
}

const char *source_paths_find(SourcePaths *paths, Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute value;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    bool found = dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &index) == 0 &&
                 dwarf_cu_die(value.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
                 dwarf_getsrcfiles(&unit, &files, NULL) == 0;
    return found ? find_path(paths, &unit, files, index) : NULL;
}

static void append_range(GArray *ranges, LineRange range) {
    const LineRange *last = &g_array_index(ranges, LineRange, ranges->len - 1);
    if (last->path != range.path || last->line != range.line)
        g_array_append_val(ranges, range);
}

/* A run must give the same rows with every engine, so this repeats what Valgrind does with a row of `size`
 * bytes, although DWARF says otherwise. `run` is the size of the range that the row before went into. */
static void add_as_valgrind(GArray *ranges, LineRange range, uint64_t size, uint64_t *run) {
    enum { LONGEST_RANGE = 4095, LAST_LINE = (1 << 20) - 1 };
    if (!range.path || range.line > LAST_LINE) {
        append_range(ranges, (LineRange){.address = range.address});
        return;
    }
    /* A row that is too long keeps only its first byte. */
    uint64_t kept = size > LONGEST_RANGE ? 1 : size;
    /* A row with the line number of the one before joins it, even if it is in another file. */
    const LineRange *last = &g_array_index(ranges, LineRange, ranges->len - 1);
    bool joins = last->path && last->line == range.line && *run + kept <= LONGEST_RANGE;
    *run = joins ? *run + kept : kept;
    if (!joins)
        append_range(ranges, range);
    if (kept < size)
        append_range(ranges, (LineRange){.address = range.address + kept});
}

/* Of several rows at one address the last counts, whether or not it starts a statement. */
static void add_rows(LineTable *table, Dwarf_Die *unit, SourcePaths *paths) {
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(unit, &rows, &count) != 0)
        count = 0;
    const char *path = NULL;
    size_t path_index = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr address;
        Dwarf_Addr next = UINT64_MAX;
        dwarf_lineaddr(row, &address);
        dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &next);
        if (next == address)
            continue;
        bool ends_sequence;
        int line;
        Dwarf_Files *files;
        size_t index;
        dwarf_lineendsequence(row, &ends_sequence);
        dwarf_lineno(row, &line);
        bool placed = !ends_sequence && dwarf_line_file(row, &files, &index) == 0;
        if (placed && index != path_index)
            path = find_path(paths, unit, files, path_index = index);
        if (placed && table->open.path && table->open.address == address) {
            append_range(table->ranges, table->open);
            table->run = table->open_run;
        }
        add_as_valgrind(table->ranges, (LineRange){address, placed ? path : NULL, (unsigned)line},
                        next - address, &table->run);
    }
}

/* Valgrind joins rows across units too, so the last range of the unit before is left open at its end. */
static void leave_open(LineTable *table) {
    const LineRange *ranges = (const LineRange *)table->ranges->data;
    size_t count = table->ranges->len;
    if (count > 2)
        table->open = (LineRange){ranges[count - 1].address, ranges[count - 2].path, ranges[count - 2].line};
    table->open_run = table->run;
    g_array_set_size(table->ranges, 1);
}

LineTable *line_table_new(Dwarf_Die *unit, Dwarf_Die *before, SourcePaths *paths) {
    LineTable table = {.ranges = g_array_set_size(g_array_new(false, true, sizeof(LineRange)), 1)};
    if (before) {
        add_rows(&table, before, paths);
        leave_open(&table);
    }
    add_rows(&table, unit, paths);
    return g_memdup2(&table, sizeof table);
}

void line_table_free(LineTable *table) {
    g_array_unref(table->ranges);
    g_free(table);
}

const char *line_table_find(LineTable *table, uint64_t address, unsigned *line) {
    const LineRange *range = sorted_find(table->ranges, sizeof *range, address, &table->recent);
    *line = range->line;
    return range->path;
}
