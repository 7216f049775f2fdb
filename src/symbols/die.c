#include "symbols/die.h"

#include <dwarf.h>

/* Returns where the parent's next sibling starts, or NULL if that is not known. Asking libdw instead would
 * have it read the children again at every level, since only gcc records where siblings are. */
// NOLINTNEXTLINE(misc-no-recursion)
static char *walk_children(Dwarf_Die *parent, unsigned depth, DieVisitor visit, void *context) {
    Dwarf_Die die;
    if (depth >= DIE_DEPTH_LIMIT || dwarf_child(parent, &die) != 0)
        return NULL;
    for (int tag; (tag = dwarf_tag(&die)) != DW_TAG_invalid;) {
        Dwarf_Die next = {.cu = die.cu};
        if (visit(context, &die, tag, depth) && dwarf_haschildren(&die) > 0)
            next.addr = walk_children(&die, depth + 1, visit, context);
        if (!next.addr && (dwarf_siblingof(&die, &next) < 0 || !next.addr))
            return NULL;
        die = (Dwarf_Die){.addr = next.addr, .cu = die.cu};
    }
    return (char *)die.addr + 1;
}

void die_walk(Dwarf_Die *root, DieVisitor visit, void *context) {
    walk_children(root, 1, visit, context);
}

bool die_is_scope(int tag) {
    switch (tag) {
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    default:
        return false;
    }
}

/* Linkers move discarded code to address 0 or 1, or to the very end, where its range wraps round. */
bool die_next_range(DieRanges *ranges, uint64_t *low, uint64_t *high) {
    while ((ranges->offset = dwarf_ranges(ranges->die, ranges->offset, &ranges->base, low, high)) > 0)
        if (*low > 1 && *low < *high)
            return true;
    return false;
}

uint64_t die_address(Dwarf_Die *die) {
    uint64_t low;
    uint64_t high;
    return die_next_range(&(DieRanges){.die = die}, &low, &high) ? low : 0;
}

void die_to_origin(Dwarf_Die *die) {
    enum { LONGEST_CHAIN = 16 };
    Dwarf_Attribute value;
    Dwarf_Die origin;
    for (int i = 0;
         i < LONGEST_CHAIN && dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &value), &origin); i++)
        *die = origin;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target) {
    Dwarf_Attribute value;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), target);
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) == 0 ? number : 0;
}

const char *die_string(Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}
