#include "symbols/targets.h"

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/sorted.h"

struct Targets {
    ObjectFile *object;
    Decoder *decoder;
    GHashTable *slots;     /* from each address that the loader fills with a symbol's, to that symbol */
    GHashTable *demangled; /* by the symbol's own pointer */
};

static GHashTable *read_slots(const ElfFile *file) {
    GHashTable *slots = g_hash_table_new(NULL, NULL);
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header, &name));) {
        GElf_Shdr symbols_header;
        Elf_Scn *symbols = elf_getscn(file->elf, header.sh_link);
        if (header.sh_type != SHT_RELA || !gelf_getshdr(symbols, &symbols_header) ||
            symbols_header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *relocations = elf_getdata(section, NULL);
        GElf_Rela slot;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(relocations, i, &slot); i++)
            if (GELF_R_SYM(slot.r_info) &&
                gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(slot.r_info), &symbol))
                g_hash_table_insert(slots, GSIZE_TO_POINTER(slot.r_offset),
                                    elf_strptr(file->elf, symbols_header.sh_link, symbol.st_name));
    }
    return slots;
}

Targets *targets_new(ObjectFile *object, Decoder *decoder) {
    Targets targets = {object, decoder, read_slots(object_file_elf(object)),
                       g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&targets, sizeof targets);
}

void targets_free(Targets *targets) {
    g_hash_table_unref(targets->slots);
    g_hash_table_unref(targets->demangled);
    g_free(targets);
}

static const ElfSymbol *find_symbol(ObjectFile *object, uint64_t address) {
    const ElfSymbol *symbol = object_file_function_at(object, address);
    if (symbol || (symbol = object_file_variable_at(object, address)))
        return symbol;
    /* A function without a size holds only its first address. */
    const GArray *functions = object_file_functions(object);
    size_t count = sorted_count_up_to(functions, sizeof *symbol, address);
    symbol = count ? &g_array_index(functions, ElfSymbol, count - 1) : NULL;
    return symbol && symbol->address == address ? symbol : NULL;
}

/* A stub has no symbol. It jumps through the slot of its function, after at most an endbr64. */
static const char *find_stub(Targets *targets, uint64_t address) {
    Decoding step;
    if (decoder_decode(targets->decoder, address, 0, &step) && strcmp(step.operation, "endbr64") == 0)
        address += step.length;
    bool jumps = decoder_decode(targets->decoder, address, 0, &step) && step.target == TARGET_MEMORY &&
                 strstr(step.operation, "jmp");
    const char *section = jumps ? object_file_section_at(targets->object, address) : NULL;
    return section && g_str_has_prefix(section, ".plt")
               ? g_hash_table_lookup(targets->slots, GSIZE_TO_POINTER(address + (uint64_t)step.distance))
               : NULL;
}

static const char *readable(Targets *targets, const char *symbol) {
    char *name = g_hash_table_lookup(targets->demangled, symbol);
    if (!name) {
        g_autofree char *without_version = g_strndup(symbol, strcspn(symbol, "@"));
        g_hash_table_insert(targets->demangled, (char *)symbol, name = demangle(without_version));
    }
    return name;
}

void targets_append(Targets *targets, uint64_t address, GString *out) {
    text_append_hex(out, address);
    const ElfSymbol *symbol = find_symbol(targets->object, address);
    const char *name = symbol ? symbol->name : g_hash_table_lookup(targets->slots, GSIZE_TO_POINTER(address));
    const char *stub = name ? NULL : find_stub(targets, address);
    if (!name && !stub)
        return;
    text_append(out, " <");
    text_append(out, readable(targets, stub ? stub : name));
    if (symbol && address > symbol->address) {
        text_append(out, "+0x");
        text_append_hex(out, address - symbol->address);
    }
    text_append(out, stub ? "@plt>" : ">");
}
