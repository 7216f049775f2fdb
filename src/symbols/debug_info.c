#include "symbols/debug_info.h"

#include "base/each.h"
#include "symbols/die.h"
#include "symbols/sorted.h"

#include <dwarf.h>

typedef struct {
    uint64_t low, high;
    Unit *unit; /* NULL in a gap between units */
} Stretch;

struct DebugInfo {
    GPtrArray *units;
    GArray *ranges;    /* the units' Stretches, which overlap where the linker has merged functions */
    GArray *stretches; /* disjoint, and from 0 to UINT64_MAX */
    size_t recent;
    DieNames *names;
};

/* The units' own ranges are always there, unlike .debug_aranges, which clang leaves out. */
static void add_units(DebugInfo *info, ObjectFile *file) {
    Dwarf *dwarf = file ? object_file_dwarf(file) : NULL;
    Dwarf_Die die;
    for (Dwarf_CU *next = NULL; dwarf_get_units(dwarf, next, &next, NULL, NULL, &die, NULL) == 0;) {
        Stretch range = {0};
        for (DieRanges ranges = {.die = &die};
             die.addr && die_next_range(&ranges, &range.low, &range.high);) {
            if (!range.unit)
                g_ptr_array_add(info->units, range.unit = g_memdup2(
                                                 &(Unit){.die = die, .names = info->names, .low = range.low},
                                                 sizeof(Unit)));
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
    *info = (DebugInfo){.units = g_ptr_array_new_with_free_func((GDestroyNotify)unit_free),
                        .ranges = g_array_new(false, false, sizeof(Stretch)),
                        .stretches = g_array_new(false, false, sizeof(Stretch)),
                        .names = die_names_new(object)};
    object_file_functions(object);
    add_units(info, object);
    if (info->units->len == 0)
        add_units(info, object_file_debug(object));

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
    die_names_free(info->names);
    g_free(info);
}

static const Stretch *find_stretch(DebugInfo *info, uint64_t address) {
    return sorted_find(info->stretches, sizeof(Stretch), address, &info->recent);
}

const char *debug_info_line(DebugInfo *info, uint64_t address, unsigned *line) {
    Unit *unit = find_stretch(info, address)->unit;
    *line = 0;
    return unit ? unit_line(unit, address, line) : NULL;
}

const InlinedCall *debug_info_inlined(DebugInfo *info, uint64_t address) {
    Unit *unit = find_stretch(info, address)->unit;
    return unit ? unit_inlined(unit, address, &(uint64_t){0}) : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the compiler inlines, and at most DIE_DEPTH_LIMIT
uint32_t inlined_call_number(const InlinedCall *call, Profiler *profiler, GHashTable *numbers) {
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, call));
    if (!call || number)
        return number;
    Inlined copy = {profiler_name(profiler, call->name), profiler_name(profiler, call->file),
                    profiler_name(profiler, call->call_file), call->call_line,
                    inlined_call_number(call->outer, profiler, numbers)};
    number = tally_add(&profiler->inlined, &copy);
    g_hash_table_insert(numbers, (void *)call, GUINT_TO_POINTER(number));
    return number;
}

bool debug_info_next_piece(DebugInfo *info, CodePiece *piece) {
    const Stretch *stretch = find_stretch(info, piece->high);
    uint64_t end = UINT64_MAX;
    const InlinedCall *call = stretch->unit ? unit_inlined(stretch->unit, piece->high, &end) : NULL;
    *piece = (CodePiece){piece->high, MIN(end, stretch->high), call};
    return piece->low < UINT64_MAX;
}

uint64_t debug_info_stretch(DebugInfo *info, uint64_t address, uint64_t *end) {
    const Stretch *stretch = find_stretch(info, address);
    *end = stretch->high;
    return stretch->low;
}

typedef struct {
    uint64_t address; /* 0 if it has lost its code */
    Dwarf_Die die;
    uint64_t shape; /* 0 until it is needed */
} Definition;

static bool find_definitions(void *definitions, Dwarf_Die *die, int tag, unsigned depth) {
    (void)depth;
    if (tag != DW_TAG_subprogram)
        return die_is_scope(tag);
    Definition definition = {.address = die_address(die), .die = *die};
    static const unsigned not_lost[] = {DW_AT_declaration, DW_AT_inline, DW_AT_abstract_origin,
                                        DW_AT_artificial,  DW_AT_low_pc, DW_AT_ranges};
    bool lost = dwarf_diename(die) != NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(not_lost); i++)
        lost = lost && !dwarf_hasattr(die, not_lost[i]);
    if (definition.address || lost)
        g_array_append_val(definitions, definition);
    return true;
}

