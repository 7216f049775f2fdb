#include "symbols/debug_info.h"

#include "base/each.h"
#include "symbols/die.h"
#include "symbols/line_table.h"
#include "symbols/sorted.h"

#include <dwarf.h>

typedef struct {
    Dwarf_Die die;
    uint64_t low, high; /* around all of its code */
    Dwarf_Die *before;  /* the unit before it, if that ends at `low` */
    LineTable *lines;
    InlinedTable *inlined;
} Unit;

typedef struct {
    uint64_t low, high;
    Unit *unit; /* NULL in a gap between units */
} Stretch;

struct DebugInfo {
    GPtrArray *units;
    GArray *ranges;    /* the units' Stretches, which overlap where the linker has merged functions */
    GArray *stretches; /* disjoint, and from 0 to UINT64_MAX */
    size_t recent;
    SourcePaths *paths;
    DieNames *names;
};

static void unit_free(void *data) {
    Unit *unit = data;
    g_clear_pointer(&unit->lines, line_table_free);
    g_clear_pointer(&unit->inlined, inlined_table_free);
    g_free(unit);
}

/* With split DWARF, only the lines are in the object file, and the rest is in a .dwo file. */
static Dwarf_Die unit_tree(const Unit *unit) {
    uint8_t type;
    Dwarf_Die split;
    bool is_split = dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr;
    return is_split ? split : unit->die;
}

/* The units' own ranges are always there, unlike .debug_aranges, which clang leaves out. */
static void add_units(DebugInfo *info, ElfFile *file) {
    Dwarf *dwarf = file ? elf_file_dwarf(file) : NULL;
    Dwarf_Die die;
    for (Dwarf_CU *next = NULL; dwarf_get_units(dwarf, next, &next, NULL, NULL, &die, NULL) == 0;) {
        Stretch range = {0};
        for (DieRanges ranges = {.die = &die};
             die.addr && die_next_range(&ranges, &range.low, &range.high);) {
            if (!range.unit)
                g_ptr_array_add(info->units,
                                range.unit = g_memdup2(&(Unit){.die = die, .low = range.low}, sizeof(Unit)));
            range.unit->low = MIN(range.unit->low, range.low);
            range.unit->high = MAX(range.unit->high, range.high);
            g_array_append_val(info->ranges, range);
        }
        Unit *before = range.unit && info->units->len > 1 ? info->units->pdata[info->units->len - 2] : NULL;
        if (before && before->high == range.unit->low)
            range.unit->before = &before->die;
    }
}

static void extend_stretches(GArray *stretches, uint64_t high, Unit *unit) {
    Stretch *last = stretches->len ? &g_array_index(stretches, Stretch, stretches->len - 1) : NULL;
    Stretch next = {last ? last->high : 0, high, unit};
    if (next.high <= next.low)
        return;
    if (last && last->unit == unit)
        last->high = high;
    else
        g_array_append_val(stretches, next);
}

DebugInfo *debug_info_new(ObjectFile *object) {
    DebugInfo *info = g_new(DebugInfo, 1);
    *info = (DebugInfo){.units = g_ptr_array_new_with_free_func(unit_free),
                        .ranges = g_array_new(false, false, sizeof(Stretch)),
                        .stretches = g_array_new(false, false, sizeof(Stretch)),
                        .paths = source_paths_new(),
                        .names = die_names_new(object)};
    object_file_functions(object);
    add_units(info, object_file_elf(object));
    if (info->units->len == 0)
        add_units(info, object_file_debug_elf(object));

    /* The sort is stable, so code that several units claim goes to the first, whose copy the linker kept. */
    g_array_sort(info->ranges, sorted_compare);
    FOR_EACH (const Stretch, range, info->ranges) {
        extend_stretches(info->stretches, range->low, NULL);
        extend_stretches(info->stretches, range->high, range->unit);
    }
    extend_stretches(info->stretches, UINT64_MAX, NULL);
    return info;
}

void debug_info_free(DebugInfo *info) {
    if (!info)
        return;
    g_ptr_array_unref(info->units);
    g_array_unref(info->ranges);
    g_array_unref(info->stretches);
    source_paths_free(info->paths);
    die_names_free(info->names);
    g_free(info);
}

static const Stretch *find_stretch(DebugInfo *info, uint64_t address) {
    return sorted_find(info->stretches, sizeof(Stretch), address, &info->recent);
}

const char *debug_info_line(DebugInfo *info, uint64_t address, unsigned *line) {
    Unit *unit = find_stretch(info, address)->unit;
    *line = 0;
    if (unit && !unit->lines)
        unit->lines = line_table_new(&unit->die, unit->before, info->paths);
    return unit ? line_table_find(unit->lines, address, line) : NULL;
}

/* The innermost call at the address, and where its piece of the stretch ends. */
static const InlinedCall *find_piece(DebugInfo *info, const Stretch *stretch, uint64_t address,
                                     uint64_t *end) {
    Unit *unit = stretch->unit;
    if (unit && !unit->inlined) {
        Dwarf_Die tree = unit_tree(unit);
        unit->inlined = inlined_table_new(&tree, info->paths, info->names);
    }
    *end = UINT64_MAX;
    const InlinedCall *call = unit ? inlined_table_find(unit->inlined, address, end) : NULL;
    *end = MIN(*end, stretch->high);
    return call;
}

const InlinedCall *debug_info_inlined(DebugInfo *info, uint64_t address) {
    uint64_t end;
    return find_piece(info, find_stretch(info, address), address, &end);
}

void debug_info_visit_stretch(DebugInfo *info, uint64_t address, PieceVisitor visit, void *context) {
    const Stretch *stretch = find_stretch(info, address);
    for (uint64_t low = stretch->low, high; low < stretch->high; low = high) {
        const InlinedCall *call = find_piece(info, stretch, low, &high);
        visit(context, low, high, call);
    }
}

GArray *debug_info_merged(DebugInfo *info, uint64_t low, uint64_t high) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) trees = g_array_new(false, false, sizeof(Dwarf_Die));
    FOR_EACH (const Stretch, range, info->ranges) {
        if (range->low < high && range->high > low && g_hash_table_add(seen, range->unit)) {
            Dwarf_Die tree = unit_tree(range->unit);
            g_array_append_val(trees, tree);
        }
    }
    return merged_find(trees, info->names);
}
