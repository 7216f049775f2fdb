#include "run/symbols.h"

#include "model/pattern.h"
#include "model/text.h"

#include <string.h>

typedef struct {
    uint64_t address;
    uint64_t size;
    const char *name;
    bool function;
    bool global;
} Entry;

struct Symbols {
    GArray *entries; /* of Entry */
    GStringChunk *names;
    bool sorted;
    GHashTable *functions; /* name to address; NULL until it is needed */
};

static void read_entries(void *context, Input *text) {
    enum { ADDRESS = 1, FLAGS, SIZE, NAME, SLOT_NAME, STUB_NAME };
    Symbols *symbols = context;
    g_autoptr(Pattern) entry = pattern_fixed(
        "^([0-9a-f]+) (?:"
        /* A symbol that has an address; its name may follow a version and a visibility. */
        "(.{5}[ D][ FO]) (?!\\*|\\.tbss|\\.tdata)\\S+\\t([0-9a-f]+)(?:  \\S+| \\([^ )]+\\))? +"
        "(?:\\.(?:hidden|protected|internal) )?(.+)"
        /* The slot that holds the address of an imported symbol, and the stub that jumps there. */
        "|R_\\w+_(?:GLOB_DAT|JUMP_SLOT) +([^@]+)"
        "|<(.+@plt)>:$)");
    for (const char *line; (line = input_line(text, NULL));) {
        if (!pattern_match(entry, line))
            continue;
        const char *flags = pattern_at(entry, FLAGS);
        size_t name = flags ? NAME : pattern_at(entry, SLOT_NAME) ? SLOT_NAME : STUB_NAME;
        Entry found = {.address = g_ascii_strtoull(line, NULL, 16),
                       .size = flags ? g_ascii_strtoull(pattern_at(entry, SIZE), NULL, 16) : 0,
                       .name = g_string_chunk_insert_len(
                           symbols->names, pattern_at(entry, name),
                           (gssize)(pattern_end(entry, name) - pattern_start(entry, name))),
                       .function = flags && flags[6] == 'F',
                       .global = flags && flags[0] == 'g'};
        g_array_append_val(symbols->entries, found);
    }
}

Symbols *symbols_new(Objdump *objdump, const char *path) {
    Symbols *symbols = g_new(Symbols, 1);
    *symbols =
        (Symbols){.entries = g_array_new(false, false, sizeof(Entry)), .names = g_string_chunk_new(1 << 16)};
    ObjdumpReader reader = {read_entries, symbols};
    objdump_start(objdump, (const char *[]){"--syms", "--dynamic-syms", "--dynamic-reloc", NULL}, path,
                  reader);
    /* Stubs have no symbols; objdump works out their names when it disassembles them. */
    objdump_start(
        objdump,
        (const char *[]){"--disassemble", "--section=.plt", "--section=.plt.got", "--section=.plt.sec", NULL},
        path, reader);
    return symbols;
}

void symbols_free(Symbols *symbols) {
    g_array_unref(symbols->entries);
    g_string_chunk_free(symbols->names);
    g_clear_pointer(&symbols->functions, g_hash_table_unref);
    g_free(symbols);
}

static GHashTable *functions_by_name(const GArray *entries) {
    GHashTable *functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        if (!entry->function)
            continue;
        char *bare = g_strndup(entry->name, strcspn(entry->name, "("));
        void *address = GSIZE_TO_POINTER(entry->address);
        void *earlier;
        bool clash = g_hash_table_lookup_extended(functions, bare, NULL, &earlier) && earlier != address;
        g_hash_table_insert(functions, bare, clash ? NULL : address);
    }
    return functions;
}

uint64_t symbols_find_function(Symbols *symbols, const char *name) {
    if (!symbols->functions)
        symbols->functions = functions_by_name(symbols->entries);
    return name ? GPOINTER_TO_SIZE(g_hash_table_lookup(symbols->functions, name)) : 0;
}

/* Of the names for one address, the best comes last: it has a size, is global, and is short. */
static int by_address(const void *a, const void *b) {
    const Entry *one = a;
    const Entry *other = b;
    if (one->address != other->address)
        return one->address > other->address ? 1 : -1;
    if (!one->size != !other->size)
        return one->size ? 1 : -1;
    if (one->global != other->global)
        return one->global ? 1 : -1;
    return (int)strlen(other->name) - (int)strlen(one->name);
}

static const Entry *entry_around(Symbols *symbols, uint64_t address) {
    /* Labels inside a function stand between an address and the function's own symbol. */
    enum { MOST_LABELS = 8 };
    if (!symbols->sorted)
        g_array_sort(symbols->entries, by_address);
    symbols->sorted = true;
    const Entry *entries = (const Entry *)(void *)symbols->entries->data;
    size_t after = 0;
    for (size_t end = symbols->entries->len; after < end;) {
        size_t middle = (after + end) / 2;
        if (entries[middle].address <= address)
            after = middle + 1;
        else
            end = middle;
    }
    for (size_t back = 1; back <= MIN(after, MOST_LABELS); back++)
        if (address - entries[after - back].address < MAX(entries[after - back].size, 1))
            return &entries[after - back];
    return NULL;
}

void symbols_append_target(Symbols *symbols, uint64_t address, GString *out) {
    const Entry *entry = entry_around(symbols, address);
    text_append_hex(out, address);
    if (!entry)
        return;
    text_append(out, " <");
    text_append(out, entry->name);
    if (address > entry->address) {
        text_append(out, "+0x");
        text_append_hex(out, address - entry->address);
    }
    text_append(out, ">");
}
