#include "symbols/unit.h"

#include "symbols/die.h"
#include "symbols/sorted.h"

#include <dwarf.h>

void unit_free(Unit *unit) {
    g_clear_pointer(&unit->lines, g_array_unref);
    g_clear_pointer(&unit->pieces, g_array_unref);
    g_clear_pointer(&unit->copies, g_ptr_array_unref);
    g_free(unit);
}

Dwarf_Die unit_tree(const Unit *unit) {
    uint8_t type;
    Dwarf_Die split;
    bool is_split = dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr;
    return is_split ? split : unit->die;
}

/* It reaches to the next one. */
typedef struct {
    uint64_t address;
    const char *path;
    unsigned line;
} LineRange;

typedef struct {
    GArray *ranges;
    uint64_t run;   /* the size of the range that the last row with a line went into */
    LineRange open; /* continues the unit before, if it has a path */
    uint64_t open_run;
} LineTable;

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
static void add_rows(LineTable *table, Dwarf_Die *unit, DieNames *names) {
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
            path = die_names_path(names, unit, files, path_index = index);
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

const char *unit_line(Unit *unit, uint64_t address, unsigned *line) {
    if (!unit->lines) {
        unit->lines = g_array_set_size(g_array_new(false, true, sizeof(LineRange)), 1);
        LineTable table = {.ranges = unit->lines};
        if (unit->before) {
            add_rows(&table, unit->before, unit->names);
            leave_open(&table);
        }
        add_rows(&table, &unit->die, unit->names);
    }
    const LineRange *range = sorted_find(unit->lines, sizeof *range, address, &unit->recent_line);
    *line = range->line;
    return range->path;
}

/* Most copies never run, so `call` has only its `outer` until it is first returned. */
typedef struct {
    InlinedCall call;
    Dwarf_Die die;
} Copy;

/* It reaches to the next one. */
typedef struct {
    uint64_t address;
    Copy *innermost;
} Piece;

typedef struct {
    uint64_t low, high;
    Copy *copy;
    unsigned depth;
} CopyRange;

typedef struct {
    GPtrArray *copies;
    GArray *ranges;
    struct {
        Copy *copy;
        bool has_code;
    } scopes[DIE_DEPTH_LIMIT]; /* of the DIE that is being visited, and of its ancestors */
} Search;

static bool find_copies(void *context, Dwarf_Die *die, int tag, unsigned depth) {
    Search *search = context;
    search->scopes[depth] = search->scopes[depth - 1];
    if (tag == DW_TAG_subprogram) {
        /* The copies within a function that the linker discarded can have addresses of other code. */
        search->scopes[depth].has_code = die_address(die) != 0;
        search->scopes[depth].copy = NULL;
    } else if (tag == DW_TAG_inlined_subroutine && search->scopes[depth].has_code) {
        CopyRange range = {.copy = g_new(Copy, 1), .depth = depth};
        *range.copy = (Copy){.call.outer = (InlinedCall *)search->scopes[depth].copy, .die = *die};
        g_ptr_array_add(search->copies, range.copy);
        search->scopes[depth].copy = range.copy;
        for (DieRanges ranges = {.die = die}; die_next_range(&ranges, &range.low, &range.high);)
            g_array_append_val(search->ranges, range);
    }
    return die_is_scope(tag);
}

/* Drops the open ranges that have ended at the address, and returns the deepest of the others or NULL. */
static const CopyRange *deepest_open(GPtrArray *open, uint64_t address) {
    const CopyRange *deepest = NULL;
    for (unsigned i = open->len; i-- > 0;) {
        const CopyRange *range = open->pdata[i];
        if (range->high <= address)
            g_ptr_array_remove_index(open, i);
        else if (!deepest || range->depth >= deepest->depth)
            deepest = range;
    }
    return deepest;
}

/* A copy's ranges need not lie within those of the copy that holds it, so a stack would not do. */
static GArray *cut_into_pieces(GArray *ranges) {
    GArray *pieces = g_array_set_size(g_array_new(false, true, sizeof(Piece)), 1);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_array_sort(ranges, sorted_compare);
    CopyRange *all = (CopyRange *)ranges->data;
    size_t next = 0;
    for (uint64_t address = 0; address < UINT64_MAX;) {
        while (next < ranges->len && all[next].low <= address)
            g_ptr_array_add(open, &all[next++]);
        const CopyRange *deepest = deepest_open(open, address);
        Piece piece = {address, deepest ? deepest->copy : NULL};
        if (piece.innermost != g_array_index(pieces, Piece, pieces->len - 1).innermost)
            g_array_append_val(pieces, piece);
        address = MIN(deepest ? deepest->high : UINT64_MAX, next < ranges->len ? all[next].low : UINT64_MAX);
    }
    return pieces;
}

const InlinedCall *unit_inlined(Unit *unit, uint64_t address, uint64_t *end) {
    if (!unit->pieces) {
        g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CopyRange));
        unit->copies = g_ptr_array_new_with_free_func(g_free);
        Dwarf_Die tree = unit_tree(unit);
        die_walk(&tree, find_copies, &(Search){.copies = unit->copies, .ranges = ranges});
        unit->pieces = cut_into_pieces(ranges);
    }
    const Piece *piece = sorted_find(unit->pieces, sizeof *piece, address, &unit->recent_piece);
    *end = unit->recent_piece + 1 < unit->pieces->len ? piece[1].address : UINT64_MAX;
    for (Copy *copy = piece->innermost; copy && !copy->call.name; copy = (Copy *)copy->call.outer) {
        copy->call.name = die_names_find(unit->names, &copy->die);
        copy->call.file = die_names_file(unit->names, &copy->die, DW_AT_decl_file);
        copy->call.call_file = die_names_file(unit->names, &copy->die, DW_AT_call_file);
        copy->call.call_line = copy->call.call_file ? (unsigned)die_number(&copy->die, DW_AT_call_line) : 0;
    }
    return (const InlinedCall *)piece->innermost;
}
