#include "symbols/inlined.h"

#include "symbols/die.h"
#include "symbols/sorted.h"

#include <dwarf.h>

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

struct InlinedTable {
    GPtrArray *copies;
    GArray *pieces; /* the first starts at 0 */
    size_t recent;
    SourcePaths *paths;
    DieNames *names;
};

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

InlinedTable *inlined_table_new(Dwarf_Die *unit, SourcePaths *paths, DieNames *names) {
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CopyRange));
    Search search = {.copies = g_ptr_array_new_with_free_func(g_free), .ranges = ranges};
    die_walk(unit, find_copies, &search);
    InlinedTable table = {search.copies, cut_into_pieces(ranges), 0, paths, names};
    return g_memdup2(&table, sizeof table);
}

void inlined_table_free(InlinedTable *table) {
    g_ptr_array_unref(table->copies);
    g_array_unref(table->pieces);
    g_free(table);
}

const InlinedCall *inlined_table_find(InlinedTable *table, uint64_t address, uint64_t *end) {
    const Piece *piece = sorted_find(table->pieces, sizeof *piece, address, &table->recent);
    *end = table->recent + 1 < table->pieces->len ? piece[1].address : UINT64_MAX;
    for (Copy *copy = piece->innermost; copy && !copy->call.name; copy = (Copy *)copy->call.outer) {
        copy->call.name = die_names_find(table->names, &copy->die);
        copy->call.file = source_paths_find(table->paths, &copy->die, DW_AT_decl_file);
        copy->call.call_file = source_paths_find(table->paths, &copy->die, DW_AT_call_file);
        copy->call.call_line = copy->call.call_file ? (unsigned)die_number(&copy->die, DW_AT_call_line) : 0;
    }
    return (const InlinedCall *)piece->innermost;
}
