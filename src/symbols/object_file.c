#include "symbols/object_file.h"

#include "base/each.h"
#include "symbols/sorted.h"

#include <libdeflate.h>
#include <string.h>

bool object_file_is(const ObjectFile *object, uint64_t device, uint64_t inode) {
    return object->status.st_dev == device && object->status.st_ino == inode;
}

/* The time of the last change of status would not do, because deleting the file moves it too. */
bool object_file_changed(const ObjectFile *object) {
    const struct stat *then = &object->status;
    struct stat now;
    return fstat(object->fd, &now) != 0 || now.st_size != then->st_size ||
           now.st_mtim.tv_sec != then->st_mtim.tv_sec || now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

typedef struct {
    uint64_t address;
    const Elf_Data *bytes;
} CodeSegment;

static const GArray *code_segments(ObjectFile *object) {
    if (object->code)
        return object->code;
    object->code = g_array_new(false, false, sizeof(CodeSegment));
    Elf *elf = object->elf;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD || !(header.p_flags & PF_X))
            continue;
        CodeSegment segment = {
            header.p_vaddr, elf_getdata_rawchunk(elf, (int64_t)header.p_offset, header.p_filesz, ELF_T_BYTE)};
        if (segment.bytes)
            g_array_append_val(object->code, segment);
    }
    return object->code;
}

const uint8_t *object_file_code(ObjectFile *object, uint64_t address, size_t *size) {
    const GArray *segments = code_segments(object);
    FOR_EACH (const CodeSegment, segment, segments) {
        uint64_t offset = address - segment->address;
        if (offset < segment->bytes->d_size) {
            *size = segment->bytes->d_size - offset;
            return (const uint8_t *)segment->bytes->d_buf + offset;
        }
    }
    return NULL;
}

uint64_t object_file_checksum(ObjectFile *object) {
    const GArray *segments = code_segments(object);
    uint32_t crc = 0;
    uint32_t layout = 0;
    FOR_EACH (const CodeSegment, segment, segments) {
        crc = libdeflate_crc32(crc, segment->bytes->d_buf, segment->bytes->d_size);
        layout = layout * 31 + (uint32_t)(segment->address + segment->bytes->d_size);
    }
    return (uint64_t)(layout | 1U << 31) << 32 | crc;
}

const char *object_file_section_at(const ObjectFile *object, uint64_t address) {
    for (ElfSection section = {0}; object_file_next_section(object, &section);)
        if ((section.header.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
            address - section.header.sh_addr < section.header.sh_size)
            return section.name;
    return NULL;
}

ElfSection object_file_section(const ObjectFile *object, const char *name) {
    for (ElfSection section = {0}; object_file_next_section(object, &section);)
        if (strcmp(section.name, name) == 0)
            return section;
    return (ElfSection){0};
}

bool object_file_has_text(const ObjectFile *object, const char *text) {
    const Elf_Data *data = elf_rawdata(object_file_section(object, ".rodata").handle, NULL);
    return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

bool object_file_has_lines(ObjectFile *object) {
    for (ElfSection section = {0}; object_file_next_section(object, &section);)
        if (g_str_has_suffix(section.name, "debug_line"))
            return true;
    return object_file_debug(object);
}

bool object_file_is_static(const ObjectFile *object) {
    Elf *elf = object->elf;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_DYNAMIC)
            continue;
        Elf_Data *entries = elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_DYN);
        GElf_Dyn entry;
        for (int j = 0; gelf_getdyn(entries, j, &entry); j++)
            if (entry.d_tag == DT_NEEDED)
                return false;
    }
    return true;
}

typedef bool (*SymbolFilter)(const GElf_Sym *symbol);

static bool is_defined(const GElf_Sym *symbol) {
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS;
}

static bool is_import(const GElf_Sym *symbol) {
    return symbol->st_shndx == SHN_UNDEF;
}

static bool is_function(const GElf_Sym *symbol) {
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    return is_defined(symbol) && (type == STT_FUNC || type == STT_GNU_IFUNC);
}

static bool is_variable(const GElf_Sym *symbol) {
    return is_defined(symbol) && GELF_ST_TYPE(symbol->st_info) == STT_OBJECT;
}

