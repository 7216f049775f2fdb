#include "symbols/symbols.h"

#include <string.h>

void symbols_visit(Elf *elf, SymbolVisitor visit, void *context) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
            unsigned type = GELF_ST_TYPE(symbol.st_info);
            bool placed = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
                          (type <= STT_FUNC || type == STT_GNU_IFUNC);
            const char *name = placed ? elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;
            if (name)
                visit(context, &symbol, name);
        }
    }
}

void names_init(Names *names) {
    *names = (Names){g_ptr_array_new(), g_string_chunk_new(1 << 16)};
}

void names_clear(Names *names) {
    g_ptr_array_unref(names->names);
    g_string_chunk_free(names->demangled);
}

static bool is_mangled(const char *name) {
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') && !strchr(name, '\n');
}

static void read_demangled(void *context, Input *text) {
    Names *names = context;
    for (size_t i = 0; i < names->names->len; i++) {
        const char *line = is_mangled(names->names->pdata[i]) ? input_line(text, NULL) : NULL;
        if (line)
            names->names->pdata[i] = g_string_chunk_insert(names->demangled, line);
    }
}

void names_demangle(Names *names, Binutils *binutils) {
    g_autoptr(GString) mangled = g_string_new(NULL);
    for (size_t i = 0; i < names->names->len; i++)
        if (is_mangled(names->names->pdata[i]))
            g_string_append_c(g_string_append(mangled, names->names->pdata[i]), '\n');
    if (mangled->len)
        binutils_start(binutils, (const char *[]){"c++filt", "--no-verbose", NULL}, mangled,
                       (RunReader){read_demangled, names});
}

typedef struct {
    Names names;
    GPtrArray *addresses;
} Functions;

static void add_function(void *context, const GElf_Sym *symbol, const char *name) {
    Functions *functions = context;
    if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC)
        return;
    g_ptr_array_add(functions->names.names, (char *)name);
    g_ptr_array_add(functions->addresses, GSIZE_TO_POINTER(symbol->st_value));
}

GHashTable *symbols_functions(Elf *elf, Binutils *binutils) {
    g_autoptr(GPtrArray) addresses = g_ptr_array_new();
    Functions functions = {.addresses = addresses};
    names_init(&functions.names);
    symbols_visit(elf, add_function, &functions);
    names_demangle(&functions.names, binutils);
    binutils_finish(binutils);
    GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < addresses->len; i++) {
        const char *name = functions.names.names->pdata[i];
        char *bare = g_strndup(name, strcspn(name, "("));
        void *earlier;
        bool clash =
            g_hash_table_lookup_extended(by_name, bare, NULL, &earlier) && earlier != addresses->pdata[i];
        g_hash_table_insert(by_name, bare, clash ? NULL : addresses->pdata[i]);
    }
    names_clear(&functions.names);
    return by_name;
}
