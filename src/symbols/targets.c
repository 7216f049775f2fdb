#include "symbols/targets.h"

#include "base/text.h"

#include <string.h>

typedef struct {
    uint64_t address;
    const char *name; /* of the best symbol so far, or NULL */
    uint64_t start;
    uint32_t name_number; /* in the Names */
    unsigned merit;
    bool stub;
} Target;

struct Targets {
    GArray *added;  /* of uint64_t */
    Target *sorted; /* by address, each once */
    size_t count;
    Names names;
};

Targets *targets_new(void) {
    Targets *targets = g_new0(Targets, 1);
    targets->added = g_array_new(false, false, sizeof(uint64_t));
    names_init(&targets->names);
    return targets;
}

void targets_free(Targets *targets) {
    g_array_unref(targets->added);
    g_free(targets->sorted);
    names_clear(&targets->names);
    g_free(targets);
}

void targets_add(Targets *targets, uint64_t address) {
    g_array_append_val(targets->added, address);
}

/* The first target at or after the address. */
static Target *first_from(const Targets *targets, uint64_t address) {
    size_t first = 0;
    for (size_t end = targets->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (targets->sorted[middle].address < address)
            first = middle + 1;
        else
            end = middle;
    }
    return targets->sorted + first;
}

static bool lies_within(const Targets *targets, const Target *target, uint64_t start, uint64_t size) {
    return target < targets->sorted + targets->count && target->address - start < size;
}

/* The nearest symbol wins; then one that has a size, is global, and is short. */
static void offer_symbol(void *context, const GElf_Sym *symbol, const char *name) {
    Targets *targets = context;
    uint64_t start = symbol->st_value;
    unsigned merit = (symbol->st_size ? 2U : 0U) + (GELF_ST_BIND(symbol->st_info) == STB_GLOBAL);
    for (Target *target = first_from(targets, start);
         lies_within(targets, target, start, MAX(symbol->st_size, 1)) && *name; target++) {
        bool better = !target->name || (start != target->start   ? start > target->start
                                        : merit != target->merit ? merit > target->merit
                                                                 : strlen(name) < strlen(target->name));
        if (better)
            *target = (Target){target->address, name, start, .merit = merit};
    }
}

/* From each slot that the loader fills with a symbol's address, to that symbol's name. */
static GHashTable *imports_of(Elf *elf) {
    GHashTable *imports = g_hash_table_new(NULL, NULL);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        GElf_Shdr symbols_header;
        Elf_Scn *symbols = elf_getscn(elf, header.sh_link);
        if (header.sh_type != SHT_RELA || !gelf_getshdr(symbols, &symbols_header))
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Rela slot;
        for (int i = 0; gelf_getrela(table, i, &slot); i++) {
            GElf_Sym symbol;
            if ((GELF_R_TYPE(slot.r_info) == R_X86_64_GLOB_DAT ||
                 GELF_R_TYPE(slot.r_info) == R_X86_64_JUMP_SLOT) &&
                gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(slot.r_info), &symbol))
                g_hash_table_insert(imports, GSIZE_TO_POINTER(slot.r_offset),
                                    elf_strptr(elf, symbols_header.sh_link, symbol.st_name));
        }
    }
    return imports;
}

/* A stub has no symbol. It jumps through its slot, after at most an endbr64 and a bnd prefix. */
static void name_stubs(Targets *targets, const GElf_Shdr *header, const Elf_Data *code, GHashTable *imports) {
    enum { LATEST_JUMP = 5, JUMP_LENGTH = 6 };
    for (Target *target = first_from(targets, header->sh_addr);
         lies_within(targets, target, header->sh_addr, code->d_size); target++) {
        size_t offset = target->address - header->sh_addr;
        const char *stub = (const char *)code->d_buf + offset;
        size_t room = MIN(code->d_size - offset, LATEST_JUMP + JUMP_LENGTH);
        const char *jump = memmem(stub, room, "\xff\x25", 2);
        if (!jump || jump + JUMP_LENGTH > stub + room)
            continue;
        int32_t distance;
        memcpy(&distance, jump + 2, sizeof distance);
        uint64_t slot = target->address + (uint64_t)(jump - stub + JUMP_LENGTH + GINT32_FROM_LE(distance));
        *target = (Target){target->address, g_hash_table_lookup(imports, GSIZE_TO_POINTER(slot)),
                           target->address, .stub = true};
    }
}

static void name_imports(Targets *targets, Elf *elf) {
    g_autoptr(GHashTable) imports = imports_of(elf);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, imports);
    for (void *slot, *name; g_hash_table_iter_next(&iterator, &slot, &name);)
        if (name)
            offer_symbol(targets, &(GElf_Sym){.st_value = GPOINTER_TO_SIZE(slot), .st_size = 1}, name);
    size_t titles = 0;
    elf_getshdrstrndx(elf, &titles);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *title = elf_strptr(elf, titles, header.sh_name);
        const Elf_Data *code = title && g_str_has_prefix(title, ".plt") ? elf_rawdata(section, NULL) : NULL;
        if (code && code->d_buf)
            name_stubs(targets, &header, code, imports);
    }
}

static int by_value(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

void targets_name(Targets *targets, Elf *elf, Binutils *binutils) {
    if (!targets->added->len)
        return;
    g_array_sort(targets->added, by_value);
    const uint64_t *added = &g_array_index(targets->added, uint64_t, 0);
    targets->sorted = g_new(Target, targets->added->len);
    for (size_t i = 0; i < targets->added->len; i++)
        if (i == 0 || added[i] != added[i - 1])
            targets->sorted[targets->count++] = (Target){.address = added[i]};
    symbols_visit(elf, offer_symbol, targets);
    name_imports(targets, elf);
    GPtrArray *names = targets->names.names;
    for (Target *target = targets->sorted; target < targets->sorted + targets->count; target++) {
        if (target->name && (!names->len || names->pdata[names->len - 1] != target->name))
            g_ptr_array_add(names, (char *)target->name);
        target->name_number = names->len - 1;
    }
    names_demangle(&targets->names, binutils);
}

void targets_append(const Targets *targets, uint64_t address, GString *out) {
    const Target *target = first_from(targets, address);
    text_append_hex(out, address);
    if (!target->name)
        return;
    text_append(out, " <");
    text_append(out, targets->names.names->pdata[target->name_number]);
    if (address > target->start) {
        text_append(out, "+0x");
        text_append_hex(out, address - target->start);
    }
    text_append(out, target->stub ? "@plt>" : ">");
}
