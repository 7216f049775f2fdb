#include "symbols/merged.h"

#include "base/each.h"
#include "symbols/die.h"
#include "symbols/sorted.h"

#include <dwarf.h>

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

GArray *merged_find(const GArray *units, DieNames *names) {
    GArray *pairs = g_array_new(false, false, sizeof(MergedPair));
    g_autoptr(GArray) definitions = g_array_new(false, false, sizeof(Definition));
    FOR_EACH (Dwarf_Die, unit, units) {
        unsigned first = definitions->len;
        /* An assembler describes each alias as a function of its own. */
        if (dwarf_srclang(unit) != DW_LANG_Mips_Assembler)
            die_walk(unit, find_definitions, definitions);
        Definition *all = (Definition *)definitions->data;
        for (unsigned lost = first; lost < definitions->len; lost++)
            for (unsigned kept = first; !all[lost].address && kept < definitions->len; kept++)
                if (all[kept].address && shape_of(&all[kept]) == shape_of(&all[lost]))
                    add_pair(pairs, names, &all[lost], &all[kept]);
    }

    g_array_sort(definitions, sorted_compare);
    Definition *all = (Definition *)definitions->data;
    for (unsigned i = 1, first = 0; i < definitions->len; i++) {
        if (all[i].address != all[first].address)
            first = i;
        else if (all[i].address)
            add_pair(pairs, names, &all[i], &all[first]);
    }
    return pairs;
}
