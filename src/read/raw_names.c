#include "read/raw_names.h"

#include "base/error.h"
#include "read/forks.h"
#include "read/number.h"

#include <string.h>

void raw_names_init(RawNames *names, Profiler *profiler, Pattern *inside, bool contexts) {
    *names = (RawNames){.profiler = profiler, .inside = inside, .contexts = contexts};
    names->defined = g_array_new(false, false, sizeof(Name));
    for (NameSpace space = 0; space < NAMES_COUNT; space++)
        names->ids[space] = g_hash_table_new(NULL, NULL);
}

void raw_names_clear(RawNames *names) {
    for (NameSpace space = 0; space < NAMES_COUNT; space++)
        g_hash_table_unref(names->ids[space]);
    g_array_unref(names->defined);
}

/* The length of the "(7)" that `text` starts with, or 0. An id past 32 bits stays above UINT32_MAX. */
static size_t scan_id(const char *text, uint64_t *id) {
    if (text[0] != '(' || !g_ascii_isdigit(text[1]))
        return 0;
    size_t length = 1;
    for (*id = 0; g_ascii_isdigit(text[length]); length++)
        if (*id <= UINT32_MAX)
            *id = *id * 10 + (uint64_t)(text[length] - '0');
    return text[length] == ')' ? length + 1 : 0;
}

static Name *look_up(const RawNames *names, NameSpace space, uint64_t id) {
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(names->ids[space], GSIZE_TO_POINTER(id)));
    return place ? &g_array_index(names->defined, Name, place - 1) : NULL;
}

/* Whether the apostrophe at `at` separates two parts of a context. One of the name's own, as in Rust's &'a T
 * or Python's <method 'read' of 'file' objects>, follows a space or a sign, or comes before one. The
 * exception is the & that ends a C++ method, as in f() const &'main. */
static bool separates(const char *text, const char *at) {
    size_t length = (size_t)(at - text);
    while (length && strchr("& ", text[length - 1]))
        length--;
    bool qualifier =
        length && at[-1] == '&' &&
        (text[length - 1] == ')' || (length > 7 && strncmp(text + length - 7, ") const", 7) == 0));
    return at > text && (qualifier || !strchr(" <&,(", at[-1])) && !strchr(" >,)'", at[1]);
}

/* Ends the part at `text`, which is at least `least` long, and gives the next one. */
static char *cut_part(char *text, size_t least) {
    for (char *at = strchr(text + least, '\''); at; at = strchr(at + 1, '\'')) {
        /* LLVM spells a lambda as ::'lambda'(). */
        if (at > text && at[-1] == ':' && strncmp(at, "'lambda", strlen("'lambda")) == 0 &&
            strchr(at + 1, '\'')) {
            at = strchr(at + 1, '\'');
        } else if ((least && at == text + least) || separates(text, at)) {
            *at = '\0';
            return at + 1;
        }
    }
    return NULL;
}

static Name read_part(const RawNames *names, const char *part) {
    /* With --compress-mangled, the parts of a context are ids themselves. */
    uint64_t id = 0;
    size_t length = scan_id(part, &id);
    const Name *known = length && !part[length] ? look_up(names, NAMES_FUNCTIONS, id) : NULL;
    if (known)
        return (Name){.text = known->text, .stack = NO_STACK, .outside = known->outside};
    return (Name){.text = profiler_name(names->profiler, part),
                  .stack = NO_STACK,
                  .outside = names->inside && !pattern_match(names->inside, part)};
}

static void read_callers(RawNames *names, char *text, Name *name) {
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    for (; text; text = cut_part(text, 0))
        g_ptr_array_add(callers, text);
    for (unsigned i = callers->len; i-- > 0;) {
        Name caller = read_part(names, callers->pdata[i]);
        name->outside &= caller.outside;
        if (names->profiler->wanted & DETAIL_STACKS)
            name->stack = profiler_add_frame(names->profiler, name->stack, caller.text);
    }
    names->too_deep |= name->outside && callers->len >= MAX_STACK_DEPTH;
}

Name raw_names_read_function(RawNames *names, char *text) {
    char *rest = names->contexts ? cut_part(text, strnlen(text, names->length)) : NULL;
    names->length = 0;
    Name name = read_part(names, text);
    name.signs = (uint8_t)forks_signs_of(name.text);
    size_t digits = rest && g_ascii_isdigit(*rest) ? strspn(rest, G_CSET_DIGITS) : 0;
    if (digits && (rest[digits] == '\0' || rest[digits] == '\'')) {
        name.reentry = true;
        rest = rest[digits] ? rest + digits + 1 : NULL;
    }
    names->has_callers |= rest != NULL;
    if (rest && (name.outside || names->profiler->wanted & DETAIL_STACKS))
        read_callers(names, rest, &name);
    return name;
}

/* Functions whose names were lost stay apart from each other. */
static Name stand_in(RawNames *names, NameSpace space, uint64_t id) {
    g_autofree char *text =
        space == NAMES_FUNCTIONS ? g_strdup_printf("(unnamed %" G_GUINT64_FORMAT ")", id) : NULL;
    names->lost |= space != NAMES_OBJECTS;
    return (Name){
        .text = profiler_intern(names->profiler, text), .stack = NO_STACK, .outside = names->inside};
}

bool raw_names_read(RawNames *names, NameSpace space, char *text, Name *name, GError **error) {
    text = (char *)skip_blanks(text);
    uint64_t id = 0;
    size_t id_length = scan_id(text, &id);
    if (id_length && id > UINT32_MAX)
        return REFUSE(error, "a name's id is above %u", UINT32_MAX);
    Name *known = id_length ? look_up(names, space, id) : NULL;
    text = (char *)skip_blanks(text + id_length);
    if (id_length && !*text) {
        *name = known ? *known : stand_in(names, space, id);
        return known || names->tolerant ||
               REFUSE(error, "the name (%" G_GUINT64_FORMAT ") was never defined", id);
    }
    *name = space == NAMES_FUNCTIONS
                ? raw_names_read_function(names, text)
                : (Name){.text = profiler_name(names->profiler, text), .stack = NO_STACK};
    if (known) {
        *known = *name;
    } else if (id_length) {
        g_array_append_vals(names->defined, name, 1);
        g_hash_table_insert(names->ids[space], GSIZE_TO_POINTER(id), GSIZE_TO_POINTER(names->defined->len));
    }
    return true;
}
