#include "read/raw_names.h"

#include "base/error.h"

void raw_names_init(RawNames *names, Profiler *profiler) {
    *names = (RawNames){.profiler = profiler, .symbols = g_array_new(false, false, sizeof(Symbol))};
    for (NameSpace space = 0; space < NAMES_COUNT; space++)
        names->ids[space] = g_hash_table_new(NULL, NULL);
}

void raw_names_clear(RawNames *names) {
    for (NameSpace space = 0; space < NAMES_COUNT; space++)
        g_hash_table_unref(names->ids[space]);
    g_array_unref(names->symbols);
}

/* The length of the "(7)" that `text` starts with, or 0. An id past 32 bits comes back as some such number.
 */
static size_t scan_id(const char *text, uint64_t *id) {
    if (text[0] != '(' || !g_ascii_isdigit(text[1]))
        return 0;
    size_t length = 1;
    for (*id = 0; g_ascii_isdigit(text[length]); length++)
        if (*id <= UINT32_MAX)
            *id = *id * 10 + (uint64_t)(text[length] - '0');
    return text[length] == ')' ? length + 1 : 0;
}

static Symbol *look_up(const RawNames *names, NameSpace space, uint64_t id) {
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(names->ids[space], GSIZE_TO_POINTER(id)));
    return place ? &g_array_index(names->symbols, Symbol, place - 1) : NULL;
}

/* With --compress-mangled, the parts of a function's name are ids themselves. */
static const Symbol *resolve_part(void *context, const char *part) {
    uint64_t id = 0;
    size_t length = scan_id(part, &id);
    return length && !part[length] ? look_up(context, NAMES_FUNCTIONS, id) : NULL;
}

bool raw_names_read(RawNames *names, NameSpace space, char *text, Symbol *symbol, GError **error) {
    while (*text == ' ' || *text == '\t')
        text++;
    uint64_t id = 0;
    size_t id_length = scan_id(text, &id);
    if (id_length && id > UINT32_MAX)
        return REFUSE(error, "a name's id is above %u", UINT32_MAX);
    Symbol *known = id_length ? look_up(names, space, id) : NULL;
    for (text += id_length; *text == ' ' || *text == '\t';)
        text++;
    if (id_length && !*text) {
        if (!known)
            return REFUSE(error, "the name (%" G_GUINT64_FORMAT ") was never defined", id);
        *symbol = *known;
        return true;
    }
    if (space == NAMES_FUNCTIONS && names->split)
        *symbol = symbol_parse(
            &(SymbolParser){names->profiler, names->inside, resolve_part, names, names->name_length}, text);
    else
        *symbol = (Symbol){.name = profiler_name(names->profiler, text), .stack = NO_STACK};
    names->name_length = 0;
    names->stacked |= symbol->has_callers;
    names->too_deep |= symbol->too_deep;
    if (known) {
        *known = *symbol;
    } else if (id_length) {
        g_array_append_vals(names->symbols, symbol, 1);
        g_hash_table_insert(names->ids[space], GSIZE_TO_POINTER(id), GSIZE_TO_POINTER(names->symbols->len));
    }
    return true;
}