static bool mix_type(void *context, Dwarf_Die *die, int tag, unsigned depth) {
    (void)depth;
    uint64_t *shape = context;
    Dwarf_Die type;
    if ((tag == DW_TAG_subprogram || tag == DW_TAG_formal_parameter || tag == DW_TAG_variable) &&
        !(tag == DW_TAG_variable && dwarf_hasattr(die, DW_AT_artificial))) {
        /* gcc merges functions whose pointers differ only in what they point to. */
        bool typed = die_reference(die, DW_AT_type, &type) && dwarf_peel_type(&type, &type) == 0;
        uint64_t kind = typed ? (uint64_t)dwarf_tag(&type) << 32 | die_number(&type, DW_AT_encoding) << 24 |
                                    die_number(&type, DW_AT_byte_size)
                              : 0;
        *shape = (*shape * 1000003 + kind) * 31 + (uint64_t)tag;
    }
    return tag == DW_TAG_lexical_block;
}

/* A hash of the types of the result, the parameters and the variables. */
static uint64_t shape_of(Definition *definition) {
    if (!definition->shape) {
        Dwarf_Die origin = definition->die;
        die_to_origin(&origin);
        mix_type(&definition->shape, &origin, DW_TAG_subprogram, 0);
        die_walk(&origin, mix_type, &definition->shape);
    }
    return definition->shape;
}

static void add_pair(GArray *pairs, DieNames *names, Definition *one, Definition *other) {
    MergedPair pair = {other->address, die_names_find(names, &one->die), die_names_find(names, &other->die),
                       one->address != 0};
    if (pair.name != pair.other)
        g_array_append_val(pairs, pair);
}

GArray *debug_info_merged(DebugInfo *info, uint64_t low, uint64_t high) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GArray *pairs = g_array_new(false, false, sizeof(MergedPair));
    g_autoptr(GArray) definitions = g_array_new(false, false, sizeof(Definition));
    FOR_EACH (const Stretch, range, info->ranges) {
        if (range->low >= high || range->high <= low || !g_hash_table_add(seen, range->unit))
            continue;
        Dwarf_Die unit = unit_tree(range->unit);
        unsigned first = definitions->len;
        /* An assembler describes each alias as a function of its own. */
        if (dwarf_srclang(&unit) != DW_LANG_Mips_Assembler)
            die_walk(&unit, find_definitions, definitions);
        Definition *all = (Definition *)definitions->data;
        for (unsigned lost = first; lost < definitions->len; lost++)
            for (unsigned kept = first; !all[lost].address && kept < definitions->len; kept++)
                if (all[kept].address && shape_of(&all[kept]) == shape_of(&all[lost]))
                    add_pair(pairs, info->names, &all[lost], &all[kept]);
    }

    g_array_sort(definitions, sorted_compare);
    Definition *all = (Definition *)definitions->data;
    for (unsigned i = 1, first = 0; i < definitions->len; i++) {
        if (all[i].address != all[first].address)
            first = i;
        else if (all[i].address)
            add_pair(pairs, info->names, &all[i], &all[first]);
    }
    return pairs;
}