static void add_symbols(GArray *symbols, const ObjectFile *file, unsigned table_type, SymbolFilter wanted) {
    for (ElfSection section = {0}; object_file_next_section(file, &section);) {
        Elf_Data *table = section.header.sh_type == table_type ? elf_getdata(section.handle, NULL) : NULL;
        GElf_Sym entry;
        for (int i = 0; gelf_getsym(table, i, &entry); i++) {
            ElfSymbol symbol = {entry.st_value, entry.st_size,
                                wanted(&entry) ? elf_strptr(file->elf, section.header.sh_link, entry.st_name)
                                               : NULL,
                                GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC};
            if (symbol.name && *symbol.name)
                g_array_append_val(symbols, symbol);
        }
    }
}

const char *const *object_file_imports(ObjectFile *object) {
    if (!object->imports) {
        g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(ElfSymbol));
        if (object_file_is_static(object))
            add_symbols(symbols, object, SHT_SYMTAB, is_function);
        else
            add_symbols(symbols, object, SHT_DYNSYM, is_import);
        object->imports = g_ptr_array_sized_new(symbols->len + 1);
        FOR_EACH (const ElfSymbol, symbol, symbols)
            g_ptr_array_add(object->imports, (char *)symbol->name);
        g_ptr_array_add(object->imports, NULL);
    }
    return (const char *const *)object->imports->pdata;
}

/* Valgrind's choice among aliases: the shortest without its version, then one that has a version, then the
 * first in the alphabet. The exception is that PMPI_Send, the real function, goes before MPI_Send. */
static int compare_aliases(const char *a, const char *b) {
    size_t a_length = strcspn(a, "@");
    size_t b_length = strcspn(b, "@");
    size_t a_rank = g_str_has_prefix(a, "PMPI_") ? a_length - 2 : a_length;
    size_t b_rank = g_str_has_prefix(b, "PMPI_") ? b_length - 2 : b_length;
    if (a_rank != b_rank)
        return a_rank < b_rank ? -1 : 1;
    if (a[a_length] != b[b_length])
        return a[a_length] ? -1 : 1;
    return strcmp(a, b);
}

static int compare_symbols(const void *left, const void *right) {
    const ElfSymbol *a = left;
    const ElfSymbol *b = right;
    int order = COMPARE(a->address, b->address);
    order = order ? order : COMPARE(a->size, b->size);
    return order ? order : compare_aliases(a->name, b->name);
}

static GArray *read_symbols(ObjectFile *object, SymbolFilter wanted) {
    GArray *symbols = g_array_new(false, false, sizeof(ElfSymbol));
    add_symbols(symbols, object, SHT_SYMTAB, wanted);
    add_symbols(symbols, object, SHT_DYNSYM, wanted);
    add_symbols(symbols, object_file_debug(object), SHT_SYMTAB, wanted);
    g_array_sort(symbols, compare_symbols);
    ElfSymbol *all = (ElfSymbol *)symbols->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < symbols->len; i++)
        if (kept == 0 || compare_symbols(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
    return g_array_set_size(symbols, kept);
}

const GArray *object_file_functions(ObjectFile *object) {
    if (!object->functions)
        object->functions = read_symbols(object, is_function);
    return object->functions;
}

const GArray *object_file_variables(ObjectFile *object) {
    if (!object->variables)
        object->variables = read_symbols(object, is_variable);
    return object->variables;
}

/* As in Valgrind, a symbol ends where the next one that has a size starts. */
static const ElfSymbol *symbol_at(const GArray *symbols, uint64_t address) {
    const ElfSymbol *all = (const ElfSymbol *)symbols->data;
    size_t end = sorted_count_up_to(symbols, sizeof *all, address);
    while (end > 0 && all[end - 1].size == 0)
        end--;
    const ElfSymbol *found = NULL;
    for (size_t i = end; i-- > 0 && all[i].address == all[end - 1].address;)
        if (address - all[i].address < all[i].size)
            found = &all[i];
    return found;
}

const ElfSymbol *object_file_function_at(ObjectFile *object, uint64_t address) {
    return symbol_at(object_file_functions(object), address);
}

const ElfSymbol *object_file_variable_at(ObjectFile *object, uint64_t address) {
    return symbol_at(object_file_variables(object), address);
}
